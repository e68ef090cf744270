"""A runner that fails on request, for testing what happens then."""

from __future__ import annotations

from typing import Any

from natron.sdk import CommandError, Context, runner


@runner("error.error")
def error(ctx: Context, name: str | None = None, message: str = "") -> dict[str, Any]:
    """Fail with the exception called `name`, and `message`. With no name, give an empty mapping.

    Example: natron run error.error name=Exception message='It broke'
    """
    if name is None:
        return {}
    raise CommandError(f"{name}: {message}" if message else name)
