"""Running commands, and the shortcuts for minions, jobs and keys."""

from __future__ import annotations

import contextlib
import io
import tarfile
from collections.abc import AsyncIterator
from typing import Any

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from natron.api.access import HEADER, LoggedIn, Login, with_token
from natron.api.formats import FORM, answer, checked, described, media_type, read_body
from natron.api.lowstate import CLIENTS, Command, Lowstate, check_enabled, commands_in, perform
from natron.api.routes.sessions import new_session
from natron.api.service import service_of
from natron.builtin.jobs import job_with_results
from natron.errors import NatronError
from natron.wire.fleet import CallWheel, GetJob, ReadResults
from natron.wire.from_operator import LogOut

open_routes, routes = APIRouter(), APIRouter()


class NewKey(msgspec.Struct):
    mid: str
    force: bool = False


async def _commands(request: Request, client: str | None = None) -> list[Command]:
    return commands_in(await read_body(request), from_form=media_type(request) == FORM, client=client)


@open_routes.get("/")
async def welcome(request: Request) -> Response:
    """Lists the clients. A browser is sent on to the console, or to the configured `app`."""
    settings = service_of(request).settings
    if "text/html" in request.headers.get("accept", ""):
        return RedirectResponse(settings.root_prefix + (settings.app_path if settings.app else "/console/"), 303)
    return answer(request, {"return": "Welcome", "clients": list(CLIENTS)})


@routes.post("/", openapi_extra=described(Lowstate))
async def run_commands(request: Request, login: LoggedIn) -> Response:
    """Runs commands in order."""
    return answer(request, {"return": await perform(login, *await _commands(request))})


@open_routes.post("/run", openapi_extra=described(Lowstate))
async def run_with_credentials(request: Request) -> Response:
    """Runs commands that each hold a `token`, or an `eauth`, a `username` and a `password`."""
    results = []
    for command in await _commands(request):
        async with _own_login(request, command.fields) as login:
            results += await perform(login, command)
    return answer(request, {"return": results})


@contextlib.asynccontextmanager
async def _own_login(request: Request, fields: dict[str, Any]) -> AsyncIterator[Login]:
    if fields.get("token") or not fields.get("eauth"):
        yield await with_token(request, str(fields.get("token") or ""))
        return
    session = await new_session(request, fields)
    login = Login(request, session["token"], session)
    try:
        yield login
    finally:
        with contextlib.suppress(NatronError):  # The answer matters more, and nobody else has this token.
            await login.service.unrestricted.ask(LogOut(login.token, login.source))


@routes.get("/minions")
async def all_minions(request: Request, login: LoggedIn) -> Response:
    """Every minion's grains. It runs `grains.items`."""
    return await some_minions(request, login, "*")


@routes.get("/minions/{mid}")
async def some_minions(request: Request, login: LoggedIn, mid: str) -> Response:
    """The grains of the minions that a glob matches."""
    command = Command({"client": "local", "tgt": mid, "fun": "grains.items"})
    return answer(request, {"return": await perform(login, command)})


@routes.post("/minions", status_code=202, openapi_extra=described(Lowstate))
async def start_jobs(request: Request, login: LoggedIn) -> Response:
    """Starts jobs, and gives their ids. The client is always `local_async`."""
    started = await perform(login, *await _commands(request, "local_async"))
    links = [{"href": f"{login.service.settings.root_prefix}/jobs/{each['jid']}"} for each in started if each]
    return answer(request, {"return": started, "_links": {"jobs": links}}, 202)


@routes.get("/jobs")
async def all_jobs(request: Request, login: LoggedIn) -> Response:
    """The stored jobs. It runs `jobs.list_jobs`."""
    return answer(request, {"return": await perform(login, Command({"client": "runner", "fun": "jobs.list_jobs"}))})


@routes.get("/jobs/{jid}")
async def one_job(request: Request, login: LoggedIn, jid: str) -> Response:
    """A job and its results so far. Another user's needs the right to `jobs.lookup_jid`."""
    await check_enabled(login, "runner")
    if (job := await login.fleet.ask(GetJob(jid))) is None:
        raise HTTPException(404, "There is no such job")
    info = job_with_results(job, await login.fleet.returns(ReadResults(jid)))
    values = {minion: result["return"] for minion, result in info["Result"].items()}
    return answer(request, {"info": [info], "return": [values]})


async def _wheel(login: Login, fun: str, **kwargs: Any) -> Any:
    await check_enabled(login, "wheel")
    return await login.fleet.ask(CallWheel(fun, args=[], kwargs=kwargs))


@routes.get("/keys")
async def all_keys(request: Request, login: LoggedIn) -> Response:
    """Every key's id, by status."""
    return answer(request, {"return": await _wheel(login, "key.list_all")})


@routes.get("/keys/{mid}")
async def some_keys(request: Request, login: LoggedIn, mid: str) -> Response:
    """The fingerprints of the keys that a glob matches."""
    return answer(request, {"return": await _wheel(login, "key.finger", match=mid)})


@open_routes.post("/keys", openapi_extra=described(NewKey))
async def seed_key(request: Request) -> Response:
    """Makes and accepts a key, and gives the pair as a tar file. Credentials go in the body, as for /run."""
    fields = await read_body(request)
    wanted = checked(fields, NewKey)
    async with _own_login(request, {"token": request.headers.get(HEADER)} | fields) as login:
        pair = await _wheel(login, "key.gen_accept", id_=wanted.mid, force=wanted.force)
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, pem in (("minion.pub", pair["pub"]), ("minion.pem", pair["priv"])):
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(pem), 0o600
            tar.addfile(member, io.BytesIO(pem.encode()))
    disposition = {"Content-Disposition": 'attachment; filename="saltkeys.tar"'}
    return Response(archive.getvalue(), media_type="application/x-tar", headers=disposition)
