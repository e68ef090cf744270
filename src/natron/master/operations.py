"""Everything that a master can be asked, and who may ask it. What is not listed here does not exist."""

from __future__ import annotations

import enum
import functools
import inspect
from collections.abc import Callable
from typing import Any

import msgspec

from natron.errors import ArgumentError, RefusedError
from natron.fileserver.service import FileService
from natron.master.core import Master
from natron.master.ops import (
    bus,
    content,
    enrolment,
    forwarding,
    history,
    inventory,
    logins,
    mine,
    publishing,
    reacting,
    returning,
    running,
    wheel,
)
from natron.master.peers import Peer


class Who(enum.Flag):
    STRANGER = enum.auto()
    """A TLS client with no certificate, or with one whose key is not accepted now."""
    MINION = enum.auto()
    USER = enum.auto()
    """A local user with an access list. The operation checks each request against it."""
    OWNER = enum.auto()
    """Root, the master's own user, and the master itself."""


_REMOTE, _LOCAL = Who.STRANGER | Who.MINION, Who.USER | Who.OWNER
_BY_KIND = {"stranger": Who.STRANGER, "minion": Who.MINION}

OPERATIONS: dict[str, tuple[Who, Callable[..., Any]]] = {
    "enrol.authority": (_REMOTE, enrolment.authority),
    "enrol": (_REMOTE, enrolment.enrol),
    "login": (Who.MINION, enrolment.login),
    "grains.update": (Who.MINION, enrolment.update_grains),
    "key.revoke": (Who.MINION, enrolment.revoke),
    "pillar.render": (Who.MINION, content.render_pillar),
    "pillar.check": (Who.MINION, content.check_pillar),
    "pillar.explain": (Who.MINION, content.explain_pillar),
    "settings.get": (Who.MINION, content.settings),
    "tops.get": (Who.MINION, content.tops),
    **{op: (Who.MINION, content.file_operation(op)) for op in FileService.OPERATIONS},
    "job.started": (Who.MINION, returning.started),
    "job.progress": (Who.MINION, returning.progress),
    "job.part": (Who.MINION, returning.part),
    "job.return": (Who.MINION, returning.finish),
    "event.send": (Who.MINION, bus.send),
    "mine.set": (Who.MINION, mine.set_entries),
    "mine.get": (Who.MINION | Who.OWNER, mine.get),
    "mine.delete": (Who.MINION, mine.delete),
    "mine.flush": (Who.MINION, mine.flush),
    "peer.publish": (Who.MINION, publishing.publish_for_peer),
    "peer.runner": (Who.MINION, running.run),
    "jobs.run": (_LOCAL, publishing.run),
    "jobs.start": (_LOCAL, publishing.start),
    "jobs.proceed": (_LOCAL, publishing.proceed),
    "jobs.watch": (_LOCAL, history.watch),
    "jobs.results": (_LOCAL, history.results),
    "jobs.get": (_LOCAL, history.get),
    "minions.match": (_LOCAL, inventory.match),
    "runner.run": (_LOCAL, running.run),
    "runner.start": (_LOCAL, running.start),
    "wheel.call": (_LOCAL, wheel.call),
    "auth.login": (_LOCAL, logins.log_in),
    "auth.logout": (_LOCAL, logins.log_out),
    "auth.describe": (_LOCAL, logins.describe),
    "auth.authorise": (_LOCAL, logins.authorise),
    "auth.note_refusal": (Who.OWNER, logins.note_refusal),
    "auth.invite": (Who.OWNER, logins.invite),
    "auth.list": (Who.OWNER, logins.listing),
    "auth.revoke": (Who.OWNER, logins.revoke),
    "health": (Who.OWNER, bus.health),
    "jobs.list": (Who.OWNER, history.listing),
    "jobs.tally": (Who.OWNER, history.tally),
    "jobs.undone": (Who.OWNER, history.undone),
    "jobs.runs_on": (Who.OWNER, history.runs_on),
    "jobs.halt": (Who.OWNER, publishing.halt),
    "jobs.open": (Who.OWNER, history.still_open),
    "runner.begin": (Who.OWNER, running.begin),
    "runner.end": (Who.OWNER, running.end),
    "minions.addresses": (Who.OWNER, inventory.addresses),
    "minions.data": (Who.OWNER, inventory.data),
    "minions.forget": (Who.OWNER, inventory.forget),
    "pillar.preview": (Who.OWNER, content.preview_pillar),
    "pillar.top": (Who.OWNER, content.pillar_top),
    "returners.faults": (Who.OWNER, forwarding.faults),
    "returners.retry": (Who.OWNER, forwarding.retry),
    "reactor.list": (Who.OWNER, reacting.listing),
    "reactor.add": (Who.OWNER, reacting.add),
    "reactor.delete": (Who.OWNER, reacting.delete),
    "events.publish": (Who.OWNER, bus.publish),
    "events.cursor": (_LOCAL, bus.cursor),
    "events.read": (_LOCAL, bus.read),
}


def perform(master: Master, peer: Peer, op: str, params: dict[str, Any]) -> Any:
    """Answer with a value, an awaitable of one, or an async generator of items."""
    caller = peer.caller
    who = _BY_KIND.get(caller.kind) or (Who.OWNER if caller.grants is None else Who.USER)
    allowed, handler = OPERATIONS.get(op, (who, None))
    if handler is None or who not in allowed:
        if who is Who.STRANGER:
            raise RefusedError("The master has not accepted this minion's key", hint="See natron key on the master")
        with master.policy.reporting(caller):
            raise RefusedError(f"The {caller.kind} {caller.name} may not ask the master for {op[:80]!r}")
    if (shape := _parameters(handler)) is None:
        return handler(master, peer, **params)
    try:
        checked = msgspec.convert(params, shape)
    except msgspec.ValidationError as error:
        raise ArgumentError(f"Malformed {op} request: {error}") from None
    return handler(master, peer, *msgspec.structs.astuple(checked))


def is_stream(op: str) -> bool:
    return op in OPERATIONS and inspect.isasyncgenfunction(OPERATIONS[op][1])


@functools.cache
def _parameters(handler: Callable[..., Any]) -> type[msgspec.Struct] | None:
    """A handler's annotations are the schema of its request. One that takes `**params` checks them itself."""
    parameters = list(inspect.signature(handler, eval_str=True).parameters.values())[2:]
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return None
    fields: list[Any] = [
        (each.name, each.annotation) + (() if each.default is each.empty else (each.default,)) for each in parameters
    ]
    return msgspec.defstruct("Parameters", fields)
