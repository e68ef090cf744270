"""The cases of `natron test`, for people and as data."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

from natron.builtin.saltcheck.junit import Case, Status, count
from natron.output.text import Style

_STATUSES: tuple[Status, ...] = ("passed", "failed", "skipped")


def has_passed(cases: Sequence[Case]) -> bool:
    return bool(count(cases, "passed")) and not count(cases, "failed")


def as_data(cases: Sequence[Case]) -> dict[str, Any]:
    totals: dict[str, int] = {status: count(cases, status) for status in _STATUSES}
    return {"result": has_passed(cases), **totals, "cases": [case._asdict() for case in cases]}


def as_text(cases: Sequence[Case], style: Style) -> str:
    lines = []
    for suite in dict.fromkeys(case.suite for case in cases):
        own = [case for case in cases if case.suite == suite]
        counts = ", ".join(f"{number} {status}" for status in _STATUSES if (number := count(own, status)))
        lines.append(f"{style.safe(suite)}: {counts}")
        for case in own:
            if case.status != "passed":
                word = style.paint("red" if case.status == "failed" else "yellow", case.status.upper())
                place = f" ({case.group})" if case.group not in ("", case.name) else ""
                lines.append(f"  {word} {style.safe(case.name + place)}")
                lines += [textwrap.indent(style.safe(line), "      ") for line in case.message.splitlines()]
    return "\n".join([*lines, style.paint("green", "Passed") if has_passed(cases) else style.paint("red", "Failed")])
