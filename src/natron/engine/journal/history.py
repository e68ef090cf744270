"""Reads the journal back."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from natron.engine.journal.images import Image
from natron.engine.journal.shelf import Entry, Shelf, read_lines
from natron.sdk.plan import Reversal

_USUAL = {"result": True, "changed": False, "ran": True, "reason": "order", "comment": ""}


@dataclass
class Logged:
    """One change. If the run was cut off during it, `new` is None and any path of `old` may have changed."""

    entry: Entry
    number: int
    at: float
    state: str
    sls: str | None
    function: str
    old: dict[str, Image | None]
    things: list[tuple[str, str]]
    opaque: bool
    reversal: Reversal | None
    reason: str | None
    """Why it cannot be taken back, if its state said so."""
    new: dict[str, Image | None] | None = None
    effective: bool = True
    """False if it failed and reported no change."""
    reported: bool = True

    @property
    def paths(self) -> Iterable[str]:
        return self.old if self.new is None else self.new


def read_changes(entry: Entry) -> list[Logged]:
    changes: dict[int, Logged] = {}
    for line in read_lines(entry.path("log")):
        if "begin" in line:
            reversal = Reversal(**line["reversal"]) if "reversal" in line else None
            old, things = _images(line["old"]), [(kind, name) for kind, name in line["things"]]
            about = line["begin"], line["at"], line["state"], line["sls"], line["function"]
            changes[line["begin"]] = Logged(entry, *about, old, things, line["opaque"], reversal, line.get("reason"))
        elif "end" in line:
            change = changes[line["end"]]
            change.new, change.effective, change.reported = _images(line["new"]), line["effective"], line["reported"]
    return list(changes.values())


def _images(stored: dict[str, list[Any] | None]) -> dict[str, Image | None]:
    return {path: Image(*fields) if fields else None for path, fields in stored.items()}


def has_changes(entry: Entry) -> bool:
    if any(state.get("changed") for state in entry.states()):
        return True
    return any(change.new is None or change.new for change in read_changes(entry))


def find_run(shelf: Shelf, jid: str, *, changing: bool = False) -> list[Entry]:
    """The entries of a job or a roll-out, oldest first. With `changing`, `last` skips undos and runs with no change."""
    entries = [entry for entry in shelf.entries() if entry.parts & {"run", "log"}]
    if jid == "last":
        heads = ((entry, head) for entry in entries if (head := entry.head()))
        wanted = (entry for entry, head in heads if not changing or (not head["undoes"] and has_changes(entry)))
        if (last := next(wanted, None)) is None or not last.ids:
            return [last] if last else []
        jid = last.ids[0]
    return [entry for entry in reversed(entries) if jid in entry.ids and entry.head()]


def summary(entry: Entry) -> dict[str, Any] | None:
    if (head := entry.head()) is None:
        return None
    shown = {key: head.get(key) for key in ("jid", "rollout", "fun", "user", "started", "ended", "undoes")}
    return shown | {"undoable": "log" in entry.parts, "undone": entry.is_undone()}


def split_tag(tag: str) -> dict[str, str]:
    family, state_id, *name, function = [*tag.split("_|-"), "", ""][: max(tag.count("_|-") + 1, 3)]
    return {"id": state_id, "name": "_|-".join(name), "function": f"{family}.{function}"}


def read_states(entry: Entry) -> list[dict[str, Any]]:
    states = []
    for state in entry.states():
        state.pop("opaque", None)
        lists: dict[str, Any] = {"causes": [], "needs": [], "paths": []}
        states.append(split_tag(state["tag"]) | _USUAL | lists | state | {"start": state["start"] / 1e6})
    return states


def changes_to(shelf: Shelf, path: str) -> Iterator[dict[str, Any]]:
    """Newest first."""
    folder, name = os.path.split(os.path.abspath(path))
    spellings = dict.fromkeys([os.path.join(os.path.realpath(folder), name), os.path.realpath(path)])
    for entry in shelf.entries():
        for change in reversed(read_changes(entry)):
            for each in spellings:
                if change.new and each in change.new:
                    action = "removed" if change.new[each] is None else "changed" if change.old[each] else "created"
                    by = {"state": change.state, "sls": change.sls, "function": change.function, "action": action}
                    yield (summary(entry) or {}) | by


def is_running(entry: Entry) -> bool:
    """Whether a run is under way. One that is younger than `LIVE_INTERVAL` does not show yet."""
    try:
        with open(entry.path("live"), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
