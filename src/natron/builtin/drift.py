"""Changes to what states manage, since the state run that brought them into line."""

from __future__ import annotations

from fnmatch import fnmatchcase
from functools import partial

from natron.engine.drift import repairing
from natron.engine.drift.baseline import Baseline, Finding
from natron.engine.lock import exclusive_run
from natron.sdk import CommandError, Context, function


def _require_watch(ctx: Context) -> None:
    if not ctx.opts.drift:
        raise CommandError("The drift watch is off", hint="Set drift to report or repair, and apply the states")


@function("drift.status", read_only=True)
def status(ctx: Context) -> list[Finding]:
    """List what has drifted: its `kind`, `name`, `state`, `sls`, how it `differs`, and if it is `repairable`.

    Example: natron exec '*' drift.status
    """
    _require_watch(ctx)
    return repairing.status(ctx)


@function("drift.watched", read_only=True)
def watched(ctx: Context) -> dict[str, str]:
    """Give the name of each thing that is watched, with the ID of its state.

    Example: natron exec web1 drift.watched
    """
    _require_watch(ctx)
    return {each.name: each.state for each in Baseline(ctx).watches.values()}


@function("drift.repair")
def repair(ctx: Context, *names: str) -> list[Finding]:
    """Put back what has drifted, or only the named things. `natron undo` takes a repair back.

    Example: natron exec web1 drift.repair /etc/motd
    """
    if unknown := sorted(set(names) - watched(ctx).keys()):
        raise CommandError(f"{unknown[0]} is not watched", hint="drift.watched lists what is")
    findings = repairing.repair(ctx, names)
    ctx.retcode = int(not all(each["repaired"] for each in findings))
    return findings


@function("drift.forget")
def forget(ctx: Context, *patterns: str) -> list[str]:
    """Stop watching the things whose names match globs, until a state run next manages them.

    Example: natron exec web1 drift.forget '/etc/nginx/*' nginx
    """
    with exclusive_run(ctx, queue=True):
        baseline = Baseline(ctx)
        keys = [key for key, each in baseline.watches.items() if any(map(partial(fnmatchcase, each.name), patterns))]
        if not keys:
            raise CommandError("Name something that is watched", hint="drift.watched lists what is")
        forgotten = dict.fromkeys(baseline.watches.pop(key).name for key in keys)
        baseline.save()
    return list(forgotten)
