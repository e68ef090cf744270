"""What a state run had done when it was killed or crashed, so that its return can say so."""

from __future__ import annotations

import logging
from typing import Any

from natron.config import Config
from natron.errors import NatronError
from natron.wire.frames import pack

log = logging.getLogger(__name__)

_CUT_OFF = "It was cut off, and may have done a part of its work."
_MOST_KEPT = 1 << 20
"""Bytes of results for each running job. Past it, only the journal tells."""


class StateProgress:
    """The results of a running job's states that changed something or failed, from its reports of progress."""

    def __init__(self) -> None:
        self._results: dict[str, dict[str, Any]] = {}
        self._room = _MOST_KEPT

    def hear(self, events: list[Any]) -> None:
        for kind, data in events:
            result = data["result"] if kind == "state_ended" else None
            is_notable = result and (result["changes"] or result["result"] is False)
            if result and is_notable and (size := len(pack(result))) <= self._room:
                self._results[data["tag"]] = result
                self._room -= size

    def as_results(self, opts: Config, jid: str, message: str) -> dict[str, dict[str, Any]] | None:
        """The states so far and then the interruption, as a state run returns them. None if there is none to tell."""
        heard = {each.get("__id__") for each in self._results.values()}
        results = self._results | {tag: each for tag, each in _journalled(opts, jid) if each["__id__"] not in heard}
        if not results:
            return None
        comment = f"{message}\nOnly the states that changed something or failed before that are listed."
        if cut_off := [each for each in results.values() if each["comment"] == _CUT_OFF]:
            cut_off[-1]["comment"] += f"\n{comment}"
        else:
            results["job_|-interrupted_|-interrupted_|-run"] = _result("interrupted", None, False, comment, {})
        return {tag: each | {"__run_num__": number} for number, (tag, each) in enumerate(results.items())}


def _journalled(opts: Config, jid: str) -> list[tuple[str, dict[str, Any]]]:
    """Progress comes late and in part. The journal has every change, from before it is begun."""
    from natron.engine.journal.history import find_run, read_log
    from natron.engine.journal.store import JournalStore

    try:
        changes = [change for entry in find_run(JournalStore(opts), jid) for change in read_log(entry).changes]
    except (NatronError, OSError, LookupError, TypeError) as error:
        log.warning("Cannot read what job %s had changed: %s", jid, error)
        return []
    results: dict[str, dict[str, Any]] = {}
    for change in changes:
        is_cut_off = change.new is None
        if not (is_cut_off or change.new or change.reported):
            continue
        family, _, function = change.function.partition(".")
        tag = "_|-".join([family, change.state, change.state, function])
        result = results.setdefault(tag, _result(change.state, change.sls, True, "The journal has this change.", {}))
        result["changes"] |= dict.fromkeys(change.paths, "may have changed" if is_cut_off else "changed")
        if is_cut_off:
            result |= {"result": False, "comment": _CUT_OFF}
        elif not result["changes"]:
            result["changes"] = {change.function: "ran"}
    return list(results.items())


def _result(state: str, sls: str | None, result: bool, comment: str, changes: dict[str, Any]) -> dict[str, Any]:
    return {"__id__": state, "__sls__": sls, "name": state, "result": result, "comment": comment, "changes": changes}
