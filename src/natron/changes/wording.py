"""Phrases that plans, roll-outs and undo share."""

from __future__ import annotations

import re
from typing import Any

from natron.output.phrases import counted
from natron.wire.fleet import Return
from natron.wire.summary import is_state_run


def indented(text: str, width: int) -> list[str]:
    return [" " * width + line for line in text.splitlines()]


def why_failed(returned: Return) -> str:
    """The cause of a failure, without the rest of the return."""
    value: Any = returned.value
    if not returned.answered:
        return f"The minion is {returned.state}" if returned.state == "offline" else "The minion did not answer in time"
    if is_state_run(value):
        failed = [result for result in value.values() if result.get("result") is False]
        if failed:
            first = min(failed, key=lambda result: result.get("__run_num__", 0))
            others = f" (and {counted(len(failed) - 1, 'more state')})" if failed[1:] else ""
            return f"{first.get('__id__', first.get('name'))} failed{others}: {first.get('comment')}"
    if isinstance(value, dict):
        causes = (value.get(key) for key in ("stderr", "comment", "error", "stdout"))
        value = next(filter(None, causes), "" if "retcode" in value else value)
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value)
    return re.sub(r"\n+", "\n", text.strip()) or f"It ended with status {returned.retcode}"
