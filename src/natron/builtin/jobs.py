"""Find, list and stop jobs."""

from __future__ import annotations

import datetime
import fnmatch
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from natron.sdk import ArgumentError, CommandError, Context, Names, runner
from natron.wire.fleet import Fleet, GetJob, JobRecord, JobStanding, Return
from natron.wire.from_operator import HaltJob, ListJobs


def _start_time(jid: str) -> str:
    try:
        return datetime.datetime.strptime(jid, "%Y%m%d%H%M%S%f").strftime("%Y, %b %d %H:%M:%S.%f")
    except ValueError:
        return ""


def _described(job: Mapping[str, Any]) -> dict[str, Any]:
    described = {
        "Function": job["fun"],
        "Arguments": job["arg"],
        "Target": job["tgt"],
        "Target-type": job["tgt_type"],
        "User": job["user"],
    }
    metadata = {"Metadata": job["metadata"]} if "metadata" in job else {}
    return {**described, **metadata, "StartTime": _start_time(job["jid"])}


def _job(ctx: Context, jid: str) -> JobStanding:
    if (job := ctx.fleet.ask(GetJob(jid))) is None:
        raise CommandError(f"There is no job {jid}", hint="Jobs are kept for keep_jobs_seconds; see jobs.list_jobs")
    return job


def _only_the_store(ext_source: str | None) -> None:
    if ext_source not in (None, "local_cache"):
        raise ArgumentError(f"Jobs are read from the master's store, not from '{ext_source}'")


@runner("jobs.lookup_jid")
def lookup_jid(
    ctx: Context,
    jid: str,
    ext_source: str | None = None,
    returned: bool = True,
    missing: bool = False,
    display_progress: bool = False,
) -> Any:
    """What each minion has returned for a job, with secrets masked. `missing=True` adds those that have not.

    Example: natron run jobs.lookup_jid 20260101120000000000
    """
    _only_the_store(ext_source)
    if (job := ctx.fleet.ask(GetJob(jid))) is None:
        return {}  # A job that was started in the background may not be stored yet.
    answers = [each for each in Fleet(ctx.fleet).stored(jid) if each.answered]
    found = {each.minion: each.value for each in answers} if returned else {}
    if missing:
        found |= dict.fromkeys(job["states"].keys() - {each.minion for each in answers}, "Minion did not return")
    out = next((each.out for each in answers if each.out not in (None, "no_return")), None)
    return {"outputter": out, "data": found} if out and returned else found


@runner("jobs.list_job")
def list_job(ctx: Context, jid: str, ext_source: str | None = None, display_progress: bool = False) -> dict[str, Any]:
    """A job and its results. `States` names how each target stands.

    A target is sent, running, done, failed, offline, timed out, crashed or killed. `Outcomes` says for each that has
    ended whether it failed, changed something, would change something, or changed nothing, with its counts of states.
    """
    _only_the_store(ext_source)
    returns = list(Fleet(ctx.fleet).stored(jid))
    outcomes = {each.minion: each.summary.as_data() for each in returns}
    return job_with_results(_job(ctx, jid), returns) | {"Outcomes": outcomes}


def job_with_results(job: JobStanding, returns: Iterable[Return]) -> dict[str, Any]:
    jid = job["jid"]
    results = {
        each.minion: {"return": each.value, "retcode": each.retcode, "success": not each.retcode}
        | ({"out": each.out} if each.out else {})
        for each in returns
        if each.answered
    }
    return {"jid": jid, **_described(job), "Minions": list(job["states"]), "Result": results, "States": job["states"]}


@runner("jobs.print_job")
def print_job(ctx: Context, jid: str, ext_source: str | None = None) -> dict[str, Any]:
    """As `jobs.list_job`, under the job's id."""
    job = list_job(ctx, jid, ext_source)
    return {job.pop("jid"): job}


@runner("jobs.exit_success")
def exit_success(ctx: Context, jid: str, ext_source: str | None = None) -> dict[str, bool]:
    """Whether the job has succeeded on each of its targets."""
    _only_the_store(ext_source)
    return {minion: state == "done" for minion, state in _job(ctx, jid)["states"].items()}


def _as_jid(name: str, moment: str) -> str:
    from dateutil import parser

    try:
        parsed = parser.parse(moment.replace(",", " "))
    except (ValueError, OverflowError):
        raise ArgumentError(f"{name} must be a date and time, such as '2026-01-31 18:00', not '{moment}'") from None
    return (parsed.astimezone(datetime.UTC) if parsed.tzinfo else parsed).strftime("%Y%m%d%H%M%S%f").zfill(20)


def _search(
    ctx: Context,
    metadata: Any,
    functions: list[str] | None,
    targets: list[str] | None,
    start_time: str | None = None,
    end_time: str | None = None,
) -> Iterator[JobRecord]:
    """Jobs that match, newest first."""
    if not isinstance(metadata or {}, dict):
        raise ArgumentError("Metadata to search for must be a mapping, such as '{ticket: 42}'")

    def matches(value: Any, patterns: list[str] | None) -> bool:
        values = value if isinstance(value, list) else [value]
        return not patterns or any(fnmatch.fnmatchcase(str(each), glob) for each in values for glob in patterns)

    earliest = _as_jid("start_time", start_time) if start_time else ""
    latest = _as_jid("end_time", end_time) if end_time else "9" * 20
    # Jobs come in the order that they were stored, which is not that of their ids if a clock was wrong.
    for job in (job for job in ctx.fleet.follow(ListJobs()) if earliest <= job["jid"] <= latest):
        tagged = not metadata or any(pair in metadata.items() for pair in job.get("metadata", {}).items())
        if tagged and matches(job["fun"], functions) and matches(job["tgt"], targets):
            yield job


def _shown_with(outputter: str | None, data: Any) -> Any:
    return {"outputter": outputter, "data": data} if outputter else data


@runner("jobs.list_jobs")
def list_jobs(
    ctx: Context,
    ext_source: str | None = None,
    outputter: str | None = None,
    search_metadata: Any = None,
    search_function: Names | None = None,
    search_target: Names | None = None,
    start_time: str | None = None,
    end_time: str | None = None,
    display_progress: bool = False,
) -> Any:
    """The stored jobs by id. Functions and targets are searched by glob, and times with no zone are UTC.

    Example: natron run jobs.list_jobs search_function='state.*' start_time='2026-01-31 18:00'
    """
    _only_the_store(ext_source)
    jobs = list(_search(ctx, search_metadata, search_function, search_target, start_time, end_time))
    return _shown_with(outputter, {job["jid"]: _described(job) for job in reversed(jobs)})


@runner("jobs.list_jobs_filter")
def list_jobs_filter(
    ctx: Context,
    count: int,
    filter_find_job: bool = True,
    ext_source: str | None = None,
    outputter: str | None = None,
    display_progress: bool = False,
) -> Any:
    """The latest `count` jobs, oldest first."""
    _only_the_store(ext_source)
    jobs = (job for job in ctx.fleet.follow(ListJobs()) if not filter_find_job or job["fun"] != "saltutil.find_job")
    latest = list(itertools.islice(jobs, max(count, 0)))
    return _shown_with(outputter, [{"JID": job["jid"], **_described(job)} for job in reversed(latest)])


@runner("jobs.last_run")
def last_run(
    ctx: Context,
    ext_source: str | None = None,
    outputter: str | None = None,
    metadata: Any = None,
    function: Names | None = None,
    target: Names | None = None,
    display_progress: bool = False,
) -> Any:
    """The latest job that matches, with its results; False if there is none."""
    _only_the_store(ext_source)
    job = next(_search(ctx, metadata, function, target), None)
    return _shown_with(outputter, print_job(ctx, job["jid"])) if job else False


@runner("jobs.active")
def active(ctx: Context, display_progress: bool = False) -> dict[str, Any]:
    """The jobs that minions are running now, scheduled ones too, with each worker's process id."""
    fleet = Fleet(ctx.fleet)
    jobs: dict[str, Any] = {}
    for minion, answer in sorted(fleet.returns("*", "saltutil.running", timeout=ctx.opts.timeout).items()):
        for job in answer.value if answer.state == "done" and isinstance(answer.value, list) else ():
            if job.get("fun") != "saltutil.running":
                known = {"arg": [], "tgt": minion, "tgt_type": "glob", "user": "", **job}
                entry = jobs.setdefault(job["jid"], {**_described(known), "Running": [], "Returned": []})
                entry["Running"].append({minion: job.get("pid")})
    for jid, entry in jobs.items():
        if stored := ctx.fleet.ask(GetJob(jid)):
            entry |= _described(stored)  # A Salt minion is told of no target but itself.
            entry["Returned"] = [minion for minion, state in stored["states"].items() if state in ("done", "failed")]
    return jobs


@runner("jobs.kill")
def kill(ctx: Context, jid: str, force: bool = False) -> dict[str, Any]:
    """Stop a job on every minion that is still running it, with SIGTERM or, with `force=True`, SIGKILL."""
    ctx.fleet.ask(HaltJob(jid))
    job = _job(ctx, jid)
    running = [minion for minion, state in job["states"].items() if state in ("sent", "running", "timed out")]
    if running and str(job["fun"]).startswith("runner."):
        hint = f"End an orchestration before its next step with: natron run state.soft_kill {jid}"
        raise CommandError(f"Job {jid} is a runner, which cannot be killed", hint=hint)
    function = "saltutil.kill_job" if force else "saltutil.term_job"
    answers = Fleet(ctx.fleet).returns(running, function, [jid], tgt_type="list")
    ctx.retcode = int(any(each.retcode for each in answers.values()))
    return {minion: each.value for minion, each in sorted(answers.items())}
