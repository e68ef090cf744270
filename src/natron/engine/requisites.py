"""Decides from the results of a state's requisites whether it runs, and says why."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from natron.engine.chunk import Chunk

Result = dict[str, Any]
Reason = Literal[
    "order", "watch", "onchanges", "onfail", "prereq", "listen",
    "requisite_failed", "onchanges_unmet", "onfail_unmet", "prereq_unmet", "guard", "disabled",
]  # fmt: skip

SKIP_COMMENTS = {
    "onchanges_unmet": "State was not run because none of the onchanges reqs changed",
    "onfail_unmet": "State was not run because onfail req did not change",
    "prereq_unmet": "No changes detected",
}


class Why(NamedTuple):
    """Why a state ran or was skipped, and the states that decided it. `order` means that its turn simply came."""

    ran: bool
    reason: Reason
    causes: Sequence[Chunk] = ()


IN_ORDER = Why(True, "order")
_UNMET: dict[Reason, Reason] = {"onfail": "onfail_unmet", "onchanges": "onchanges_unmet", "prereq": "prereq_unmet"}
_CONDITIONS: dict[str, Reason] = {reason: reason for reason in _UNMET}


def failed(result: Result) -> bool:
    return result["result"] is False or "__blocked__" in result


def is_change(result: Result) -> bool:
    """A pending change counts even where Salt's shape for it has no `changes`, as the real run will report some."""
    return bool(result["changes"]) or (result["result"] is None and "__state_ran__" not in result)


def changed(result: Result) -> bool:
    """Whether a result sets off the states that react to changes. Changes marked `skip_req` do not."""
    return is_change(result) and not result.get("skip_req")


def decide(chunk: Chunk, done: Mapping[Chunk, Result], previews: Mapping[Chunk, Result]) -> Why:
    """A failed requisite outweighs an unmet condition, which outweighs a watched change."""
    failures: list[Chunk] = []
    conditions: dict[Reason, tuple[list[Chunk], list[Chunk]]] = {}
    watched: list[Chunk] = []
    spared: list[Chunk] = []
    for kind, targets in chunk.needs.items():
        if (reason := _CONDITIONS.get(kind.partition("_")[0])) is None:
            # A preview is taken before the states that prerequire it have run.
            broken = [target for target in targets if target in done and failed(done[target])]
            if broken and (not kind.endswith("_any") or len(broken) == len(targets)):
                failures += broken
            if kind.startswith("watch"):
                watched += _changed_well(targets, done)
            continue
        if reason == "onfail":
            # In a dry run, a pending change might yet fail.
            met = [target for target in targets if done[target]["result"] is not True]
            if not met or (kind == "onfail_all" and len(met) < len(targets)):
                spared += targets
        elif reason == "onchanges":
            met = _changed_well(targets, done)
        else:
            failures += [target for target in targets if failed(previews[target])]
            met = [target for target in targets if previews[target]["result"] is None]
        all_met, named = conditions.setdefault(reason, ([], []))
        all_met += met
        named += targets
    if failures:
        return Why(False, "requisite_failed", failures)
    if spared:  # Each of the three kinds of onfail must be met by itself.
        return Why(False, "onfail_unmet", spared)
    for reason, (met, named) in conditions.items():
        if not met:
            return Why(False, _UNMET[reason], named)
    if watched:
        return Why(True, "watch", watched)
    for reason, (met, _) in conditions.items():
        return Why(True, reason, met)
    return IN_ORDER


def _changed_well(targets: list[Chunk], done: Mapping[Chunk, Result]) -> list[Chunk]:
    return [target for target in targets if changed(done[target]) and not failed(done[target])]
