"""Salt's "lowstate": a mapping that names a client, a function and its arguments."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from fastapi import HTTPException

from natron.api.access import Login
from natron.api.formats import checked
from natron.data.arguments import parse_arguments, split_keywords
from natron.errors import ArgumentError, CommandError
from natron.node.node import Outcome, new_jid
from natron.wire.fleet import CallWheel, JobFields, Return, RunJob, StartJob, for_returners, salt_arguments
from natron.wire.from_operator import RunRunner, StartRunner

MAX_COMMANDS = 1000
_CREDENTIALS = ("username", "password", "eauth", "token", "token_expire")
_NOT_ARGUMENTS = {"client", "fun", "arg", "kwarg", "full_return", "timeout", *_CREDENTIALS}
_still_running: set[asyncio.Future[Any]] = set()


class Lowstate(msgspec.Struct):
    """One command; a body may also be a list of them. A runner or wheel function gets other fields as keywords."""

    client: str
    fun: str | list[str]
    tgt: Any = None
    tgt_type: str = "glob"
    expr_form: str | None = None
    delimiter: str = ":"
    arg: Any = None
    kwarg: dict[str, Any] | None = None
    timeout: float | None = None
    gather_job_timeout: float | None = None
    ret: str | None = None
    ret_config: str | None = None
    ret_kwargs: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    full_return: bool = False
    batch: int | str = "10%"
    batch_wait: float = 0
    failhard: bool = False
    subset: int = 3


class Command:
    """A lowstate whose shape has been checked."""

    def __init__(self, fields: Any, *, from_form: bool = False) -> None:
        if not isinstance(fields, dict):
            raise HTTPException(400, "A command must be a mapping with a client and a fun")
        self.fields: dict[str, Any] = fields
        self.client = str(fields.get("client"))
        if self.client not in CLIENTS:
            raise HTTPException(400, f"A command's client must be one of {', '.join(CLIENTS)}")
        is_job = self.client.startswith("local")
        given = {key: value for key, value in fields.items() if value is not None and (is_job or key in _NOT_ARGUMENTS)}
        self.low = low = checked(given, Lowstate)
        words = low.arg if isinstance(low.arg, list) else [] if low.arg is None else [low.arg]
        read = parse_arguments if from_form or not is_job else split_keywords
        if is_job and low.tgt is None:
            raise HTTPException(400, f"The {self.client} client needs a tgt")
        self.fun = low.fun if isinstance(low.fun, str) else ",".join(low.fun)
        if is_job and isinstance(low.fun, list):
            words = words or [[] for _ in low.fun]
            if len(words) != len(low.fun) or not all(isinstance(each, list) for each in words):
                raise HTTPException(400, "With a list of functions, arg must hold one list for each")
            words = words[0] if len(words) == 1 else [salt_arguments(*read(each)) for each in words]
        self.args, keywords = read(words)
        loose = {} if is_job else {key: value for key, value in fields.items() if key not in _NOT_ARGUMENTS}
        self.kwargs = loose | keywords | (low.kwarg or {})

    def job(self) -> JobFields:
        low = self.low
        job = JobFields(
            tgt=low.tgt,
            tgt_type=low.expr_form or low.tgt_type,
            delimiter=low.delimiter,
            fun=self.fun,
            args=self.args,
            kwargs=self.kwargs,
            timeout=low.timeout,
            gather_job_timeout=low.gather_job_timeout,
            returner=low.ret or "",
            metadata=(low.metadata or {}) | for_returners(low.ret_config, low.ret_kwargs),
        )
        if self.client == "local_batch":
            job |= {"batch": low.batch, "batch_wait": low.batch_wait, "failhard": low.failhard}
        return job | {"subset": low.subset} if self.client == "local_subset" else job


def commands_in(body: Any, *, from_form: bool, client: str | None = None) -> list[Command]:
    """All are checked before any runs. `client` overrides each one's own."""
    chunks = body if isinstance(body, list) else [body]
    if len(chunks) > MAX_COMMANDS:
        raise HTTPException(413, f"A request may hold at most {MAX_COMMANDS} commands")
    chunks = [each | {"client": client} if client and isinstance(each, dict) else each for each in chunks]
    return [Command(each, from_form=from_form) for each in chunks]


async def check_enabled(login: Login, client: str) -> None:
    if client not in login.service.opts.netapi_enable_clients:
        await login.refuse(f"The {client} client is disabled", "Add it to the master's setting netapi_enable_clients")


async def perform(login: Login, *commands: Command) -> list[Any]:
    for command in commands:
        await check_enabled(login, command.client)
    return [entry for command in commands for entry in await CLIENTS[command.client](login, command)]


async def _local(login: Login, command: Command) -> list[Any]:
    """A minion that did not return gives False, as in Salt."""
    returns = {
        each.minion: each.answered and (_in_full(each) if command.low.full_return else each.value)
        for each in await login.fleet.returns(RunJob(command.job()))
    }
    return [{minion: value} for minion, value in returns.items()] if command.client == "local_batch" else [returns]


def _in_full(each: Return) -> dict[str, Any]:
    return {"ret": each.value, "retcode": each.retcode, "jid": each.jid} | ({"out": each.out} if each.out else {})


async def _local_async(login: Login, command: Command) -> list[Any]:
    started = await login.fleet.ask(StartJob(command.job()))
    return [{"jid": started[0], "minions": started[1]} if started else {}]


async def _runner(login: Login, command: Command) -> list[Any]:
    jid, seconds = new_jid(), command.low.timeout or login.service.opts.rest_timeout
    running = asyncio.ensure_future(login.fleet.ask(RunRunner(command.fun, command.args, command.kwargs, jid)))
    # Giving up on the answer must not kill an orchestration halfway.
    _still_running.add(running)
    running.add_done_callback(_still_running.discard)
    try:
        outcome = Outcome(*await asyncio.wait_for(asyncio.shield(running), seconds))
    except TimeoutError:
        raise HTTPException(504, f"The runner is still running after {seconds:g} seconds, as job {jid}") from None
    if outcome.error and not command.low.full_return:
        raise CommandError(str(outcome.value))
    if not command.low.full_return:
        return [outcome.value]
    data = {"fun": f"runner.{command.fun}", "jid": jid, "user": login.user, "return": outcome.value}
    data |= {"fun_args": salt_arguments(command.args, command.kwargs), "success": not outcome.retcode}
    return [{"tag": f"salt/run/{jid}/ret", "data": data}]


async def _runner_async(login: Login, command: Command) -> list[Any]:
    return [await login.fleet.ask(StartRunner(command.fun, command.args, command.kwargs))]


async def _wheel(login: Login, command: Command) -> list[Any]:
    call = CallWheel(command.fun, command.args, command.kwargs, jid := new_jid())
    try:
        outcome = {"return": await login.fleet.ask(call), "success": True}
    except (ArgumentError, CommandError) as error:
        outcome = {"return": str(error), "success": False}
    tag = f"salt/wheel/{jid}"
    return [
        {"tag": tag, "data": {"fun": f"wheel.{command.fun}", "jid": jid, "tag": tag, "user": login.user, **outcome}}
    ]


async def _wheel_async(login: Login, command: Command) -> list[Any]:
    """Every wheel function is quick, so it has ended by now. Its outcome is in the event `TAG/ret`."""
    [ended] = await _wheel(login, command)
    return [{"jid": ended["data"]["jid"], "tag": ended["tag"]}]


CLIENTS: dict[str, Callable[[Login, Command], Awaitable[list[Any]]]] = {
    "local": _local,
    "local_async": _local_async,
    "local_batch": _local,
    "local_subset": _local,
    "runner": _runner,
    "runner_async": _runner_async,
    "wheel": _wheel,
    "wheel_async": _wheel_async,
}
