"""Changes to managed files and services since the state run that brought them into line."""

from __future__ import annotations

import fnmatch
from typing import Any

from natron.engine.drift import repairing
from natron.engine.drift.baseline import Baseline
from natron.engine.lock import exclusive_run
from natron.sdk import CommandError, Context, function


def _require_watch(ctx: Context) -> None:
    if not ctx.opts.get("drift"):
        raise CommandError("The drift watch is off", hint="Set drift to report or repair, and apply the states")


def _matching(baseline: Baseline, patterns: tuple[str, ...]) -> list[tuple[str, str]]:
    keys = [key for key in baseline.watches if any(fnmatch.fnmatchcase(key[1], each) for each in patterns)]
    if not keys:
        raise CommandError("Name a path or a service that is watched", hint="drift.watched lists them")
    return keys


@function("drift.status", read_only=True)
def status(ctx: Context) -> list[dict[str, Any]]:
    """List what has drifted: its `kind`, `name`, `state`, `sls`, how it `differs`, and if it is `repairable`.

    Example: natron exec '*' drift.status
    """
    _require_watch(ctx)
    return repairing.status(ctx)


@function("drift.watched", read_only=True)
def watched(ctx: Context) -> dict[str, str]:
    """Give each path and service that is watched, with the ID of its state.

    Example: natron exec web1 drift.watched
    """
    _require_watch(ctx)
    return {each["name"]: each["state"] for each in Baseline(ctx).watches.values()}


@function("drift.repair")
def repair(ctx: Context, *names: str) -> list[dict[str, Any]]:
    """Put back what has drifted, or only the named paths and services. `natron undo` takes a repair back.

    Example: natron exec web1 drift.repair /etc/motd
    """
    _require_watch(ctx)
    if unknown := sorted(set(names) - {name for _, name in Baseline(ctx).watches}):
        raise CommandError(f"{unknown[0]} is not watched", hint="drift.watched lists what is")
    findings = repairing.repair(ctx, names)
    ctx.retcode = int(not all(each["repaired"] for each in findings))
    return findings


@function("drift.forget")
def forget(ctx: Context, *patterns: str) -> list[str]:
    """Stop watching the paths and services that match globs, until a state run next manages them.

    Example: natron exec web1 drift.forget '/etc/nginx/*' nginx
    """
    with exclusive_run(ctx, queue=True):
        baseline = Baseline(ctx)
        forgotten = [baseline.watches.pop(key)["name"] for key in _matching(baseline, patterns)]
        baseline.save()
    return forgotten
