"""Which job a user's code is running for."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

from natron.errors import CommandError
from natron.sdk.context import Context

_current: ContextVar[Context] = ContextVar("natron.compat.context")
_running: list[Context] = []


def current() -> Context:
    if ctx := _current.get(None):
        return ctx
    # A thread that a user's module started inherits no context. With one job running there is no doubt whose it is.
    if len(jobs := set(_running)) == 1:
        return jobs.pop()
    raise CommandError(
        "Salt's dunders were used outside a job", hint="Start the thread with contextvars.copy_context().run"
    )


@contextlib.contextmanager
def serving(ctx: Context) -> Iterator[None]:
    token = _current.set(ctx)
    _running.append(ctx)
    try:
        yield
    finally:
        _running.remove(ctx)
        _current.reset(token)
