"""Does one piece of a daemon's work. All that it needs of the daemon and the master comes through `control`."""

from __future__ import annotations

import contextlib
import logging
import time
from collections.abc import Callable
from typing import Any

import msgspec

from natron.config import Config
from natron.data.secrets import Secrets
from natron.errors import LimitError, LinkError, NatronError
from natron.minion.progress import ProgressRelay
from natron.minion.spool import Spool
from natron.minion.work import FinishWork, RelayToMaster, TakeWork, Work
from natron.node.node import Node, Outcome
from natron.node.returns import Return, as_job, as_return
from natron.ports import CompiledPillar, Link
from natron.sdk.context import Job, ProgressListener
from natron.wire.fleet import split_arguments
from natron.wire.frames import MAX_FRAME, Failure, unpack
from natron.wire.jobs import Order
from natron.wire.masters import is_masterless

log = logging.getLogger(__name__)

RESTART_WAIT = 60.0
"""How long a job waits for its own daemon, which a state may be restarting."""
_SMALL_RETURN = 64 << 10


def perform(opts: Config, token: int, control: Link, progress: Link) -> None:
    """A worker process's whole life. `progress` is a second line to the daemon, for the thread that reports it."""
    try:
        work = msgspec.convert(control.ask(TakeWork(token)), Work)
    except NatronError as error:  # The daemon has stopped, or has given up on this work.
        log.debug("A worker has nothing to do: %s", error)
        return
    node = node_for(opts, work, control)
    if work.order is None:
        do_task(node, work)
        return
    spool = Spool(opts.paths)
    with spool.running(work.order.masked(Secrets()), work.own):
        in_memory = keep_return(spool, work, do_job(node, work, progress))
    try:
        control.ask(FinishWork(token, in_memory))
    except LinkError:
        log.debug("The daemon has stopped; its successor will deliver job %s", work.order.jid)


def node_for(opts: Config, work: Work, control: Link, device: Any = None) -> Node:
    grains, pillar = unpack(work.snapshot)
    return Node(
        opts,
        master=None if is_masterless(opts) else MasterRelay(control),
        control=control,
        grains=grains,
        pillar=CompiledPillar(*pillar) if pillar else None,
        device=device,
        environ=work.environ,
    )


def do_job(node: Node, work: Work, progress: Link, checkpoint: Callable[[], None] = lambda: None) -> Return:
    """`checkpoint` raises once the job has been killed, for a worker that no signal can reach."""
    assert work.order is not None
    with ProgressRelay(progress, work.order.jid) as relay:

        def on_progress(kind: str, data: dict[str, Any]) -> None:
            checkpoint()
            relay.add(kind, data)

        outcome = run_order(node, work.order, on_progress)
    checkpoint()
    if work.order.returner or node.opts.get("return"):
        _hand_to_returners(node, work.order, outcome)
    return as_return(work.order, outcome, own=work.own)


def run_order(node: Node, order: Order, on_progress: ProgressListener | None = None) -> Outcome:
    """Run a job's function or, for a compound command, each of its functions."""
    job = as_job(order)
    if "," not in job.fun:
        return node.run(job, on_progress)
    outcomes = {}
    for index, fun in enumerate(job.fun.split(",")):
        given = job.args[index] if index < len(job.args) else []
        args, kwargs = split_arguments(given if isinstance(given, list) else [given])
        outcomes[fun] = node.run(job._replace(fun=fun, args=args, kwargs=kwargs), on_progress)
    return Outcome(
        {fun: outcome.value for fun, outcome in outcomes.items()},
        max(outcome.retcode for outcome in outcomes.values()),
        secrets=tuple(secret for outcome in outcomes.values() for secret in outcome.secrets),
    )


class MasterRelay(Link):
    """The master, as reached through the daemon's one connection."""

    def __init__(self, control: Link) -> None:
        self._control = control

    def request(self, op: str, /, **params: Any) -> Any:
        give_up = time.monotonic() + RESTART_WAIT
        while True:
            try:
                lost, answer = self._control.ask(RelayToMaster(op, params))
            except LinkError:
                if time.monotonic() > give_up:
                    raise
                time.sleep(0.5)
            else:
                if lost:
                    raise LinkError(answer)
                return answer


def do_task(node: Node, work: Work) -> None:
    assert node.control and work.task
    answer = work.task.perform(node.context(Job(work.task.function)), log_level=logging.DEBUG)  # The daemon logs it.
    with contextlib.suppress(LinkError):  # The daemon has stopped, and nobody waits for the answer.
        try:
            node.control.ask(FinishWork(work.token, answer))
        except LimitError as error:
            node.control.ask(FinishWork(work.token, Failure.of(0, error)))


def _hand_to_returners(node: Node, order: Order, outcome: Outcome) -> None:
    from natron.builtin.returners.deliver import deliver

    try:
        deliver(node, as_job(order), outcome)
    except (NatronError, OSError) as error:
        log.error("Cannot hand job %s to its returners: %s", order.jid, error)


def keep_return(spool: Spool, work: Work, returned: Return) -> list[Any] | None:
    """Save a return. Give the daemon a copy of a small one, and of one that the disk will not take."""
    size = returned.heading.value_size + returned.heading.redacted_size
    try:
        spool.save(returned)
    except OSError as error:
        assert work.order is not None
        if size > MAX_FRAME // 2:
            reason = f"{work.order.fun} ran, but its return is too large to send without spooling it: {error}"
            returned = as_return(work.order, Outcome(reason, 1), own=work.own)
    else:
        if size > _SMALL_RETURN:
            return None
    return [returned.heading, returned.open_body().read()]
