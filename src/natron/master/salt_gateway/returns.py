"""A Salt minion's returns and events. It masks nothing itself, so its secrets are masked here."""

from __future__ import annotations

import logging
from typing import Any

import msgspec

from natron.data.secrets import Secrets
from natron.engine.reporting import for_people
from natron.errors import NatronError
from natron.master.core import Master
from natron.master.requests import open_record, recorded_order
from natron.master.salt_gateway import codec, orders, pillars
from natron.master.salt_gateway.calls import ask
from natron.master.salt_gateway.sessions import Session
from natron.node.node import Outcome, new_jid
from natron.node.returns import as_return
from natron.store import jobs as stored
from natron.store.database import StoreError
from natron.wire.fleet import split_arguments
from natron.wire.from_minion import SendEvent
from natron.wire.jobs import Order
from natron.wire.summary import is_state_run

log = logging.getLogger(__name__)

_OWN_JOB, _NOT_KEPT = "req", "nocache"


class Returned(msgspec.Struct):
    """For several functions at once, `value`, `retcode` and `success` are by function."""

    jid: str
    value: Any = msgspec.field(name="return", default=None)
    retcode: Any = 0
    success: Any = True
    out: Any = None
    fun: Any = ""
    fun_args: Any = None
    arg: Any = None
    user: Any = None
    schedule: Any = None
    metadata: Any = None


class _Event(msgspec.Struct):
    tag: str = ""
    data: Any = None


class Events(_Event):
    pretag: str | None = None
    events: list[_Event] | None = None
    grains: dict[Any, Any] | None = None


async def receive(master: Master, session: Session, returned: Returned) -> None:
    is_own = returned.jid in (_OWN_JOB, _NOT_KEPT)
    order = _own_order(returned) if is_own else await _order(master, returned.jid)
    if order is None:
        log.warning("Dropped the return of %s for %s, a job that is unknown here", session.peer.name, returned.jid[:40])
        return
    value, retcode = returned.value, _status(returned)
    secrets = Secrets(order.secrets)
    if is_own or not isinstance(value, bool | None):
        secrets.add(*await pillars.secrets_of(master, session))
    if codec.is_too_deep(value):
        value, retcode = f"{order.fun} ran, but its return is nested over {codec.MAX_DEPTH} levels deep", 1
    if "saltutil." in order.fun and (others := _secrets_of_jobs(master, session)):  # They show other jobs' arguments.
        value = Secrets(others).redact(value)
    value = _masked_states(value, order, secrets)
    if order.fun == "state.plan":
        value = orders.as_plan(value)
    if returned.jid == _NOT_KEPT:
        _announce(master, session, order.masked(secrets), secrets.redact(value), retcode)
        return
    outcome = Outcome(value, retcode, returned.out if isinstance(returned.out, str) else None, secrets=tuple(secrets))
    for request in as_return(order, outcome, own=is_own).requests():
        await ask(master, session.peer, request)


async def _order(master: Master, jid: str) -> Order | None:
    """What was asked for comes from the master's own record, whatever the minion says."""
    if job := master.jobs.open.get(jid):
        return job.order
    is_well_formed = len(jid) == 20 and jid.isascii() and jid.isdecimal()
    row = await master.store.read(stored.find, jid) if is_well_formed else None
    return recorded_order(jid, open_record(row.request)) if row else None


def _secrets_of_jobs(master: Master, session: Session) -> list[str]:
    """Those among the arguments of the jobs that a minion is running."""
    running = (job for job in master.jobs.open.values() if job.real_record and job.waiting.get(session.peer.name))
    return [secret for job in running for secret in job.order.secrets]


def _own_order(returned: Returned) -> Order:
    """A scheduled job, or one of `salt-call`."""
    given = returned.fun_args or returned.arg
    args, kwargs = split_arguments(given if isinstance(given, list) else [])
    metadata = {str(k): v for k, v in returned.metadata.items()} if isinstance(returned.metadata, dict) else {}
    metadata |= {"schedule": str(returned.schedule)} if returned.schedule else {}
    user = str(returned.user or ("schedule" if returned.schedule else "salt-call"))
    return Order(new_jid(), str(returned.fun), args, {str(k): v for k, v in kwargs.items()}, user, metadata=metadata)


def _status(returned: Returned) -> int:
    def each(field: Any) -> list[Any]:
        return list(field.values()) if isinstance(field, dict) else field if isinstance(field, list) else [field]

    failure = next(filter(None, each(returned.retcode)), 0)
    return failure if type(failure) is int and failure else int(bool(failure) or False in each(returned.success))


def _masked_states(value: Any, order: Order, secrets: Secrets) -> Any:
    """Nobody sees the secrets in the results of states, as with a native minion. Other returns are masked when kept."""
    if "," in order.fun and isinstance(value, dict):
        secrets.learn_call(order.fun, order.args, order.kwargs)
        return {fun: for_people(secrets, run) if is_state_run(run) else run for fun, run in value.items()}
    if order.fun.startswith("state.") and isinstance(value, dict) and all(isinstance(v, dict) for v in value.values()):
        is_run = is_state_run(value) or all("__run_num__" in each for each in value.values())
        return for_people(secrets.learn_call(order.fun, order.args, order.kwargs), value) if is_run else value
    return value


def _announce(master: Master, session: Session, order: Order, value: Any, retcode: int) -> None:
    event = {"cmd": "_return", "jid": order.jid, "id": session.peer.name, "fun": order.fun, "return": value}
    event |= {"fun_args": order.args, "retcode": retcode, "success": not retcode}
    event |= {"schedule": order.metadata["schedule"]} if "schedule" in order.metadata else {}
    master.events.accept(f"salt/job/{order.jid}/ret/{session.peer.name}", event).cancel()


async def send_events(master: Master, session: Session, sent: Events) -> None:
    minion_id = session.peer.name
    for event in [sent] if sent.events is None else sent.events:
        tag = "/".join(filter(None, [sent.pretag, event.tag]))
        if tag in ("minion_start", f"salt/minion/{minion_id}/start"):
            master.presence.expect(minion_id)  # A reaction's job must wait for the probes to end.
            if not session.is_starting:  # Salt 3008 says that it has started whenever it finds a master again.
                continue
            session.is_starting = tag == "minion_start"
            secrets: list[str] = []
        else:
            known = Secrets([*_secrets_of_jobs(master, session), *await pillars.secrets_of(master, session)])
            secrets = known.found_in([event.data, sent.grains])
            tag = _masked_tag(tag, known)
        try:
            await ask(master, session.peer, SendEvent(tag, event.data, secrets=secrets, grains=sent.grains))
        except StoreError:  # The minion must not be told that it has arrived.
            raise
        except NatronError as error:
            log.warning("Dropped an event of %s: %s", minion_id, error)


def _masked_tag(tag: str, secrets: Secrets) -> str:
    """`fire_event` puts a state's name in the tag, and that may be a whole command. What says whose it is stays."""
    *owner, rest = tag.split("/", 3) if tag.startswith("salt/") else [tag]
    return "/".join([*owner, secrets.redact(rest)]) if secrets.found_in(rest) and len(owner) in (0, 3) else tag
