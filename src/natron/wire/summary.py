"""The one place that says what came of a job on one target.

The master works it out when a return arrives and stores it beside the return. Exit statuses, job lists, roll-outs and
the console read it. With no master, the caller works it out with the same function.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

OutcomeName = Literal["failed", "changed", "pending", "unchanged", "done"]
"""`done` is the success of a function that does not say whether it changed anything, such as `cmd.run`."""
Kind = Literal["states", "dry run", "plan", "undo"]

_APPLYING = "apply", "apply_plan", "high", "highstate", "orchestrate", "run_request", "single", "sls", "sls_id"
_ORCHESTRATING = "orch", "orchestrate", "orchestrate_high", "orchestrate_single", "sls"
KINDS: dict[str, Kind] = {
    **{f"state.{name}": "states" for name in (*_APPLYING, "template", "template_str", "top")},
    **{f"runner.state.{name}": "states" for name in _ORCHESTRATING},
    "drift.repair": "states",
    "state.request": "dry run",
    "state.test": "dry run",
    "state.plan": "plan",
    "journal.undo": "undo",
}
"""By name, since a run that is refused, killed or lost returns nothing that shows what it was."""
_MOST_SLS, _LONGEST_NAME = 200, 200


class Asked(NamedTuple):
    """What a summary needs to know about its job."""

    fun: str = ""
    kind: Kind | None = None
    user: str = ""
    run: str = ""
    sls: tuple[str, ...] = ()
    """Those that the call names, for a run that ends before any state."""

    @classmethod
    def of(cls, jid: str, record: Mapping[str, Any]) -> Asked:
        """`record` has the fields of a stored job."""
        fun, arguments = record.get("fun", ""), record.get("arg", [])
        names, each_ones = ([fun], [arguments]) if isinstance(fun, str) else (fun, arguments)
        calls = itertools.zip_longest(names, each_ones)
        kinds = [kind for name, given in calls if (kind := _kind(name, _keywords(given)))]
        metadata = record.get("metadata", {})
        whole = (
            metadata.get("rollout") or _keywords(arguments).get("orchestration_jid") or metadata.get("orchestration")
        )
        kind = "states" if "states" in kinds else next(iter(kinds), None)
        sls = _named_sls(arguments) if kind and fun in ("state.apply", "state.sls", "state.test", "state.plan") else ()
        return cls(
            ",".join(names), kind, record.get("user", "")[:_LONGEST_NAME], str(whole or jid)[:_LONGEST_NAME], sls
        )


class Summary(NamedTuple):
    outcome: OutcomeName
    kind: Kind | None = None
    user: str = ""
    run: str = ""
    """The roll-out or orchestration that the job is part of, or else the job itself."""
    states: int | None = None
    """None if the return holds none to count. For an undo, the counts are of its steps."""
    changed: int = 0
    """A state that failed after it changed something counts as both."""
    failed: int = 0
    pending: int = 0
    sls: tuple[str, ...] = ()
    undoes: str | None = None
    """The job that this one took back, in whole or in part."""

    @classmethod
    def from_fields(cls, fields: Iterable[Any]) -> Summary:
        summary = cls(*fields)
        return summary._replace(sls=tuple(summary.sls))

    def as_data(self) -> dict[str, Any]:
        """For people and JSON. What does not apply is left out."""
        shown: dict[str, Any] = {"outcome": self.outcome, "kind": self.kind, "user": self.user, "run": self.run}
        if self.states is not None:
            shown |= {"states": self.states, "changed": self.changed, "failed": self.failed, "pending": self.pending}
        shown |= {"sls": list(self.sls) or None, "undoes": self.undoes}
        return {key: value for key, value in shown.items() if value is not None}


def summarise(asked: Asked, state: str, retcode: int, value: Any) -> Summary:
    """`value` is whatever a minion sent, so nothing is assumed about its shape."""
    summary, runs = Summary("done", asked.kind, asked.user, asked.run, sls=asked.sls), [value]
    if isinstance(value, dict):
        if asked.fun.startswith("runner.") and is_wrapped(value):
            retcode = retcode or bool(value.get("retcode"))
            runs = list(value["data"].values()) if isinstance(value["data"], dict) else []
        elif "," in asked.fun:
            runs = [each for fun, each in value.items() if KINDS.get(fun) in ("states", "dry run")]
    if asked.kind:
        summary = _READERS[asked.fun](summary, value) if asked.fun in _READERS else _of_runs(summary, runs)
    has_failed = state != "done" or bool(retcode)
    if summary.states is None and not has_failed:
        return summary
    return summary._replace(outcome=outcome_of(has_failed, summary.changed, summary.pending))


def is_wrapped(value: Any) -> bool:
    """Whether a runner has chosen its outputter, and perhaps its status, in Salt's way."""
    return isinstance(value, dict) and value.keys() >= {"data", "outputter"}


def exit_status(summary: Summary, retcode: Any) -> int:
    """For a command that passes a failure's own status on."""
    if summary.outcome != "failed":
        return 0
    return (retcode % 256 if isinstance(retcode, int) else 0) or 1


def outcome_of(failed: int, changed: int, pending: int = 0) -> OutcomeName:
    """For counts of states, such as a journal's."""
    return "failed" if failed else "changed" if changed else "pending" if pending else "unchanged"


def standing(state: str, outcome: str | None) -> str:
    """One word for a target: the outcome if its function returned, and otherwise why it has not."""
    return outcome if outcome and state in ("done", "failed") else state


def is_state_run(value: Any) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(result, Mapping) and "result" in result and str(key).count("_|-") >= 3
        for key, result in value.items()
    )


def inner_runs(changes: Any) -> Mapping[str, Any] | None:
    """The minions' returns, where these are the changes of an orchestration step that applied states."""
    runs = changes.get("ret") if isinstance(changes, Mapping) and changes.get("out") == "highstate" else None
    return runs if isinstance(runs, Mapping) else None


def reports_changes(result: Mapping[str, Any]) -> bool:
    """An orchestration step also lists the minions that failed, which need not have changed anything."""
    if (runs := inner_runs(result.get("changes"))) is None:
        return bool(result.get("changes"))
    return any(reports_changes(each) for run in runs.values() if is_state_run(run) for each in run.values())


def _keywords(arguments: Any) -> dict[str, Any]:
    given = arguments if isinstance(arguments, list) else [arguments]
    return next((each for each in given if isinstance(each, dict) and each.get("__kwarg__")), {})


def _named_sls(arguments: list[Any]) -> tuple[str, ...]:
    mods = _keywords(arguments).get("mods") or next(iter(arguments), None)
    return _bounded(mods.split(",") if isinstance(mods, str) else mods if isinstance(mods, list) else ())


def _bounded(names: Iterable[Any]) -> tuple[str, ...]:
    found = sorted({name for name in names if isinstance(name, str)})
    return tuple(name[:_LONGEST_NAME] for name in found[:_MOST_SLS])


def _kind(fun: str, keywords: Mapping[str, Any]) -> Kind | None:
    kind = KINDS.get(fun)
    is_dry = str(keywords.get("test")).lower() in ("true", "yes", "on", "1")
    return "dry run" if kind == "states" and is_dry else kind


def _of_runs(summary: Summary, values: Iterable[Any]) -> Summary:
    runs = [value for value in values if isinstance(value, dict) and all(map(_is_result, value.values()))]
    return _counted(summary, [result for run in runs for result in run.values()]) if runs else summary


def _is_result(value: Any) -> bool:
    return isinstance(value, dict) and "result" in value


def _counted(summary: Summary, results: list[dict[str, Any]]) -> Summary:
    is_real = summary.kind == "states"
    changed = failed = pending = 0
    for result in results:
        if (verdict := result.get("result")) is None:
            pending += 1
            continue
        failed += not verdict
        if result.get("changes") and reports_changes(result):
            changed += is_real
            pending += bool(verdict and not is_real)
    sls = _bounded(result.get("__sls__") or result.get("sls") for result in results) or summary.sls
    return summary._replace(states=len(results), changed=changed, failed=failed, pending=pending, sls=sls)


def _of_plan(summary: Summary, plan: Any) -> Summary:
    """A plan lists only the states that are due."""
    due, total = (plan.get("states"), plan.get("total")) if isinstance(plan, dict) else (None, None)
    if not isinstance(due, list) or not all(map(_is_result, due)):
        return summary
    return _counted(summary, due)._replace(states=total if type(total) is int and 0 <= total < 1 << 31 else len(due))


def _of_undo(summary: Summary, answer: Any) -> Summary:
    if not isinstance(answer, dict) or not isinstance(steps := answer.get("steps"), list):
        return summary
    outcomes = [step.get("outcome") for step in steps if isinstance(step, dict)]
    done, jid = outcomes.count("done"), answer.get("jid")
    undoes = jid if done and isinstance(jid, str) and jid.isascii() and jid.isdecimal() and len(jid) == 20 else None
    failed, pending = outcomes.count("failed"), outcomes.count("pending")
    return summary._replace(states=len(outcomes), changed=done, failed=failed, pending=pending, undoes=undoes)


def _of_repair(summary: Summary, findings: Any) -> Summary:
    if not isinstance(findings, list) or not all(isinstance(each, dict) for each in findings):
        return summary
    results = [each | {"result": bool(each.get("repaired")), "changes": each.get("repaired")} for each in findings]
    return _counted(summary, results)


_READERS = {"state.plan": _of_plan, "journal.undo": _of_undo, "drift.repair": _of_repair}
