"""What the web console asks for, in pages and summaries that stay small however large the fleet. Private."""

from __future__ import annotations

import contextlib
import re
import shlex
from collections.abc import AsyncGenerator
from typing import Annotated, Any, Unpack

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response

from natron.api.access import LoggedIn, Login
from natron.api.formats import answer, as_json, checked, read_body
from natron.api.lowstate import check_enabled
from natron.api.routes.events import event_stream
from natron.changes.grouping import group_plans
from natron.changes.saved import plan_call
from natron.changes.wording import why_failed
from natron.data.arguments import parse_arguments
from natron.errors import CommandError, RefusedError
from natron.review.graph import run_svg
from natron.wire.fleet import (
    SAVE_IS_OPTIONAL,
    GetJob,
    JobFields,
    JobRecord,
    JobStanding,
    MatchMinions,
    Progress,
    ReadEvents,
    ReadResults,
    Return,
    RunJob,
    Started,
    StartJob,
    Update,
    UpdateReader,
    WatchJob,
    split_arguments,
)
from natron.wire.frames import unpack
from natron.wire.from_operator import (
    GetEventCursor,
    HaltJob,
    ListJobs,
    ListStateRuns,
    ReadCache,
    TallyJobs,
    TallyUndone,
)
from natron.wire.summary import Asked, Summary, standing

routes = APIRouter(prefix="/ui", include_in_schema=False)

PAGE = 100
LOOKUP = {"console": "lookup"}
"""The metadata of a job that only fills a page. The history leaves those out."""
_LOOKING = {"grains.items", "drift.status", "journal.runs", "journal.show"}
_LOOKING |= {"schedule.list", "schedule.history", "schedule.is_enabled", "schedule.errors"}
_LATEST_RUNS = 8
_COLUMNS = ("osfinger", "os", "kernelrelease", "natronversion", "saltversion", "role", "roles")
_MOST_SCANNED = 5000
_MOST_FOLLOWED = 50
"""On a job with more targets, progress carries no results or output."""


class Typed(msgspec.Struct):
    """A compound target, and the rest of a command line."""

    target: str
    line: str = ""

    def words(self) -> list[str]:
        try:
            return shlex.split(self.line)
        except ValueError as error:
            raise HTTPException(400, f"The command cannot be read: {error}") from None


async def _returns(login: Login, **job: Unpack[JobFields]) -> dict[str, Return]:
    await check_enabled(login, "local")
    returns = {each.minion: each for each in await login.fleet.returns(RunJob(job))}
    if not returns:
        raise HTTPException(404, "No minion matches the target")
    return dict(sorted(returns.items()))


@routes.get("/fleet")
async def fleet_page(
    request: Request, login: LoggedIn, target: str = "*", offline: bool = False, start: Annotated[int, Query(ge=0)] = 0
) -> Response:
    matched = await login.fleet.ask(MatchMinions(tgt=target, tgt_type="compound"))
    names = [name for name, is_connected in matched.items() if not (offline and is_connected)]
    rows = {name: {"id": name, "connected": matched[name]} for name in names[start : start + PAGE]}
    with contextlib.suppress(RefusedError):
        await login.require("cache.grains")
        cached = login.service.unrestricted.follow(ReadCache(kind="grains", tgt=list(rows), tgt_type="list"))
        async for name, grains, _ in cached:
            rows[name] |= {key: str(grains[key])[:200] for key in _COLUMNS if key in grains}
            addresses = grains["ipv4"] if isinstance(grains.get("ipv4"), list) else ()
            rows[name]["address"] = next((str(each)[:50] for each in addresses if each != "127.0.0.1"), "")
    counts = {"matched": len(matched), "connected": sum(matched.values()), "listed": len(names)}
    exactly = _exact_target(names) if offline else target
    return answer(request, counts | {"rows": list(rows.values()), "target": exactly if names else None})


def _exact_target(names: list[str]) -> str:
    """A compound target for these minions and no others, whatever their ids hold."""
    plain = [name for name in names if re.fullmatch(r"[\w.-]+", name)]
    others = [re.sub(r"\W", lambda odd: f"\\U{ord(odd[0]):08x}", name) for name in sorted({*names} - {*plain})]
    terms = [plain and f"L@{','.join(plain)}", others and f"E@{'|'.join(f'^{each}$' for each in others)}"]
    return " or ".join(term for term in terms if term)


@routes.post("/reach")
async def reach(request: Request, login: LoggedIn) -> Response:
    """The target is in the body, since a list of ids may be too long for a URL."""
    typed = checked(await read_body(request), Typed)
    matched = await login.fleet.ask(MatchMinions(tgt=typed.target, tgt_type="compound"))
    return answer(request, {"matched": len(matched), "connected": sum(matched.values())})


@routes.get("/minions/{mid}/runs")
async def runs(request: Request, login: LoggedIn, mid: str) -> Response:
    """The master knows the runs that never began. The journal knows those that the master was not told of."""
    job = JobFields(tgt=[mid], tgt_type="list", fun="journal.runs", kwargs={"limit": _LATEST_RUNS}, metadata=LOOKUP)
    journal = (await _returns(login, **job))[mid]  # This also authorises the rest.
    listed = journal.value if journal.state == "done" and isinstance(journal.value, list) else []
    rows = [_journalled(each) for each in listed if isinstance(each, dict)]
    by_jid = {row["jid"]: row for row in rows}
    for run in await login.service.unrestricted.ask(ListStateRuns(minion=mid, limit=_LATEST_RUNS)):
        summary = Summary.from_fields(run["summary"])
        if (row := by_jid.get(run["jid"])) is None:
            row = {"jid": run["jid"], "started": run["created"], "fun": _function(run["fun"]), "user": summary.user}
            rows.append(row)
        row |= {"standing": standing(run["state"], summary.outcome), "summary": summary.as_data(), "is_stored": True}
        if run["undo"] and not row.get("undone"):
            row["undone"] = "undone" if run["undo"][1] else "partly undone"
    rows.sort(key=lambda row: row["started"], reverse=True)
    trouble = None if journal.state == "done" else why_failed(journal)
    return answer(request, {"runs": rows[:_LATEST_RUNS], "trouble": trouble})


def _journalled(run: dict[str, Any]) -> dict[str, Any]:
    row: dict[str, Any] = {key: str(run.get(key) or "") for key in ("jid", "fun", "user")}
    started = run["started"] if isinstance(run.get("started"), int | float) else 0
    undone = "undone" if run.get("undone") else "partly undone" if run.get("partly_undone") else None
    row |= {"started": started, "standing": str(run.get("outcome") or "unknown"), "undone": undone}
    return row | {"undoable": bool(run.get("undoable"))}


@routes.get("/jobs")
async def jobs_page(
    request: Request, login: LoggedIn, before: Annotated[str, Query(pattern=r"^\d{20}$")] = "9" * 20
) -> Response:
    await login.require("jobs.list_jobs")
    master, jobs, scanned, older = login.service.unrestricted, [], 0, None
    async with contextlib.aclosing(master.follow(ListJobs(before))) as listing:
        async for job in listing:
            scanned += 1
            if not _is_lookup(job):
                jobs.append(job)
            if len(jobs) == PAGE // 2 or scanned == _MOST_SCANNED:
                older = job["jid"]
                break
    jids = [job["jid"] for job in jobs]
    tallies, undone = await master.ask(TallyJobs(jids)), await master.ask(TallyUndone(jids))
    rows = [_brief(job) | {"tally": tallies[job["jid"]] | undone.get(job["jid"], {})} for job in jobs]
    return answer(request, {"jobs": rows, "older": older})


def _is_lookup(job: JobRecord) -> bool:
    """Anybody can set the metadata, and must not hide a job that changes something with it."""
    if job.get("metadata") != LOOKUP:
        return False
    if job["fun"] == "journal.undo":
        return split_arguments(job["arg"])[1].get("test") is True
    return _LOOKING.issuperset(_function(job["fun"]).split(","))


def _function(fun: str | list[str]) -> str:
    return fun if isinstance(fun, str) else ",".join(fun)


def _brief(job: JobRecord) -> dict[str, Any]:
    args, kwargs = split_arguments(job["arg"])
    words = [*map(_one_line, args), *(f"{key}={_one_line(value)}" for key, value in kwargs.items())]
    target = ",".join(map(str, job["tgt"])) if isinstance(job["tgt"], list) else str(job["tgt"] or "")
    about = {"fun": _function(job["fun"]), "arguments": _one_line(" ".join(words), 500), "target": _one_line(target)}
    stored = {key: job.get(key) for key in ("jid", "created", "user", "tgt_type")}
    return about | stored | {"kind": Asked.of(job["jid"], job).kind}


def _one_line(value: Any, longest: int = 200) -> str:
    text = value if isinstance(value, str) else as_json(value)
    return " ".join(text[:longest].split()) + "…" * (len(text) > longest)


@routes.post("/jobs")
async def start_job(request: Request, login: LoggedIn) -> Response:
    await check_enabled(login, "local_async")
    typed = checked(await read_body(request), Typed)
    if not (words := typed.words()):
        raise HTTPException(400, "Name a function, such as test.ping")
    args, kwargs = parse_arguments(words[1:])
    job = JobFields(tgt=typed.target, tgt_type="compound", fun=words[0], args=args, kwargs=kwargs)
    if not (started := await login.fleet.ask(StartJob(job))):
        raise HTTPException(404, "No minion matches the target")
    return answer(request, {"jid": started[0]})


@routes.post("/plan")
async def plan(request: Request, login: LoggedIn) -> Response:
    typed = checked(await read_body(request), Typed)
    call = plan_call(typed.words(), save=True)
    job = JobFields(tgt=typed.target, tgt_type="compound", fun=call.fun, args=call.args, kwargs=call.kwargs or {})
    job["metadata"] = {SAVE_IS_OPTIONAL: True}
    grouped = group_plans(returns := await _returns(login, **job))
    unsaved = [minion for minion in grouped["changing"] if not returns[minion].value.get("plan")]
    return answer(request, {"id": next(iter(returns.values())).jid, "unsaved": unsaved} | grouped)


async def _job(login: Login, jid: str) -> JobStanding:
    if (job := await login.fleet.ask(GetJob(jid))) is None:
        raise HTTPException(404, "There is no such job. It may have expired")
    return job


@routes.get("/jobs/{jid}")
async def one_job(request: Request, login: LoggedIn, jid: str) -> Response:
    job = await _job(login, jid)
    return answer(request, _brief(job) | {"minions": list(job["states"]), "undos": job["undos"]})


@routes.post("/jobs/{jid}/stop")
async def stop_job(request: Request, login: LoggedIn, jid: str) -> Response:
    """Gives each minion on which the job could not be stopped, with the reason."""
    job = await _job(login, jid)
    if "async_batch" in job.get("metadata", {}):  # Otherwise each kill would let the next batch in.
        if (job["user"], job.get("eauth")) != (login.user, login.session["eauth"]):
            await login.require("jobs.kill", jid)
        await login.service.unrestricted.ask(HaltJob(jid))
        job = await _job(login, jid)
    running = [minion for minion, state in job["states"].items() if state in ("sent", "running", "timed out")]
    kill = JobFields(tgt=running, tgt_type="list", fun="saltutil.kill_job", args=[jid])
    returns = await _returns(login, **kill) if running else {}
    return answer(request, {minion: why_failed(each) for minion, each in returns.items() if each.state != "done"})


@routes.get("/jobs/{jid}/news")
async def job_news(login: LoggedIn, jid: str) -> Response:
    """Each message is a list of updates, and null ends them."""
    is_small = len((await _job(login, jid))["states"]) <= _MOST_FOLLOWED

    async def news() -> AsyncGenerator[Any, None]:
        reader = UpdateReader()
        async with contextlib.aclosing(login.fleet.follow(WatchJob(jid, progress=True))) as pages:
            async for page in pages:
                yield [_as_news(each, is_small) for each in reader.read(page) if not isinstance(each, Started)]
        yield None

    return event_stream(login, news(), _as_message)


def _as_message(item: Any) -> str:
    return f"data: {as_json(item)}\n\n"


def _as_news(update: Update, is_small: bool) -> dict[str, Any]:
    if isinstance(update, Progress):
        events = [each for each in update.events if is_small or each[:1] == ["state_started"]]
        return {"minion": update.minion, "state": "running", "events": events if is_small else events[-1:]}
    assert isinstance(update, Return)
    summary = update.summary
    news = {"minion": update.minion, "state": update.state, "retcode": update.retcode, "summary": summary.as_data()}
    is_refusal = summary.kind and isinstance(update.value, list)  # How a state run gives the faults that stopped it.
    said = " ".join(map(str, update.value[:3])) if is_refusal else update.value
    preview = {"preview": _one_line(said)} if summary.states is None else {}
    return news | {"standing": standing(update.state, summary.outcome)} | preview


@routes.get("/bus")
async def bus(login: LoggedIn, tag: str, after: Annotated[int | None, Query(ge=0, lt=1 << 63)] = None) -> Response:
    """Each message has the id to go on from, also before the first event, so that a break loses none."""
    start = await login.fleet.ask(GetEventCursor()) if after is None else after

    async def pages() -> AsyncGenerator[Any, None]:
        yield {"after": start, "events": []}
        async with contextlib.aclosing(login.fleet.follow(ReadEvents(patterns=[tag], after=start))) as read:
            async for page in read:
                if page:
                    yield {"after": page[-1][0], "events": [{"tag": at, "data": unpack(data)} for _, at, data in page]}

    return event_stream(login, pages(), _as_message)


@routes.get("/jobs/{jid}/minions/{mid}")
async def one_return(request: Request, login: LoggedIn, jid: str, mid: str) -> Response:
    await _job(login, jid)
    if not (found := await login.fleet.returns(ReadResults(jid, minion=mid))):
        raise HTTPException(404, "That minion has not returned")
    return answer(request, {"value": found[0].value})


@routes.get("/jobs/{jid}/minions/{mid}/graph")
async def graph(login: LoggedIn, jid: str, mid: str) -> Response:
    returns = await _returns(login, tgt=[mid], tgt_type="list", fun="journal.show", args=[jid], metadata=LOOKUP)
    if (shown := returns[mid]).state != "done" or not isinstance(shown.value, dict):
        raise CommandError(_one_line(shown.value))
    return Response(run_svg(shown.value, mid), media_type="image/svg+xml")
