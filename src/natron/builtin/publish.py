"""Run functions on other minions, as far as the master's `peer` and `peer_run` settings allow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from natron.data.arguments import parse_arguments
from natron.errors import LinkError
from natron.sdk import ArgumentError, CommandError, Context, function
from natron.wire.from_minion import PublishAsPeer
from natron.wire.from_operator import RunRunnerAsPeer

if TYPE_CHECKING:
    from natron.ports import Link
    from natron.wire.fleet import Return


def _master(ctx: Context) -> Link:
    if ctx.master is None:
        raise LinkError("Publishing needs a master, and this minion has none")
    return ctx.master


def _arguments(arg: Any) -> tuple[list[Any], dict[str, Any]]:
    return parse_arguments([] if arg is None else arg if isinstance(arg, list) else [arg])


def _published(ctx: Context, tgt: Any, fun: str, arg: Any, tgt_type: str, returner: str, wait: float) -> list[Return]:
    from natron.wire.fleet import only_returns, read_updates

    args, kwargs = _arguments(arg)
    if "," in fun and not args:
        args = [[] for _ in fun.split(",")]
    job = {"tgt": tgt, "fun": fun, "args": args, "kwargs": kwargs, "tgt_type": tgt_type, "returner": returner}
    updates = _master(ctx).ask(PublishAsPeer(job, wait))
    return [each for each in only_returns(read_updates([updates])) if each.answered]


@function("publish.publish")
def publish(
    ctx: Context,
    tgt: Any,
    fun: str,
    arg: Any = None,
    tgt_type: str = "glob",
    returner: str = "",
    timeout: float = 5,
    via_master: str | None = None,
) -> dict[str, Any]:
    """Run a function on other minions, and give the returns that come within `timeout` seconds.

    Example: natron call publish.publish 'db*' grains.get os
    """
    if via_master:
        raise ArgumentError("via_master is not needed: masters that share a store reach the same minions")
    return {each.minion: each.value for each in _published(ctx, tgt, fun, arg, tgt_type, returner, timeout)}


@function("publish.full_data")
def full_data(
    ctx: Context, tgt: Any, fun: str, arg: Any = None, tgt_type: str = "glob", returner: str = "", timeout: float = 5
) -> dict[str, Any]:
    """As `publish.publish`, with each return under `ret`, beside its outputter if it has one."""
    returns = _published(ctx, tgt, fun, arg, tgt_type, returner, timeout)
    return {each.minion: {"ret": each.value} | ({"out": each.out} if each.out else {}) for each in returns}


@function("publish.runner")
def runner(
    ctx: Context,
    fun: str,
    arg: Any = None,
    timeout: float | None = None,
) -> Any:
    """Run a runner on the master, and wait for it to end. After `timeout` seconds, fail and leave it running.

    Example: natron call publish.runner manage.up
    """
    args, kwargs = _arguments(arg)
    outcome = _master(ctx).ask(RunRunnerAsPeer(fun, args, kwargs, wait=timeout))
    value, retcode, _out, failed, *_ = outcome
    if failed:
        raise CommandError(str(value))
    ctx.retcode = ctx.retcode or retcode
    return value
