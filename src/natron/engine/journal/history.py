"""Reads the journal back."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from natron.engine.journal.images import real_parent
from natron.engine.journal.log import UNENDED, Logged, read_log
from natron.engine.journal.store import Entry, JournalStore, RecordedState, is_running
from natron.wire.summary import outcome_of

_USUAL = {"result": True, "changed": False, "ran": True, "reason": "order", "comment": ""}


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
