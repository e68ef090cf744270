"""The jobs that this minion's daemon is running."""

from __future__ import annotations

import fnmatch
import signal
from typing import Any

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
