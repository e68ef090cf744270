"""Judges each batch of a roll-out, and asks the master for the next unless too many minions have failed."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from natron.changes.health import why_unhealthy
from natron.changes.reach import Call, Stages, Target
from natron.changes.shares import Share
from natron.changes.undoing import Answers, changed_nothing, read_answers
from natron.changes.wording import why_failed
from natron.output.phrases import counted
from natron.wire.fleet import Return

CHECK_INTERVAL = 1.0
Runner = Callable[[Target, Call], dict[str, Return]]
"""Such as `Reach.run`."""


class Policy(NamedTuple):
    canary: Share = Share(1)
    batch: Share = Share(25, is_percentage=True)
    budget: Share = Share(0)
    """How many may fail before it stops. A canary's failure always stops it."""
    check: Call | None = None
    """A minion is healthy if this succeeds, and its answer does not say otherwise: see `why_unhealthy`."""
    wait: float = 0
    """Seconds between a batch and its check."""
    patience: float = 0
    """Seconds for which a failing check is tried again."""
    undo: bool = False


class Batch(NamedTuple):
    is_canary: bool
    returns: dict[str, Return]
    failures: dict[str, str]
    """Why each failing minion failed."""


class Rollout:
    """`batches` does the work, one batch at a time. Then `undo` may take it back, and `as_data` tells all."""

    def __init__(self, run: Runner, minions: Mapping[str, bool], policy: Policy) -> None:
        self.id: str | None = None
        """That of its job, once the first batch has begun."""
        self.policy = policy
        self.offline = sorted(minion for minion, is_up in minions.items() if not is_up)
        """They are left out, and do not count against the budget."""
        self.waiting = [minion for minion, is_up in minions.items() if is_up]
        self.total = len(self.waiting)
        self.allowed = policy.budget.of(self.total, math.floor)
        self.stages = Stages(self.waiting, policy.canary.of(self.total), max(policy.batch.of(self.total), 1))
        self.done: list[Batch] = []
        self.stopped: str | None = None
        self.undone: Answers | None = None
        self._run = run

    @property
    def failures(self) -> dict[str, str]:
        return {minion: why for batch in self.done for minion, why in batch.failures.items()}

    def batches(self, next_batch: Callable[[], dict[str, Return]]) -> Iterator[Batch]:
        while self.waiting and not self.stopped:
            if not (returns := next_batch()):
                self.stopped = "the job was killed, or the master no longer knows the remaining minions"
                return
            self.waiting = [minion for minion in self.waiting if minion not in returns]
            is_canary = bool(self.stages.canary and not self.done)
            failures = _failures(returns, returns)
            failures |= self._unhealthy([minion for minion in returns if minion not in failures])
            self.done.append(Batch(is_canary, returns, failures))
            if is_canary and failures:
                self.stopped = "the canary failed"
            elif len(self.failures) > self.allowed:
                self.stopped = f"{counted(len(self.failures), 'minion')} failed, and the budget is {self.allowed}"
            yield self.done[-1]

    def _unhealthy(self, minions: list[str]) -> dict[str, str]:
        policy = self.policy
        if minions and (policy.check or self.waiting):
            time.sleep(policy.wait)
        deadline, failures = time.monotonic() + policy.patience, {}
        while policy.check and minions:
            failures = _failures(minions, self._run(Target.of(minions), policy.check), policy.check)
            minions = list(failures)
            if not minions or (left := deadline - time.monotonic()) <= 0:
                break
            time.sleep(min(CHECK_INTERVAL, left))
        return {minion: f"The health check failed: {why}" for minion, why in failures.items()}

    def undo(self) -> Answers:
        """Take back every batch, the latest first, so that no more minions are changing at once than before."""
        self.undone = {}
        for batch in reversed(self.done):
            if reached := [minion for minion, each in batch.returns.items() if each.state != "offline"]:
                returns = self._run(Target.of(reached), Call("journal.undo", [self.id], {"queue": True}))
                answers = read_answers(returns, reached)
                for minion, answer in answers.items():
                    if answer["status"] == "unknown" and changed_nothing(batch.returns[minion]):
                        answer.update({"status": "nothing", "result": True, "comment": "There is nothing to take back"})
                self.undone |= answers
        return self.undone

    def as_data(self) -> dict[str, Any]:
        batches = [
            {"jid": self.id, "canary": batch.is_canary, "minions": list(batch.returns), "failed": list(batch.failures)}
            for batch in self.done
        ]
        return {
            "rollout": self.id,
            "result": not (self.failures or self.offline or self.waiting),
            "stopped": self.stopped,
            "batches": batches,
            "failed": self.failures,
            "not_started": self.waiting,
            "offline": self.offline,
            "undone": self.undone,
            "returns": {minion: each.value for batch in self.done for minion, each in batch.returns.items()},
        }


def _failures(minions: Iterable[str], returns: Mapping[str, Return], check: Call | None = None) -> dict[str, str]:
    failures = {}
    for minion in minions:
        if (returned := returns.get(minion)) is None:
            failures[minion] = "The master no longer knows the minion"
        elif returned.summary.outcome == "failed":
            failures[minion] = why_failed(returned)
        elif returned.value is False:
            failures[minion] = "It returned False"
        elif check and (why := why_unhealthy(check.fun, returned.value)):
            failures[minion] = why
    return failures
