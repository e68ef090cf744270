"""The minion's daemon: the jobs that it is running, and having it work out its pillar, grains and modules again."""

from __future__ import annotations

import fnmatch
import os
import signal
from typing import Any

from natron.errors import PillarError
from natron.ports import RefreshGrains, RefreshModules, RefreshPillar
from natron.sdk import Context, function
from natron.wire.control import ListRunningJobs, SignalJob


@function("saltutil.running", read_only=True)
def running(ctx: Context) -> list[dict[str, Any]]:
    """The jobs in progress, other than this one.

    Example: natron exec '*' saltutil.running
    """
    jobs = ctx.control.ask(ListRunningJobs()) if ctx.control else []
    return [job for job in jobs if job["jid"] != ctx.job.jid]


@function("saltutil.is_running", read_only=True)
def is_running(ctx: Context, fun: str) -> list[dict[str, Any]]:
    """The jobs in progress whose function matches a glob."""
    return [job for job in running(ctx) if fnmatch.fnmatchcase(job["fun"], fun)]


@function("saltutil.find_job", read_only=True)
def find_job(ctx: Context, jid: str) -> dict[str, Any]:
    """One job in progress, or an empty dict."""
    return next((job for job in running(ctx) if job["jid"] == jid), {})


@function("saltutil.signal_job")
def signal_job(ctx: Context, jid: str, sig: int) -> str:
    """Send a signal to a job. Gives an empty string if no such job is running."""
    job = find_job(ctx, jid)
    if not job or not ctx.control or not ctx.control.ask(SignalJob(jid, signal=sig, user=ctx.job.user)):
        return ""
    return f"Signal {sig} sent to job {jid} at pid {job['pid']}"


@function("saltutil.term_job")
def term_job(ctx: Context, jid: str) -> str:
    """Stop a job and the command that it is running. The job ends as killed."""
    return signal_job(ctx, jid, int(signal.SIGTERM))


@function("saltutil.kill_job")
def kill_job(ctx: Context, jid: str) -> str:
    """As `term_job`, and use force if the job has not stopped a second later.

    Example: natron exec '*' saltutil.kill_job 20260101120000123456
    """
    return signal_job(ctx, jid, int(signal.SIGKILL))


@function("saltutil.term_all_jobs")
def term_all_jobs(ctx: Context) -> list[str]:
    """Stop every other job."""
    return [term_job(ctx, job["jid"]) for job in running(ctx)]


@function("saltutil.kill_all_jobs")
def kill_all_jobs(ctx: Context) -> list[str]:
    """Stop every other job, by force if need be."""
    return [kill_job(ctx, job["jid"]) for job in running(ctx)]


@function("saltutil.refresh_pillar", "saltutil.pillar_refresh")
def refresh_pillar(
    ctx: Context,
    wait: bool = False,  # It always waits.
    timeout: float = 30,  # The master limits a render's time.
    clean_cache: bool = True,  # A pillar is never served from a cache.
) -> bool:
    """Render the minion's pillar again, and return once it is in use.

    If it does not render, this fails with the reason and the minion keeps its last good pillar.
    """
    errors = ctx.control.ask(RefreshPillar()) if ctx.control else ctx.compile_pillar().errors
    if errors:
        raise PillarError("The pillar did not render, so it was not refreshed:\n" + "\n".join(errors))
    return True


@function("saltutil.refresh_grains")
def refresh_grains(
    ctx: Context,
    refresh_pillar: bool = True,
    clean_pillar_cache: bool = False,  # A pillar is never served from a cache.
) -> bool:
    """Collect the grains again, tell the master, and unless `refresh_pillar=False` render the pillar with them."""
    ctx.reload_grains()
    if ctx.control:
        ctx.control.ask(RefreshGrains())
        if refresh_pillar:
            ctx.call("saltutil.refresh_pillar")
    return True


@function("saltutil.refresh_modules", "saltutil.refresh_matchers")
def refresh_modules(
    ctx: Context,
    async_: Any = True,  # It always waits.
) -> bool:
    """Load users' modules afresh, and choose package and service providers again."""
    ctx.reload_modules()
    if ctx.control:
        ctx.control.ask(RefreshModules())
    return True


@function("saltutil.refresh_beacons")
def refresh_beacons(ctx: Context) -> bool:
    """Take up changes to users' beacon modules and to the beacons set in the pillar."""
    return refresh_modules(ctx) and refresh_pillar(ctx)


@function("saltutil.clear_cache")
def clear_cache(ctx: Context) -> bool:
    """Empty the minion's cache of fetched files and compiled templates. Keys, schedules and the journal stay."""
    import shutil

    paths = ctx.opts.paths
    lasting = (
        paths.state,
        paths.pki,
        paths.socket,
        paths.extensions,
        paths.extmods,
        paths.config,
        paths.log,
        paths.pid,
    )
    for entry in os.scandir(paths.cache) if os.path.isdir(paths.cache) else ():
        if any(os.path.commonpath([entry.path, path]) == entry.path for path in lasting if os.path.isabs(path)):
            continue
        if entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry.path)
        else:
            os.unlink(entry.path)
    return True
