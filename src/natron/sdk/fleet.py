"""Reaches the master from a state, template or user's module, and runs a runner there as a job of its own."""

from __future__ import annotations

from typing import Any, NamedTuple

from natron.errors import CommandError, LimitError, LinkError
from natron.sdk.confiding import ConfidingLink
from natron.sdk.context import Context, Job
from natron.wire.fleet import Fleet, local_fleet
from natron.wire.from_operator import BeginRunner, RunRunner

MAX_DEPTH = 16


class Done(NamedTuple):
    value: Any
    failed: bool
    jid: str = ""


def _own_fleet(ctx: Context) -> Fleet | None:
    try:
        return Fleet(ctx.fleet)
    except LinkError:
        return None


def master_fleet(ctx: Context) -> Fleet:
    """For a minion, this is the master on the same machine, whose config file is beside the minion's."""
    if ctx.opts.role == "master":
        return _own_fleet(ctx) or _local_fleet(ctx, ctx.opts.paths.socket)
    from natron.config.load import load_config

    return _local_fleet(ctx, load_config("master", ctx.opts.paths.config).paths.socket)


def _local_fleet(ctx: Context, socket: str) -> Fleet:
    return Fleet(ConfidingLink(local_fleet(socket), ctx.secrets))


def run_nested(ctx: Context, fun: str, args: list[Any], kwargs: dict[str, Any]) -> Done:
    """Within a runner it stays in this process, so that orchestrations never wait for each other's workers."""
    if not (fleet := _own_fleet(ctx)):
        value, retcode, _, raised, _ = master_fleet(ctx).ask(RunRunner(fun, args, kwargs))
        if raised:
            raise CommandError(value)
        return Done(value, bool(retcode))
    if (depth := ctx.memo.get(__name__, 0)) >= MAX_DEPTH:
        raise LimitError(f"Runners call one another more than {MAX_DEPTH} deep", hint="Look for one that calls itself")
    plugin = ctx.catalog.get("runners", fun)
    inner = ctx.for_job(Job(fun, args, kwargs, user=ctx.job.user, peer=ctx.job.peer))
    if recorded := fleet.ask(BeginRunner(inner.job.jid, fun, args, kwargs, for_peer=bool(ctx.job.peer))):
        inner.job = inner.job._replace(jid=recorded["jid"])
    ctx.secrets.add(*inner.secrets)
    inner.secrets, inner.memo[__name__] = ctx.secrets, depth + 1
    value = None
    try:
        value = plugin(inner, *args, **kwargs)
    except Exception as error:
        value, inner.retcode = str(error), 1
        raise
    finally:
        if recorded:
            fleet.end_runner(
                inner.job.jid, ctx.secrets.redact_return(fun, args, kwargs, value), inner.retcode, plugin.out
            )
    reports_failure = isinstance(value, dict) and False in (value.get("result"), value.get("success"))
    return Done(value, bool(inner.retcode) or reports_failure, inner.job.jid)
