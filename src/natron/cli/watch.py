"""Attach to a running job, show its progress, and print its returns."""

from __future__ import annotations

import contextlib
import time
from typing import Any

from natron.changes.reach import LOCAL
from natron.cli import flags, scope
from natron.cli.returns import show_job
from natron.engine.journal import history
from natron.engine.journal.recorder import LIVE_INTERVAL
from natron.engine.journal.store import Entry, JournalStore, is_running, read_lines
from natron.errors import CommandError
from natron.output import live_board
from natron.output.text import Style
from natron.wire.fleet import Fleet
from natron.wire.from_operator import ListOpenJobs

_ABOUT = """
    With no JID, the latest job that is still running. Ctrl-C detaches, and the job goes on.
    On a minion, or with --local, it follows a state run of this machine: a call, a schedule or a master's job.

    Examples:
      natron watch 20260102030405060708
      natron watch --local
"""
_FLAGS = [flags.Flag("-s --static", "static", help="Print all returns together at the end")]


def main(argv: list[str]) -> int:
    line = scope.parse("watch", argv, "[JID]", _ABOUT, _FLAGS)
    jid = line.words[0] if line.words else "last"
    if line.words[1:] or not (jid == "last" or jid.isdecimal()):
        raise line.misuse("Name one job by its id, or none for the latest")
    where = scope.Scope.open(line)
    if where.fleet is None:
        return _watch_here(where, jid)
    board = live_board(where.opts)
    updates = where.fleet.watch(_latest(where.fleet) if jid == "last" else jid, progress=board is not None)
    is_one_document = line["static"] or line["output"] == "json"
    return show_job(board.following(updates) if board else updates, where.opts, static=bool(is_one_document))


def _latest(fleet: Fleet) -> str:
    if not (running := fleet.ask(ListOpenJobs())):
        raise CommandError("No job is running", hint="natron run jobs.list_jobs lists those that have ended")
    return str(max(running))


def _watch_here(where: scope.Scope, jid: str) -> int:
    entry = _find(JournalStore(where.opts), jid)
    board = live_board(where.opts)
    with board or contextlib.nullcontext():
        shown: dict[str, Any] = {}
        while is_running(entry):
            position = next(iter(read_lines(entry.path("live"))), shown)
            if board and position != shown and position.get("tag"):
                board.hear(LOCAL, "state_started", history.split_tag(position["tag"]) | position)
            shown = position
            time.sleep(0.1)
    entry = next((each for each in JournalStore(where.opts).entries() if each.stem == entry.stem), entry)
    if (entry.stored_head("run") or {"interrupted": True}).get("interrupted"):
        raise CommandError(
            "The run was stopped before it ended", hint=f"natron undo {''.join(entry.ids[:1])} takes it back"
        )
    run = (history.summary(entry) or {"outcome": "damaged"}) | {"states": history.read_states(entry)}
    if run["outcome"] == "damaged":
        raise CommandError("The journal's record of the run is damaged, so how it ended is not known")
    where.show({LOCAL: run}, lambda style: _as_text(run, style))
    return int(run["outcome"] == "failed")


def _find(store: JournalStore, jid: str) -> Entry:
    """A run that has only just begun takes a moment to show."""
    for wait in (0, 2 * LIVE_INTERVAL):
        time.sleep(wait)
        for entry in store.entries():
            is_live = is_running(entry)
            if (jid == "last" and is_live) or (jid in entry.ids and (is_live or wait or "run" in entry.parts)):
                return entry
    what = "No state run is under way" if jid == "last" else f"The journal has no job {jid}"
    raise CommandError(f"{what} on this machine", hint="The function journal.runs lists what it has")


def _as_text(run: dict[str, Any], style: Style) -> str:
    lines = []
    for state in run["states"]:
        if state["result"] is False or state["changed"]:
            word, colour = ("failed", "red") if state["result"] is False else ("changed", "cyan")
            why = f": {state['comment']}" if state["result"] is False else ""
            lines.append(style.paint(colour, style.safe(f"{word:<8}{state['id']} ({state['function']}){why}")))
    return "\n".join([*lines, f"States: {len(run['states'])}, changed: {run['changed']}, failed: {run['failed']}"])
