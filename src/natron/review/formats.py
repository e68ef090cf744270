"""A check's report as lines for people and editors, and as SARIF 2.1.0 for code hosts."""

from __future__ import annotations

import os
from typing import Any
from urllib.parse import quote

import natron
from natron.output.phrases import counted, some_of
from natron.output.text import Style
from natron.review.findings import LEVELS, RULES, Finding, Report

_COLOURS = {"error": "light_red", "warning": "light_yellow", "note": "cyan"}


def as_text(report: Report, style: Style) -> str:
    lines = []
    for finding, minions in report.entries():
        place = f"{style.safe(finding.place)}: " if finding.place else ""
        message = style.safe(finding.message).replace("\n", "\n    ")
        lines.append(f"{place}{style.paint(_COLOURS[finding.level], finding.level)}: {message} [{finding.rule}]")
        if finding.hint:
            lines.append(f"    Hint: {style.safe(finding.hint)}")
        if 0 < len(minions) < len(report.minions):
            lines.append(f"    For: {style.safe(some_of(minions))}")
    counts = ", ".join(counted(report.count(level), level) for level in LEVELS)
    whom = f" for {counted(len(report.minions), 'minion')}" if len(report.minions) > 1 else ""
    lines += [f"Checked {counted(len(report.files), 'file')}{whom}: {counts}", report.conclusion]
    return "\n".join(filter(None, lines))


def as_sarif(report: Report) -> dict[str, Any]:
    rules = [{"id": rule, "shortDescription": {"text": text}} for rule, text in RULES.items()]
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [
            {
                "tool": {"driver": {"name": "natron check", "version": natron.__version__, "rules": rules}},
                "results": [_result(finding, minions) for finding, minions in report.entries()],
            }
        ],
    }


def _result(finding: Finding, minions: list[str]) -> dict[str, Any]:
    text = f"{finding.message}\nHint: {finding.hint}" if finding.hint else finding.message
    # SARIF reads braces as placeholders, and Markdown's notation as a link.
    text = text.replace("{", "{{").replace("}", "}}").replace("](", "] (")
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "ruleIndex": list(RULES).index(finding.rule),
        "level": finding.level,
        "message": {"text": text},
        "properties": {"minions": minions},
    }
    if finding.file:
        path = quote(os.fsencode(finding.file.removeprefix("salt://")))
        uri = f"file://{path}" if os.path.isabs(finding.file) else path
        place = {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.line or 1}}
        result["locations"] = [{"physicalLocation": place}]
    return result
