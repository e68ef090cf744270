"""Outputters from `_output`."""

from __future__ import annotations

import sys
from typing import Any

from natron.compat.loader import UserModules
from natron.config import Config
from natron.errors import NatronError
from natron.node.node import Node
from natron.output.text import printable
from natron.sdk.context import Context, Job


def _context(name: str, opts: Config) -> Context:
    return Node(opts).context(Job(f"{name}.output"))


def why_unusable(name: str, opts: Config) -> str | None:
    """None if there is such an outputter, and an empty text if there is no such file."""
    ctx = _context(name, opts)
    if ctx.catalog.find("output", f"{name}.output"):
        return None
    return (UserModules(opts).files_of("output", name) and ctx.why_missing("output", name)) or ""


def own_text(data: Any, name: str, opts: Config, color: bool, retcode: int) -> str | None:
    """None if there is no such outputter, or it fails: the job has run, so its return must still be shown."""
    ctx = _context(name, opts.copy(color=color))
    if not (outputter := ctx.catalog.find("output", f"{name}.output")):
        return None
    try:
        text = outputter(ctx, data, **{"_retcode": retcode} if outputter.signature.takes_more_kwargs else {})
    except NatronError as error:
        print(printable(f"The outputter {name} failed, so nested is used: {error}"), file=sys.stderr)
        return None
    return text.decode(errors="replace") if isinstance(text, bytes) else "" if text is None else str(text)
