"""Runs a function on a master's minions or on this machine alone, and answers in one shape."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from natron.config import Config
from natron.wire.fleet import Fleet, JobFields, Proceed, Progress, Return, RunJob, Started, Update

LOCAL = "local"
_LONGEST_LIST = 100
Listener = Callable[[Update], None]
Step = Callable[[Listener | None], dict[str, Return]]
"""Runs a job, or its next batch, and gives how each target ended."""


class Target(NamedTuple):
    tgt: Any = "*"
    tgt_type: str = "glob"
    delimiter: str = ":"

    @classmethod
    def of(cls, minions: Collection[str]) -> Target:
        return cls(list(minions), "list")


class Call(NamedTuple):
    fun: str
    args: Sequence[Any] = ()
    kwargs: dict[str, Any] | None = None


class Stages(NamedTuple):
    order: list[str]
    canary: int
    size: int


def narrowed(reach: Reach, target: Target, minions: Collection[str]) -> Target:
    """A target for exactly these minions. Each is sent the target, so a long list is the last resort."""
    is_same = len(minions) > _LONGEST_LIST and reach.targets(target).keys() == {*minions}
    return target if is_same else Target.of(minions)


class ThroughMaster:
    def __init__(self, fleet: Fleet, timeout: float | None = None) -> None:
        self.fleet = fleet
        self._timeout = timeout

    def targets(self, target: Target) -> dict[str, bool]:
        """The minions that match, and whether each is connected."""
        return self.fleet.targets(*target, wait=True)

    def run(self, target: Target, call: Call, listener: Listener | None = None) -> dict[str, Return]:
        """How each target ended. The listener hears of starts, progress and returns as they happen."""
        return _returns(self.fleet.updates(RunJob(self._job(target, call) | {"progress": bool(listener)})), listener)

    @contextlib.contextmanager
    def in_stages(self, target: Target, call: Call, stages: Stages) -> Iterator[Step]:
        """A job whose batches each begin when asked for. One that has been killed gives an empty batch."""
        job = self._job(narrowed(self, target, stages.order), call)
        job |= {"batch": stages.size, "stages": {"order": stages.order, "canary": stages.canary}, "progress": True}
        updates = self.fleet.updates(RunJob(job))
        jid = ""

        def next_batch() -> Iterator[Update]:
            nonlocal jid
            if jid:
                self.fleet.ask(Proceed(jid))
            running: set[str] = set()
            for update in updates:
                if isinstance(update, Started):
                    jid, running = update.jid, set(update.minions)
                    yield update
                elif update.minion in running:  # Any other was killed, or lost its key, before its batch.
                    yield update
                    if isinstance(update, Return):
                        running.remove(update.minion)
                        if not running:
                            return

        with contextlib.closing(updates):
            yield lambda listener: _returns(next_batch(), listener)

    def _job(self, target: Target, call: Call) -> JobFields:
        job = JobFields(tgt=target.tgt, tgt_type=target.tgt_type, delimiter=target.delimiter, fun=call.fun)
        return job | {"args": call.args, "kwargs": call.kwargs or {}, "timeout": self._timeout}


def _returns(updates: Iterator[Update], listener: Listener | None) -> dict[str, Return]:
    returns = {}
    for update in updates:
        if listener:
            listener(update)
        if isinstance(update, Return):
            returns[update.minion] = update
    return dict(sorted(returns.items()))


class ThisMachine:
    """Whatever the target, the one minion is named `local`, as it is for `natron call`."""

    def __init__(self, opts: Config) -> None:
        self._opts = opts

    def targets(self, target: Target) -> dict[str, bool]:
        return {LOCAL: True}

    def in_stages(self, target: Target, call: Call, stages: Stages) -> contextlib.AbstractContextManager[Step]:
        return contextlib.nullcontext(lambda listener: self.run(target, call, listener))

    def run(self, target: Target, call: Call, listener: Listener | None = None) -> dict[str, Return]:
        from natron.logs import mask_in_logs
        from natron.node.connect import open_node, report_return
        from natron.node.node import new_jid
        from natron.sdk.context import Job

        job = Job(call.fun, call.args, call.kwargs, new_jid(), tgt="salt-call")
        tell = listener or (lambda update: None)
        tell(Started(job.jid, [LOCAL]))
        tell(Progress(job.jid, LOCAL, []))
        node = open_node(self._opts)

        def on_progress(kind: str, data: dict[str, Any]) -> None:
            tell(Progress(job.jid, LOCAL, [[kind, data]]))

        outcome = node.run(job, on_progress if listener else None)
        mask_in_logs(outcome.secrets)
        report_return(node, job, outcome)
        ended = Return(
            job.jid, LOCAL, "failed" if outcome.retcode else "done", outcome.retcode, outcome.out, outcome.value
        ).summarised(call.fun, call.args, call.kwargs)
        tell(ended)
        return {LOCAL: ended}


Reach = ThroughMaster | ThisMachine
