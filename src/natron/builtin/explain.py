"""What only a minion can say for `natron explain`."""

from __future__ import annotations

import os
import time
from typing import Any

from natron.config.files import read_layer, read_text
from natron.data.lookup import traverse
from natron.data.yamlio import outline_yaml
from natron.engine.journal import history
from natron.engine.journal.store import JournalStore
from natron.errors import did_you_mean
from natron.grains.mapping import Grains
from natron.grains.static import grains_files
from natron.sdk import Context, function

_ABSENT = object()
_MOST_STATES = 100


@function("explain.state", read_only=True)
def state(ctx: Context, name: str, jid: str | None = None) -> dict[str, Any]:
    """Why the states with an ID or a name ran or were skipped, in job `jid` or in the latest run that had one.

    `causes` holds every state that decided it, directly or not, by its tag.

    Example: natron exec 'web*' explain.state nginx
    """
    store, known = JournalStore(ctx.opts), set[str]()
    for entry in reversed(history.find_run(store, jid)) if jid else store.entries():
        states = history.read_states(entry)
        if found := [each for each in states if name in (each["id"], each["name"], each["tag"])][:_MOST_STATES]:
            by_tag, causes = {each["tag"]: each for each in states}, {}
            pending = [tag for each in found for tag in each["causes"]]
            while pending:
                if (tag := pending.pop()) in by_tag and tag not in causes:
                    causes[tag] = by_tag[tag]
                    pending += by_tag[tag]["causes"]
            return {"run": history.summary(entry), "states": found, "causes": causes}
        known.update(each["id"] for each in states)
    return {"run": None, "states": [], "causes": {}, "hint": did_you_mean(name, known)}


@function("explain.grain")
def grain(ctx: Context, key: str) -> dict[str, Any]:
    """A grain's value and source. The source is read again: `fresh` is there if it now gives something else.

    `changed` is when a file that sets the grain was last written, and `checked` is now, both as Unix times.

    Example: natron exec '*' explain.grain roles
    """
    held, _ = traverse(ctx.grains, key, _ABSENT), ctx.pillar  # Reading the pillar makes its secrets known.
    ctx.reload_grains()
    fresh, steps = traverse(ctx.grains, key, _ABSENT), key.split(":")
    if held is _ABSENT and fresh is _ABSENT:
        return {"is_set": False, "hint": did_you_mean(steps[0], set(map(str, ctx.grains)) - {steps[0]})}
    source = ctx.grains.source(steps[0]) if isinstance(ctx.grains, Grains) else None
    file = source if source in grains_files(ctx.opts) else None
    if source == "the grains setting":
        file = read_layer(ctx.opts["conf_file"], [f"{ctx.opts.role}.d/*.conf"]).files.get("grains")
        steps.insert(0, "grains")
    answer = {
        "is_set": held is not _ABSENT,
        "value": None if held is _ABSENT else held,
        "source": source,
        "file": file,
        "line": file and outline_yaml(read_text(file) or "").line_of(steps),
        "changed": file and os.path.getmtime(file),
        "checked": time.time(),
    }
    # A job's process is not the daemon's.
    if key != "pid" and _plain(fresh) != _plain(held):
        answer["fresh"] = None if fresh is _ABSENT else fresh
    return ctx.secrets.redact(answer)


def _plain(value: Any) -> Any:
    """As it is after a trip over the wire, which has no tuples."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
