"""What a roll-out's check must return for a minion to count as healthy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.wire.summary import is_state_run

_SILENT_COMMANDS = ("cmd.run", "cmd.shell", "cmd.run_stdout", "cmd.run_stderr")
"""Their exit status is the job's, so one that passes may print nothing."""
_VERDICTS = ("result", "success", "healthy", "ok")
_STATUS_COMMANDS = ("cmd.retcode", "cmd.script_retcode")


def why_unhealthy(fun: str, value: Any) -> str | None:
    """For a check that ended without an error. Health has to be shown: an answer that says nothing does not."""
    if fun in _STATUS_COMMANDS:
        return None if value == 0 else f"It ended with status {value}"
    if fun in _SILENT_COMMANDS and value == "":
        return None
    if not (value.strip() if isinstance(value, str | bytes) else value):
        return f"It returned {'nothing' if value is None else repr(value)}"
    if isinstance(value, Mapping):
        return _why_not(value)
    return (
        f"It returned {value}"
        if isinstance(value, list) and (any(each is False for each in value) or not any(value))
        else None
    )


def _why_not(answer: Mapping[Any, Any]) -> str | None:
    if is_state_run(answer):
        due = [each.get("__id__", tag) for tag, each in answer.items() if not each["result"]]
        return f"{due[0]} is not in the state that it should be in" if due else None
    if "retcode" in answer and answer["retcode"] != 0:
        return f"It ended with status {answer['retcode']}"
    for key in _VERDICTS:
        if key in answer and not answer[key]:
            return f"It returned {key}: {answer[key]}"
    if answer.keys() & {"retcode", *_VERDICTS}:
        return None
    if error := answer.get("error") or answer.get("Error"):
        return str(error)
    if isinstance(status := answer.get("status"), int) and (status is False or status >= 400):
        return f"It returned status: {status}"
    is_verdicts = all(each is None or isinstance(each, bool) for each in answer.values())
    failing = [name for name, each in answer.items() if not each] if is_verdicts else []
    return f"It returned {answer[failing[0]]} for {failing[0]}" if failing else None
