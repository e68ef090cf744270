"""The record of recent state runs on this minion, and undoing one."""

from __future__ import annotations

import contextlib
import itertools
from typing import Any

from natron.engine.journal import history
from natron.engine.journal.store import JournalStore
from natron.errors import ArgumentError
from natron.sdk import AbsPath, Context, function


@function("journal.runs", read_only=True)
def runs(ctx: Context, limit: int = 20) -> list[dict[str, Any]]:
    """The latest real runs, newest first."""
    return list(itertools.islice(filter(None, map(history.summary, JournalStore(ctx.opts).entries())), max(limit, 0)))


@function("journal.show", read_only=True)
def show(ctx: Context, jid: str = "last") -> dict[str, Any]:
    """One run: when each state began (in seconds), how long it took (in ms), why it ran, and the paths it changed.

    Example: natron call journal.show last
    """
    if not (entries := history.find_run(JournalStore(ctx.opts), jid)):
        raise ArgumentError(f"The journal has no {'run' if jid == 'last' else f'job {jid}'}", hint="See journal.runs")
    states = [
        state | {"start": state["start"] + (entry.tick - entries[0].tick) / 1e9}
        for entry in entries
        for state in history.read_states(entry)
    ]
    return (history.summary(*entries) or {}) | {"states": states}


@function("journal.changes", read_only=True)
def changes(ctx: Context, path: AbsPath) -> list[dict[str, Any]]:
    """The runs and states that changed a path, newest first.

    Example: natron exec 'web*' journal.changes /etc/nginx/nginx.conf
    """
    return list(history.changes_to(JournalStore(ctx.opts), path))


@function("journal.undo")
def undo(
    ctx: Context, jid: str, test: bool = False, force: bool = False, keep_edits: bool = False, queue: bool = False
) -> dict[str, Any]:
    """Take back a job or a roll-out, or with `last` the latest run that changed something.

    If anything has been changed again since, nothing is undone: `force` overwrites it, and `keep_edits` undoes the
    rest. `test` only lists the steps. `natron undo` previews and asks first. An undo that leaves anything fails.

    Example: natron exec 'web*' journal.undo 20260102030405060708 test=True
    """
    from natron.engine.drift.learning import own_changes
    from natron.engine.journal import undoing
    from natron.engine.lock import exclusive_run

    if force and keep_edits:
        raise ArgumentError("force overwrites later edits and keep_edits keeps them: choose one")
    test = test or ctx.test
    with exclusive_run(ctx, queue), contextlib.nullcontext() if test else own_changes(ctx):
        return undoing.undo(ctx, jid, test=test, force=force, keep_edits=keep_edits)
