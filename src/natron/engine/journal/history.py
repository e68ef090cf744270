"""Reads the journal back, and names any damage."""

from __future__ import annotations

import contextlib
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from natron.engine.journal.clock import moment
from natron.engine.journal.images import Image, real_parent
from natron.engine.journal.log import UNENDED
from natron.engine.journal.store import Entry, JournalStore, RecordedState, is_running, read_lines
from natron.sdk.plan import Reversal
from natron.wire.summary import outcome_of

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
    reversal: Reversal | None = None
    reason: str | None = None
    """Why it cannot be taken back, if its state said so."""
    tag: str | None = None
    moves: Sequence[tuple[str, str]] = ()
    copied: tuple[str, str] | None = None
    """From where on this machine, and to where."""
    new: dict[str, Image | None] | None = None
    effective: bool = True
    """False if it failed and reported no change."""
    reported: bool = True

    @property
    def paths(self) -> Iterable[str]:
        return self.old if self.new is None else self.new


class Log(NamedTuple):
    changes: list[Logged]
    stopped: str | None = None
    """Why the run's later changes were not recorded."""
    damage: str | None = None
    """What is wrong with the file. `changes` has only what can still be trusted."""


def read_log(entry: Entry) -> Log:
    if "log" not in entry.parts:
        return Log([])
    path, head = entry.path("log"), entry.stored_head("log")
    try:
        with open(path, "rb") as file:
            *texts, _ = file.read().split(b"\n")
    except OSError as error:
        return Log([], damage=f"{path} cannot be read: {error.strerror}")
    if head is None:
        is_unbegun = not texts and "open" in entry.parts
        return Log([], damage=None if is_unbegun else f"{path} is {'damaged' if entry.size('log') else 'empty'}")
    changes: dict[int, Logged] = {}
    absent: list[str] = []
    stopped, checksum, taken = None, zlib.crc32(texts[0] + b"\n"), 1
    with contextlib.suppress(LookupError, TypeError, ValueError, AttributeError):
        for line in read_lines(path, len(texts))[1:]:
            stopped = line.get("stopped") or stopped
            if "checksum" in line:
                if line["checksum"] != checksum:
                    return Log([], damage=f"{path} is damaged")
                return Log(list(changes.values()), stopped)
            absent += line.get("absent", ())
            _take(entry, line, changes)
            checksum, taken = zlib.crc32(texts[taken] + b"\n", checksum), taken + 1
    damage = None
    if taken < len(texts):
        damage = f"{path} is damaged from line {taken + 1}"
    elif head.get("sealed") and "open" not in entry.parts:
        damage = f"{path} is cut short"
    logged = list(changes.values())
    if absent and logged and head.get("boot") != moment()["boot"]:  # A power cut may have taken the last lines.
        known = {path for change in logged for path in change.old}
        if made := [path for path in absent if path not in known and os.path.lexists(path)]:
            about = len(logged) + 1, logged[-1].at, "a later state", None, "file.managed"
            logged.append(Logged(entry, *about, dict.fromkeys(made), [], opaque=False))
    return Log(logged, stopped, damage)


def _take(entry: Entry, line: dict[str, Any], changes: dict[int, Logged]) -> None:
    if "begin" in line:
        about = line["begin"], float(line["at"]), line["state"], line["sls"], line["function"]
        things = [(kind, name) for kind, name in line["things"]]
        change = Logged(entry, *about, _images(line["old"]), things, line["opaque"])
        change.reversal = Reversal(**line["reversal"]) if "reversal" in line else None
        change.reason, change.tag, change.copied = line.get("reason"), line.get("tag"), line.get("copied")
        change.moves = [(source, path) for source, path in line.get("moves", ())]
        changes[change.number] = change
    elif "end" in line:
        change, new = changes[line["end"]], _images(line["new"])
        if not new.keys() <= change.old.keys():
            raise ValueError
        change.new, change.effective, change.reported = new, line["effective"], line["reported"]
    elif "stopped" not in line and "absent" not in line:
        raise ValueError


def _images(stored: dict[str, list[Any] | None]) -> dict[str, Image | None]:
    return {path: Image(*fields) if fields else None for path, fields in stored.items()}


def may_have_changed(entry: Entry) -> bool:
    """A run whose files are damaged counts, so that `last` never passes over it to an earlier one."""
    states = entry.states()
    if any(state.get("changed") for state in states or ()):
        return True
    log = read_log(entry)
    is_unknown = states is None and (log.damage or log.stopped or "log" not in entry.parts)
    return bool(is_unknown) or any(map(_did_something, log.changes))


def _did_something(change: Logged) -> bool:
    return change.new is None or bool(change.new) or change.reported


def find_run(store: JournalStore, jid: str, *, changing: bool = False) -> list[Entry]:
    """The entries of a job or a roll-out, oldest first. With `changing`, `last` skips undos and runs with no change."""
    entries = [entry for entry in store.entries() if entry.parts & {"run", "log"}]
    if jid == "last":
        heads = ((entry, head) for entry in entries if (head := entry.head()))
        wanted = (entry for entry, head in heads if not changing or (not head["undoes"] and may_have_changed(entry)))
        if (last := next(wanted, None)) is None or not last.ids:
            return [last] if last else []
        jid = last.ids[0]
    return [entry for entry in reversed(entries) if jid in entry.ids and entry.head()]


def summary(*entries: Entry) -> dict[str, Any] | None:
    """One run, or all the runs of one job."""
    if (head := entries[0].head()) is None:
        return None
    shown = {key: head.get(key) for key in ("jid", "rollout", "fun", "user", "started", "undoes")}
    states = [state for entry in entries for state in read_states(entry)]
    changed, failed = sum(each["changed"] for each in states), sum(each["result"] is False for each in states)
    usual = outcome_of(failed, changed or bool(head["undoes"]))
    endings = [entry.ending() for entry in entries if "log" in entry.parts]
    is_over, is_partial = bool(endings) and all(endings), any(each and each.get("left") for each in endings)
    return shown | {
        "ended": (entries[-1].head() or head).get("ended"),
        "outcome": next(filter(None, map(_mishap, entries)), usual),
        "changed": changed,
        "failed": failed,
        "undoable": bool(endings),
        "undone": is_over and not is_partial,
        "partly_undone": any(entry.notes() for entry in entries) and (is_partial or not is_over),
    }


def _mishap(entry: Entry) -> str | None:
    if "run" in entry.parts:
        head = entry.stored_head("run")
        return "damaged" if not head or entry.states() is None else "interrupted" if head.get("interrupted") else None
    if is_running(entry):
        return "running"
    return "interrupted" if "open" in entry.parts else "damaged" if read_log(entry).damage else None


def split_tag(tag: str) -> dict[str, str]:
    family, state_id, *name, function = [*tag.split("_|-"), "", ""][: max(tag.count("_|-") + 1, 3)]
    return {"id": state_id, "name": "_|-".join(name), "function": f"{family}.{function}"}


def read_states(entry: Entry) -> list[dict[str, Any]]:
    """From the record. For a run that was killed, or whose record has gone, the log has those that changed things."""
    states, recorded = [], entry.states()
    for state in _logged_states(entry) if recorded is None else recorded:
        state.pop("opaque", None)
        state.pop("reversible", None)
        lists: dict[str, Any] = {"causes": [], "needs": [], "paths": []}
        states.append(split_tag(state["tag"]) | _USUAL | lists | {**state, "start": state["start"] / 1e6})
    return states


def _logged_states(entry: Entry) -> list[RecordedState]:
    states: dict[str, RecordedState] = {}
    began = head["started"] if (head := entry.head()) else 0
    for change in filter(_did_something, read_log(entry).changes):
        tag = change.tag or change.function.replace(".", f"_|-{change.state}_|-{change.state}_|-", 1)
        start = (change.at - began) * 1e6
        blank = RecordedState(tag=tag, sls=change.sls, start=start, duration=0.0, paths=[], changed=True)
        state = states.setdefault(tag, blank)
        state["paths"] += change.paths
        if change.new is None:
            state |= {"result": None, "comment": UNENDED}
    return list(states.values())


def changes_to(store: JournalStore, path: str) -> Iterator[dict[str, Any]]:
    """Newest first."""
    spellings = dict.fromkeys([real_parent(path), os.path.realpath(path)])
    for entry in store.entries():
        for change in reversed(read_log(entry).changes):
            for each in spellings:
                if change.new and each in change.new:
                    action = "removed" if change.new[each] is None else "changed" if change.old[each] else "created"
                    by = {"state": change.state, "sls": change.sls, "function": change.function, "action": action}
                    yield (summary(entry) or {}) | by
