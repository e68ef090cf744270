"""What the web console asks for, in pages and summaries that stay small however large the fleet. Private."""

from __future__ import annotations

import contextlib
import shlex
from collections.abc import AsyncGenerator
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response

from natron.api.access import LoggedIn, Login
from natron.api.formats import answer, as_json, checked, read_body
from natron.api.lowstate import check_enabled
from natron.api.routes.events import event_stream
from natron.changes.grouping import group_plans
from natron.changes.saved import plan_call
from natron.data.arguments import parse_arguments
from natron.errors import CommandError, RefusedError
from natron.insight.graph import run_svg
from natron.wire.fleet import Progress, Return, Started, Update, UpdateReader

routes = APIRouter(prefix="/ui", include_in_schema=False)

PAGE = 100
LOOKUP = {"console": "lookup"}
"""The metadata of a job that only fills a page. The history leaves those out."""
_COLUMNS = ("osfinger", "os", "kernelrelease", "natronversion", "role", "roles")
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


async def _returns(login: Login, **job: Any) -> dict[str, Return]:
    await check_enabled(login, "local")
    returns = {each.minion: each for each in await login.fleet.returns("jobs.run", job=job)}
    if not returns:
        raise HTTPException(404, "No minion matches the target")
    return dict(sorted(returns.items()))


@routes.get("/fleet")
async def fleet_page(
    request: Request, login: LoggedIn, target: str = "*", offline: bool = False, start: Annotated[int, Query(ge=0)] = 0
) -> Response:
    matched = await login.fleet.request("minions.match", tgt=target, tgt_type="compound")
    names = [name for name, is_connected in matched.items() if not (offline and is_connected)]
    rows = {name: {"id": name, "connected": matched[name]} for name in names[start : start + PAGE]}
    with contextlib.suppress(RefusedError):
        await login.require("cache.grains")
        cached = login.service.unrestricted.stream("minions.data", kind="grains", tgt=list(rows), tgt_type="list")
        async for name, grains, _ in cached:
            rows[name] |= {key: str(grains[key])[:200] for key in _COLUMNS if key in grains}
            addresses = grains.get("ipv4") if isinstance(grains.get("ipv4"), list) else ()
            rows[name]["address"] = next((str(each)[:50] for each in addresses if each != "127.0.0.1"), "")
    counts = {"matched": len(matched), "connected": sum(matched.values()), "listed": len(names)}
    return answer(request, counts | {"rows": list(rows.values())})


@routes.get("/jobs")
async def jobs_page(
    request: Request, login: LoggedIn, before: Annotated[str, Query(pattern=r"^\d{20}$")] = "9" * 20
) -> Response:
    await login.require("jobs.list_jobs")
    master, jobs, scanned, older = login.service.unrestricted, [], 0, None
    async with contextlib.aclosing(master.stream("jobs.list", before=before)) as listing:
        async for job in listing:
            scanned += 1
            if job.get("metadata") != LOOKUP:
                jobs.append(_brief(job))
            if len(jobs) == PAGE // 2 or scanned == _MOST_SCANNED:
                older = job["jid"]
                break
    tallies = await master.request("jobs.tally", jids=[job["jid"] for job in jobs])
    return answer(request, {"jobs": [job | {"tally": tallies.get(job["jid"], {})} for job in jobs], "older": older})


def _brief(job: dict[str, Any]) -> dict[str, Any]:
    words = []
    for argument in job["arg"]:
        is_keywords = isinstance(argument, dict) and argument.get("__kwarg__")
        pairs = [(f"{key}=", value) for key, value in argument.items() if key != "__kwarg__"] if is_keywords else None
        words += [key + _one_line(value) for key, value in ([("", argument)] if pairs is None else pairs)]
    function = job["fun"] if isinstance(job["fun"], str) else ",".join(job["fun"])
    target = ",".join(map(str, job["tgt"])) if isinstance(job["tgt"], list) else str(job["tgt"] or "")
    about = {"fun": function, "arguments": " ".join(words)[:500], "target": _one_line(target)}
    return about | {key: job.get(key) for key in ("jid", "created", "user")}


def _one_line(value: Any) -> str:
    text = value if isinstance(value, str) else as_json(value)
    return " ".join(text[:200].split()) + "…" * (len(text) > 200)


@routes.post("/jobs")
async def start_job(request: Request, login: LoggedIn) -> Response:
    await check_enabled(login, "local_async")
    typed = checked(await read_body(request), Typed)
    if not (words := typed.words()):
        raise HTTPException(400, "Name a function, such as test.ping")
    args, kwargs = parse_arguments(words[1:])
    job = {"tgt": typed.target, "tgt_type": "compound", "fun": words[0], "args": args, "kwargs": kwargs}
    if not (started := await login.fleet.request("jobs.start", job=job)):
        raise HTTPException(404, "No minion matches the target")
    return answer(request, {"jid": started[0]})


@routes.post("/plan")
async def plan(request: Request, login: LoggedIn) -> Response:
    typed = checked(await read_body(request), Typed)
    call = plan_call(typed.words(), save=True)
    returns = await _returns(
        login, tgt=typed.target, tgt_type="compound", fun=call.fun, args=call.args, kwargs=call.kwargs
    )
    return answer(request, {"id": next(iter(returns.values())).jid} | group_plans(returns))


async def _job(login: Login, jid: str) -> dict[str, Any]:
    if (job := await login.fleet.request("jobs.get", jid=jid)) is None:
        raise HTTPException(404, "There is no such job. It may have expired")
    return job


@routes.get("/jobs/{jid}")
async def one_job(request: Request, login: LoggedIn, jid: str) -> Response:
    job = await _job(login, jid)
    return answer(request, _brief(job) | {"minions": list(job["states"])})


@routes.get("/jobs/{jid}/news")
async def job_news(login: LoggedIn, jid: str) -> Response:
    """Each message is a list of updates, and null ends them."""
    is_small = len((await _job(login, jid))["states"]) <= _MOST_FOLLOWED

    async def news() -> AsyncGenerator[Any, None]:
        reader = UpdateReader()
        async with contextlib.aclosing(login.fleet.stream("jobs.watch", jid=jid, progress=True)) as pages:
            async for page in pages:
                yield [_summary(each, is_small) for each in reader.read(page) if not isinstance(each, Started)]
        yield None

    return event_stream(login, news(), lambda updates: f"data: {as_json(updates)}\n\n")


def _summary(update: Update, is_small: bool) -> dict[str, Any]:
    if isinstance(update, Progress):
        events = [each for each in update.events if is_small or each[:1] == ["state_started"]]
        return {"minion": update.minion, "state": "running", "events": events if is_small else events[-1:]}
    assert isinstance(update, Return)
    summary, value = {"minion": update.minion, "state": update.state}, update.value
    states = list(value.values()) if isinstance(value, dict) else []
    if not states or not all(isinstance(each, dict) and "__run_num__" in each for each in states):
        return summary | {"preview": _one_line(value)}
    failed, changed = (
        sum(each.get("result") is False for each in states),
        sum(bool(each.get("changes")) for each in states),
    )
    is_dry = any(each.get("result") is None for each in states)
    return summary | {"counts": {"states": len(states), "changed": changed, "failed": failed, "dry": is_dry}}


@routes.get("/jobs/{jid}/minions/{mid}")
async def one_return(request: Request, login: LoggedIn, jid: str, mid: str) -> Response:
    await _job(login, jid)
    if not (found := await login.fleet.returns("jobs.results", jid=jid, minion=mid)):
        raise HTTPException(404, "That minion has not returned")
    return answer(request, {"value": found[0].value})


@routes.get("/jobs/{jid}/minions/{mid}/graph")
async def graph(login: LoggedIn, jid: str, mid: str) -> Response:
    returns = await _returns(login, tgt=[mid], tgt_type="list", fun="journal.show", args=[jid], metadata=LOOKUP)
    if (shown := returns[mid]).state != "done" or not isinstance(shown.value, dict):
        raise CommandError(_one_line(shown.value))
    return Response(run_svg(shown.value, mid), media_type="image/svg+xml")
