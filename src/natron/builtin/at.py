"""Commands that run once, later. A job's tag is a comment in Salt's form, so that Salt's jobs are adopted."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, NamedTuple

from natron.sdk import (
    Action,
    ArgumentError,
    Change,
    CommandError,
    Context,
    Footprint,
    Plan,
    ReadContext,
    Report,
    Resource,
    Reversal,
    function,
    state,
)
from natron.sdk.arguments import as_int, converting
from natron.sdk.groups import argument_group
from natron.sdk.onestep import one_step

_WHEN = r"\w{3} (?P<day>\w{3} +\d+ [\d:]+) (?:\S+ )?(?P<year>\d{4})"
_LISTINGS = (
    re.compile(rf"(?P<id>\d+)\s+{_WHEN} (?P<queue>\S) (?P<user>\S+)"),
    re.compile(rf"{_WHEN}\s+(?P<user>\S+)\s+(?P<queue>\S)\s+(?P<id>\d+)"),  # FreeBSD's.
)
_FILTERS = ("tag", "runas", "hour", "minute", "day", "month", "year")
_RUNNING = "="
_JOB = Resource("at job", drift="never")
"""A job leaves the queue once it has run, which is no drift."""


class Job(NamedTuple):
    id: int
    when: datetime
    queue: str
    user: str
    script: str

    @property
    def tag(self) -> str:
        return found[1] if (found := re.search(r"^### SALT: (.*)", self.script, re.M)) else ""

    def described(self) -> dict[str, Any]:
        date, time = self.when.isoformat().split("T")
        return {"job": self.id, "date": date, "time": time, "queue": self.queue, "user": self.user, "tag": self.tag}

    def has(self, key: str, value: Any) -> bool:
        if key in ("tag", "runas"):
            return str(value) == (self.tag if key == "tag" else self.user)
        with converting(f"'{key}'"):
            number = as_int(value)
        return bool(getattr(self.when, key) == number + 2000 * (key == "year" and number < 100))


def _jobs(ctx: ReadContext, **filters: Any) -> list[Job]:
    if unknown := [key for key in filters if key not in _FILTERS and not key.startswith("__")]:
        raise ArgumentError(f"Jobs cannot be chosen by '{unknown[0]}'", hint=f"Use {', '.join(_FILTERS)}")
    jobs = []
    for line in ctx.query(["atq"]).check("list the jobs of at").stdout.splitlines():
        if found := next(filter(None, (pattern.fullmatch(line.strip()) for pattern in _LISTINGS)), None):
            when = datetime.strptime(f"{found['day']} {found['year']}", "%b %d %H:%M:%S %Y")
            script = ctx.query(["at", "-c", found["id"]]).stdout  # It is empty if the job has ended meanwhile.
            jobs.append(Job(int(found["id"]), when, found["queue"], found["user"], script))
        elif line.strip() and not line.startswith("Date"):
            raise CommandError(f"Cannot read this line of atq: {line}")
    given = [(key, filters[key]) for key in _FILTERS if filters.get(key) is not None]
    return sorted(job for job in jobs if all(job.has(key, value) for key, value in given))


def _script(command: str, tag: str | None) -> str:
    if tag and not tag.isprintable():
        raise ArgumentError("A 'tag' must be one line")
    return f"### SALT: {tag}\n{command}\n" if tag else f"{command}\n"


def _submit(ctx: Context, arguments: Sequence[str], script: str, user: str | None) -> dict[str, Any]:
    done = ctx.run(["at", *arguments], stdin=script, user=user, cwd="/").check("add the job")
    if not (found := re.search(r"^job (\d+)", done.stderr + done.stdout, re.M | re.I)):
        raise CommandError(f"at did not add the job: {done.stderr.strip()}")
    number = int(found[1])
    return next((job.described() for job in _jobs(ctx) if job.id == number), {"job": number})


def _remove(ctx: Context, jobs: Sequence[Job]) -> list[str]:
    if numbers := [str(job.id) for job in jobs]:
        ctx.run(["atrm", *numbers]).check("remove the jobs")
    return numbers


@function("at.atq", read_only=True)
def atq(ctx: Context, tag: str | None = None) -> dict[str, Any]:
    """The jobs that wait or run, or those with this tag or number."""
    return {"jobs": [job.described() for job in _jobs(ctx) if not tag or tag in (job.tag, str(job.id))]}


@function("at.jobcheck", read_only=True)
def jobcheck(ctx: Context, **filters: Annotated[Any, _FILTERS]) -> dict[str, Any]:
    """The jobs with this `tag`, `runas`, `hour`, `minute`, `day`, `month` and `year`."""
    return {"jobs": [job.described() for job in _jobs(ctx, **filters)]}


@function("at.at")
def at(ctx: Context, timespec: str, *command: str, tag: str | None = None, runas: str | None = None) -> dict[str, Any]:
    """Add a job.

    Example: natron call at.at 'now + 1 minute' 'systemctl restart natron-minion' tag=restart
    """
    if not command:
        raise ArgumentError("at.at needs a command after the time")
    return {"jobs": [_submit(ctx, ["--", timespec], _script(" ".join(command), tag), runas)]}


@function("at.atc")
def atc(ctx: Context, jobid: int) -> str:
    """The script that a job will run."""
    return ctx.query(["at", "-c", str(jobid)]).check(f"read the job {jobid}").stdout.rstrip()


@function("at.atrm")
def atrm(ctx: Context, *jobs: str) -> dict[str, Any]:
    """Remove jobs by their numbers. `all` removes every job, or if a tag follows it, those with that tag."""
    tag = jobs[1] if jobs[:1] == ("all",) and jobs[1:] else None
    chosen = [job for job in _jobs(ctx, tag=tag) if jobs[:1] == ("all",) or str(job.id) in jobs]
    return {"jobs": {"removed": _remove(ctx, chosen), "tag": tag}}


@function("at.withdraw")
def withdraw(ctx: Context, script: str, earlier: Sequence[int] = ()) -> bool:
    """Remove the latest waiting job that has this script and is not one of `earlier`. Undo calls this."""
    waiting = [job for job in _jobs(ctx) if job.id not in earlier and job.queue != _RUNNING]
    if not _remove(ctx, [job for job in waiting if f"\n{script}" in job.script][-1:]):
        raise CommandError("The job has run already, or was removed")
    return True


@function("at.requeue")
def requeue(ctx: Context, jobs: Sequence[Sequence[str]]) -> bool:
    """Add jobs again, each from its time, queue, user and script. Undo calls this."""
    late = [when for when, *_ in jobs if datetime.fromisoformat(when) < datetime.now()]
    if late:
        raise CommandError(f"A job was due at {late[0]}, which has passed")
    for when, queue, user, script in jobs:
        _submit(ctx, ["-q", queue, "-t", f"{datetime.fromisoformat(when):%Y%m%d%H%M}"], script, user)
    return True


@argument_group
class Request(NamedTuple):
    timespec: str
    tag: str | None = None
    user: str | None = None
    job: str | None = None
    unique_tag: bool = False


def _adding(ctx: ReadContext, name: str, request: Request) -> Change | None:
    timespec, tag, user, job, unique_tag = request
    if unique_tag and not tag:
        raise ArgumentError("'unique_tag' needs a 'tag'")
    jobs, script = _jobs(ctx), _script(job or name, tag)
    if unique_tag and any(each.tag == tag for each in jobs):
        return None
    twins = [each.id for each in jobs if f"\n{script}" in each.script]
    comment = f"job {job or name} added and will run on {timespec}"
    return Action(
        lambda ctx: Report(comment, _submit(ctx, ["--", timespec], script, user)),
        would=Report(f"job {job or name} is set to be added, to run on {timespec}"),
        footprint=Footprint(),
        reversal=Reversal(f"Remove the job that was to run on {timespec}", "at.withdraw", [script, twins]),
    )


@state("at.present", exclusive=True, manages=_JOB)
def present(ctx: ReadContext, name: str, request: Request) -> Plan:
    """Add the command `job`, or else `name`, on every run. With `unique_tag`, only if no job has the `tag`."""
    change = _adding(ctx, name, request)
    return Plan(change) if change else Plan(settled=f"A job with the tag {request.tag} exists")


@state("at.watch", exclusive=True, manages=_JOB)
def watch(ctx: ReadContext, name: str, request: Request) -> Plan:
    """Add a job as `at.present` does, but only when a watched state changes."""
    return Plan(on_watch=_adding(ctx, name, request))


@state("at.absent", exclusive=True, manages="at job")
def absent(
    ctx: ReadContext, name: str, jobid: int | None = None, limit: str = "all", **filters: Annotated[Any, _FILTERS]
) -> Plan:
    """Remove the job `jobid`, or those that `at.jobcheck` finds for the other arguments. With none, that is all."""
    if limit != "all":
        raise ArgumentError("'limit' can only be all")
    if empty := [key for key in _FILTERS if key in filters and filters[key] is None]:
        raise ArgumentError(f"'{empty[0]}' has no value, so it would match every job")
    jobs = [job for job in _jobs(ctx, **filters) if jobid in (None, job.id) and job.queue != _RUNNING]
    if not jobs:
        return Plan(settled="removed 0 job(s)")
    kept = [[job.when.isoformat(), job.queue, job.user, job.script] for job in jobs]
    return one_step(
        lambda ctx: _remove(ctx, jobs),
        f"{len(jobs)} job(s) would be removed",
        f"removed {len(jobs)} job(s)",
        {"removed": [str(job.id) for job in jobs]},
        Reversal(f"Add {len(jobs)} job(s) again", "at.requeue", [kept]),
        Footprint(),
    )
