"""Runs one state from code."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from natron.engine.chunk import Chunk
from natron.engine.execution import Execution
from natron.engine.requisites import IN_ORDER, Result
from natron.engine.run import Run
from natron.errors import ArgumentError

if TYPE_CHECKING:
    from natron.sdk.context import Context


def single_chunk(ctx: Context, function: str, name: Any, arguments: dict[str, Any]) -> Chunk:
    module, _, member = function.partition(".")
    if not module or not member:
        raise ArgumentError(f"'{function}' is not a state function", hint="Write module.function, as in pkg.installed")
    labels = {"__id__": str(name), "__sls__": None, "__env__": ctx.saltenv}
    return Chunk({**labels, **arguments, "state": module, "name": name, "fun": member})


def run_state(ctx: Context, function: str, name: Any, /, **arguments: Any) -> Result:
    """Give one state's `name`, `result`, `changes` and `comment`. It is a dry run if `ctx.test` is set.

    Guards and `retry` are obeyed and requisites are not. Called from within a state, it shares that run's journal.
    """
    chunk = single_chunk(ctx, function, name, arguments)
    outer = ctx.state if isinstance(ctx.state, Execution) else None
    chunk.needs = outer.chunk.needs if outer else {}
    with ctx.keeping_retcode():
        return Execution(outer.run if outer else Run(ctx, [chunk]), ctx, chunk, IN_ORDER).result()
