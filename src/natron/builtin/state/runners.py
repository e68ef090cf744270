"""Run states on the master, where `salt.state`, `salt.function` and their kin drive the fleet, and watch its events."""

from __future__ import annotations

import itertools
import json
from typing import Any, Literal

from natron.sdk import Context, Names, runner
from natron.wire.fleet import Fleet


@runner("state.orchestrate", "state.orch", "state.sls", out="highstate")
def orchestrate(
    ctx: Context,
    mods: Names,
    saltenv: str = "base",
    test: bool | None = None,
    exclude: Any = None,
    pillar: Any = None,
    pillarenv: str | None = None,
    pillar_enc: str | None = None,
    orchestration_jid: str | None = None,
) -> dict[str, Any]:
    """Apply orchestration SLS files. Several orchestrations may run at once.

    Example: natron run state.orchestrate orch.rollout pillar='{release: v2}' test=True
    """
    options = {"saltenv": saltenv, "pillarenv": pillarenv, "pillar": pillar, "pillar_enc": pillar_enc}
    jid = orchestration_jid or ctx.job.jid
    return _run(ctx, "state.sls", mods, test=test, exclude=exclude, orchestration_jid=jid, **options)


@runner("state.orchestrate_single", out="highstate")
def orchestrate_single(ctx: Context, fun: str, name: Any, test: bool | None = None, **arguments: Any) -> dict[str, Any]:
    """Apply one state on the master.

    Example: natron run state.orchestrate_single salt.wheel name=key.list_all
    """
    return _run(ctx, "state.single", fun, name, test=test, **arguments)


@runner("state.orchestrate_high", out="highstate")
def orchestrate_high(ctx: Context, data: Any, test: bool | None = None, **options: Any) -> dict[str, Any]:
    """Apply high data on the master."""
    return _run(ctx, "state.high", data, test=test, **options)


@runner("state.orchestrate_show_sls", "state.orch_show_sls")
def orchestrate_show_sls(ctx: Context, mods: Names, saltenv: str = "base", **options: Any) -> dict[str, Any]:
    """Show an orchestration as it renders, and run nothing."""
    return {ctx.opts.id: ctx.call("state.show_sls", mods, saltenv=saltenv, **options)}


def _run(ctx: Context, function: str, /, *args: Any, **options: Any) -> dict[str, Any]:
    results = ctx.call(function, *args, **options | {"concurrent": True})
    ctx.retcode = min(ctx.retcode, 1)
    return {"data": {ctx.opts.id: results}, "outputter": "highstate", "retcode": ctx.retcode}


@runner("state.pause", "state.set_pause")
def pause(ctx: Context, jid: str, state_id: str | None = None, duration: float | None = None) -> None:
    """Make an orchestration wait before one ID, or before its next step, until `state.resume` or for `duration`."""
    ctx.call("state.pause", jid, state_id, duration)


@runner("state.resume", "state.rm_pause")
def resume(ctx: Context, jid: str, state_id: str | None = None) -> None:
    """Let a paused orchestration go on."""
    ctx.call("state.resume", jid, state_id)


@runner("state.soft_kill")
def soft_kill(ctx: Context, jid: str, state_id: str | None = None) -> None:
    """End an orchestration before one ID, or before its next step."""
    ctx.call("state.soft_kill", jid, state_id)


@runner("state.event", out="quiet")
def event(
    ctx: Context,
    tagmatch: str = "*",
    count: int = -1,
    quiet: bool = False,
    sock_dir: str | None = None,
    pretty: bool = False,
    node: Literal["master"] = "master",
    after: int | None = None,
) -> None:
    """Print each event whose tag matches a glob, as the tag, a tab and JSON, until `count` have come.

    `after=0` starts with the oldest event that the master still has.

    Example: natron run state.event 'salt/job/*/ret/*' pretty=True
    """
    for each in itertools.islice(Fleet(ctx.fleet).events([tagmatch], after=after), None if count < 0 else count):
        if not quiet:
            data = json.loads(json.dumps(each.data, default=_as_text, skipkeys=True))  # Makes every key sortable.
            print(f"{each.tag}\t{json.dumps(data, sort_keys=pretty, indent=4 if pretty else None)}", flush=True)


def _as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
