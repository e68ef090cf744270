"""What users' modules import as `salt.output`."""

from __future__ import annotations

from typing import Any

from natron.compat.scope import current
from natron.output import display, format_output


def out_format(data: Any, out: str | None, opts: Any = None, **kwargs: Any) -> str:
    return format_output(data, out, current().opts)


def display_output(data: Any, out: str | None = None, opts: Any = None, **kwargs: Any) -> None:
    display(data, current().opts, out)


def nested(ret: Any, **kwargs: Any) -> str:
    return out_format(ret, "nested")


def highstate(data: Any, **kwargs: Any) -> str:
    return out_format(data, "highstate")
