"""Undo across minions: the answers of `journal.undo`, and how they read."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NotRequired, TypedDict

from natron.changes.wording import indented, why_failed
from natron.output.phrases import counted, some_of
from natron.output.text import Style
from natron.wire.fleet import Return


class Answer(TypedDict):
    """What `journal.undo` returns, as far as a command reads it."""

    jid: str | None
    status: str
    result: bool
    comment: str
    steps: list[dict[str, str]]
    fun: NotRequired[str]
    rollout: NotRequired[str | None]
    started: NotRequired[float]
    age: NotRequired[float]


Answers = dict[str, Answer]
_STEP_FIELDS = ("action", "name", "state", "detail", "outcome", "reason")
_TROUBLES = {
    "edited": ("light_yellow", "Changed again since:"),
    "failed": ("light_red", "Failed:"),
    "irreversible": ("yellow", "Cannot be undone:"),
}


def read_answers(returns: Mapping[str, Return], asked: Iterable[str] = ()) -> Answers:
    """A minion that gave no proper answer, or was `asked` and is not among the returns, gets the status `error`."""
    return {minion: _error("The master no longer knows the minion") for minion in asked} | {
        minion: _with_true_result(returned.value) if _is_answer(returned.value) else _error(why_failed(returned))
        for minion, returned in returns.items()
    }


def _error(comment: str) -> Answer:
    return {"jid": None, "status": "error", "result": False, "comment": comment, "steps": []}


def _with_true_result(answer: Answer) -> Answer:
    """A minion of release 1.0 calls an undo a success even if it left steps."""
    is_short = answer["status"] != "pending" and any(step["outcome"] != "done" for step in answer["steps"])
    return answer | {"result": False} if is_short else answer


def _is_answer(value: Any) -> bool:
    if not isinstance(value, dict) or not value.keys() >= {"jid", "status", "result", "comment", "steps"}:
        return False
    return isinstance(value["steps"], list) and all(
        isinstance(step, dict) and all(isinstance(step.get(key), str) for key in _STEP_FIELDS)
        for step in value["steps"]
    )


def changed_nothing(returned: Return) -> bool:
    """Whether a state run is known to have left nothing to undo, as when it did not compile or begin."""
    never_began = returned.state == "offline" or (returned.state, returned.out) == ("killed", "no_return")
    return never_began or (returned.state in ("done", "failed") and not returned.summary.changed)


def run_id(answer: Answer) -> str:
    """What names the whole run: in release 1.0, a roll-out's batches were separate jobs."""
    return str(answer.get("rollout") or answer["jid"])


def undo_as_text(answers: Answers, style: Style) -> str:
    groups: dict[str, list[str]] = {}
    for minion, answer in answers.items():
        groups.setdefault(json.dumps([run_id(answer), answer["comment"], answer["steps"]], default=str), []).append(
            minion
        )
    blocks = []
    for minions in sorted(groups.values(), key=len, reverse=True):
        answer = answers[minions[0]]
        who = style.paint("cyan", style.safe(some_of(minions)))
        title = f"{counted(len(minions), 'minion')} ({who})" if minions[1:] else who
        if answer["jid"]:
            began = "an unknown time"
            with contextlib.suppress(TypeError, ValueError, OverflowError, OSError):
                began = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(answer.get("started")))
            kind = "roll-out" if answer.get("rollout") else "job"
            title += style.safe(f": {answer.get('fun')} of {began}, {kind} {run_id(answer)}")
        comment = style.paint("green" if answer["result"] else "red", style.safe(answer["comment"]))
        blocks.append("\n".join([title, *_steps(answer["steps"], style), *indented(comment, 2)]))
    return "\n\n".join(blocks)


def _steps(steps: list[dict[str, str]], style: Style) -> Iterator[str]:
    for step in steps:
        if step["outcome"] in ("pending", "done"):
            forced = step["reason"] and f"forced: {step['reason']}"
            notes = "; ".join(filter(None, [step["detail"], forced]))
            what = step["name"] if step["action"] == "call" else f"{step['action']:<7} {step['name']}"
            yield style.safe(f"  {what} ({notes})" if notes else f"  {what}")
    for outcome, (colour, heading) in _TROUBLES.items():
        if listed := [step for step in steps if step["outcome"] == outcome]:
            yield f"  {style.paint(colour, heading)}"
            for step in listed:
                what = (
                    f"{step['state']} ({step['name']})" if step["action"] == "none" and step["state"] else step["name"]
                )
                yield from indented(style.safe(f"{what}: {step['reason']}"), 4)
