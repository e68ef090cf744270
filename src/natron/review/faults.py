"""Sorts the errors of the renderer and the compiler into rules by their codes, and weighs them."""

from __future__ import annotations

from natron.errors import Code, NatronError
from natron.review.findings import Level
from natron.review.unknown import MARK

_OF_RENDERING: tuple[Code, ...] = (
    *("render", "syntax", "yaml", "renderer", "unknown-renderer"),
    *("undefined-variable", "undefined-member", "missing-file"),
)
_RULES: dict[Code, str] = {
    **dict.fromkeys(_OF_RENDERING, "render-error"),
    "unrendered-jinja": "unrendered-jinja",
    "undefined-pillar": "undefined-pillar",
    "unknown-function": "unknown-function",
    "missing-sls": "missing-sls",
    "missing-pillar-sls": "missing-sls",
    "dangling": "dangling-requisite",
    "misspelt-id": "dangling-requisite",
    "cycle": "requisite-cycle",
}
_WHATEVER_THE_VALUES: tuple[Code, ...] = (
    "syntax",
    "unknown-renderer",
    "unrendered-jinja",
    "unknown-function",
    "missing-pillar-sls",
    "cycle",
)


def classify(error: NatronError, *, is_unsure: bool, default: str) -> tuple[str, Level]:
    """With `is_unsure`, a fault that a stand-in or missing data may have caused is only a warning."""
    is_doubtful = MARK in error.message or (is_unsure and error.code not in _WHATEVER_THE_VALUES)
    return _RULES.get(error.code, default), "warning" if is_doubtful else "error"
