"""Runners: those that the master runs in a worker for someone, and the record of every one."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Coroutine
from typing import Any

from natron.data.secrets import Secrets
from natron.errors import ArgumentError, CommandError
from natron.master import tasks
from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.permissions import Call
from natron.node.node import new_jid
from natron.store import jobs as stored
from natron.store import schema
from natron.store.jobs import JobRow, ResultRow
from natron.wire.child import Task
from natron.wire.fleet import EndRunner, salt_arguments
from natron.wire.frames import pack, unpack
from natron.wire.from_operator import BeginRunner, RunnerRecorded, RunnerStarted, RunRunner, StartRunner
from natron.wire.summary import Asked, summarise


def run(master: Master, peer: Peer, request: RunRunner) -> Awaitable[list[Any]]:
    # A caller may choose the id, to look the runner up later, but none that would stay the newest in the history.
    jid = min(request.jid, new_jid()) if request.jid and peer.caller.kind == "user" else new_jid()
    outcome = _in_worker(master, peer, request, jid)
    return _within(request.wait, outcome, request.fun) if request.wait else outcome


async def _within(seconds: float, outcome: Awaitable[list[Any]], fun: str) -> list[Any]:
    try:
        return await asyncio.wait_for(asyncio.shield(outcome), seconds)
    except TimeoutError:
        raise CommandError(f"The runner {fun} did not end within {seconds:g} seconds, and goes on") from None


def start(master: Master, peer: Peer, request: StartRunner) -> RunnerStarted:
    jid = new_jid()
    master.spawn(_in_worker(master, peer, request, jid), f"The runner {request.fun}")
    return {"jid": jid, "tag": f"salt/run/{jid}"}


def _in_worker(master: Master, peer: Peer, request: RunRunner | StartRunner, jid: str) -> Coroutine[Any, Any, Any]:
    """A refusal is raised at once."""
    call, for_peer = (request.fun, request.args, request.kwargs), peer.caller.kind == "minion"
    master.policy.check_on_master(peer.caller, "runner", Call(*call))
    eauth = "peer" if for_peer else peer.caller.eauth  # The jobs of a minion's runner are no user's.
    task = Task.of(tasks.run_runner, *call, peer.name, jid, for_peer=for_peer, secrets=request.secrets, eauth=eauth)
    return master.runners.call(task, subject=f"The runner {request.fun}")


def _host(master: Master) -> str:
    return str(master.opts.id or "master")


async def begin(master: Master, peer: Peer, request: BeginRunner) -> RunnerRecorded | None:
    jid, fun = request.jid, request.fun
    master.policy.check_on_master(peer.caller, "runner", Call(fun, request.args, request.kwargs))
    master.audit.record("runner", peer.name, jid=jid, fun=fun)
    if fun.startswith("jobs."):
        return None  # Looking at the history must not add to it.
    arguments = salt_arguments(*Secrets(request.secrets).redact_call(fun, request.args, request.kwargs))
    record = {"fun": f"runner.{fun}", "arg": arguments, "tgt": _host(master), "tgt_type": "list"} | peer.caller.identity
    record |= {"peer": peer.name} if request.for_peer else {}
    jid = await master.store.change(stored.add, JobRow(jid, time.time(), False, pack(record), pack([_host(master)])))
    master.events.publish(f"salt/run/{jid}/new", _event(jid, record))
    return {"jid": jid, "user": peer.name}


async def end(master: Master, peer: Peer, request: EndRunner) -> None:
    jid, retcode = request.jid, request.retcode
    if (row := await master.store.read(stored.find, jid)) is None:
        raise ArgumentError(f"There is no job {jid}")
    record, returned = unpack(row.request), unpack(request.value)
    summary = summarise(Asked.of(jid, record), "done", retcode, returned)
    retcode = retcode or int(summary.outcome == "failed")
    master.events.publish(f"salt/run/{jid}/ret", _event(jid, record) | {"return": returned, "success": not retcode})
    kept = request.value if master.opts.runner_returns else pack(None)
    result = ResultRow(jid, _host(master), "failed" if retcode else "done", retcode, request.out, time.time(), 0, kept)
    master.store.put(schema.results, result.with_summary(summary)._asdict())
    await master.store.committed()


def _event(jid: str, record: dict[str, Any]) -> dict[str, Any]:
    return {"jid": jid, "fun": record["fun"], "fun_args": record["arg"], "user": record["user"]}
