"""Sorts the errors of the renderer and the compiler into rules, and weighs them."""

from __future__ import annotations

import re

from natron.review.findings import Level
from natron.review.unknown import MARK

_RULES = [
    (re.compile(pattern), rule)
    for pattern, rule in {
        "which leaves jinja out": "unrendered-jinja",
        "variable 'pillar' has no attribute|Pillar key not found": "undefined-pillar",
        "Function '.*' is not available": "unknown-function",
        "No matching sls found|Specified SLS '.*' is not available": "missing-sls",
        "Referenced state does not exist|^Cannot extend ID": "dangling-requisite",
        "Recursive requisites": "requisite-cycle",
        "^Rendering |^The top file of": "render-error",
    }.items()
]
_WHATEVER_THE_VALUES = re.compile("syntax error|is not available|leaves jinja out|Recursive requisites|not UTF-8")


def classify(message: str, *, is_unsure: bool, default: str) -> tuple[str, Level]:
    """With `is_unsure`, a fault that a stand-in or missing data may have caused is only a warning."""
    rule = next((rule for pattern, rule in _RULES if pattern.search(message)), default)
    is_doubtful = MARK in message or (is_unsure and not _WHATEVER_THE_VALUES.search(message))
    return rule, "warning" if is_doubtful else "error"
