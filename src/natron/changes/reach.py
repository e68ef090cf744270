"""Runs a function on a master's minions or on this machine alone, and answers in one shape."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from natron.wire.fleet import Fleet, Progress, Return, Started, Update

if TYPE_CHECKING:
    from natron.config import Config

LOCAL = "local"
_LONGEST_LIST = 100
Listener = Callable[[Update], None]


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
    metadata: dict[str, Any] | None = None


class Reach(Protocol):
    def targets(self, target: Target) -> dict[str, bool]:
        """The minions that match, and whether each is connected."""

    def run(self, target: Target, call: Call, listener: Listener | None = None) -> dict[str, Return]:
        """How each target ended. The listener hears of starts, progress and returns as they happen."""


def narrowed(reach: Reach, target: Target, minions: Collection[str]) -> Target:
    """A target for exactly these minions. Each is sent the target, so a long list is the last resort."""
    is_same = len(minions) > _LONGEST_LIST and reach.targets(target).keys() == {*minions}
    return target if is_same else Target.of(minions)


class ThroughMaster:
    def __init__(self, fleet: Fleet, timeout: float | None = None) -> None:
        self.fleet = fleet
        self._timeout = timeout

    def targets(self, target: Target) -> dict[str, bool]:
        return self.fleet.targets(*target, wait=True)

    def run(self, target: Target, call: Call, listener: Listener | None = None) -> dict[str, Return]:
        options: dict[str, Any] = {"tgt_type": target.tgt_type, "delimiter": target.delimiter, "timeout": self._timeout}
        options |= {"kwargs": call.kwargs or {}, "metadata": call.metadata or {}, "progress": listener is not None}
        returns = {}
        for update in self.fleet.run(target.tgt, call.fun, call.args, **options):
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

    def run(self, target: Target, call: Call, listener: Listener | None = None) -> dict[str, Return]:
        from natron.logs import mask_in_logs
        from natron.node.connect import open_node, report_return
        from natron.node.node import new_jid
        from natron.sdk.context import Job

        job = Job(call.fun, call.args, call.kwargs, new_jid(), tgt="salt-call", metadata=call.metadata)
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
