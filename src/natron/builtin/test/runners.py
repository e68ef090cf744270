"""Runners that show that running one works, and one that fails on request."""

from __future__ import annotations

import time
from typing import Any

from natron.sdk import CommandError, Context, runner


@runner("test.arg", "test.raw_arg")
def arg(ctx: Context, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """The arguments, as the runner received them."""
    return {"args": list(args), "kwargs": kwargs}


@runner("test.sleep")
def sleep(ctx: Context, s_time: float = 10) -> bool:
    """Wait for some seconds."""
    time.sleep(max(s_time, 0))
    return True


@runner("test.stdout_print")
def stdout_print(ctx: Context) -> str:
    """Print foo, and return bar."""
    print("foo")
    return "bar"


@runner("test.get_opts")
def get_opts(ctx: Context) -> dict[str, Any]:
    """The master's settings."""
    return dict(ctx.opts)


@runner("error.error")
def error(ctx: Context, name: str | None = None, message: str = "") -> dict[str, Any]:
    """Fail with the exception called `name`, and `message`. With no name, give an empty mapping.

    Example: natron run error.error name=Exception message='It broke'
    """
    if name is None:
        return {}
    raise CommandError(f"{name}: {message}" if message else name)
