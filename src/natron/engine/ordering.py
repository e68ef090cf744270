"""Puts linked chunks in the order that they run. Nothing here recurses.

A state's urgency is the lowest `order` among itself and the states that wait directly for it. Of the states that are
ready, the most urgent goes first; then the one with the lowest `order` of its own; then by module, name and function.
"""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from natron.engine.chunk import Chunk
from natron.errors import NatronError

_LONGEST_CYCLE_SHOWN = 20


class Step(NamedTuple):
    """A state's turn, or with `preview` the look ahead at it that a `prereq` takes."""

    chunk: Chunk
    preview: bool


def order(chunks: Sequence[Chunk], faults: list[NatronError]) -> list[Step]:
    """Every step that can be ordered. Each cycle is a fault."""
    steps = [Step(chunk, False) for chunk in chunks]
    steps += [Step(chunk, True) for chunk in chunks if "prerequired" in chunk.needs]
    before = _predecessors(steps, len(chunks))
    after: list[list[int]] = [[] for _ in steps]
    for node, earlier in enumerate(before):
        for other in earlier:
            after[other].append(node)

    orders = [step.chunk.low["order"] for step in steps]

    def rank(node: int) -> tuple[float, float, str, int]:
        low = steps[node].chunk.low
        urgency = min([orders[node], *map(orders.__getitem__, after[node])])
        return urgency, orders[node], f"{low['state']}{low['name']}{low['fun']}", node

    waiting = [len(earlier) for earlier in before]
    ready = sorted(rank(node) for node, count in enumerate(waiting) if not count)
    ordered = []
    while ready:
        node = heapq.heappop(ready)[-1]
        ordered.append(steps[node])
        for other in after[node]:
            waiting[other] -= 1
            if not waiting[other]:
                heapq.heappush(ready, rank(other))
    if len(ordered) < len(steps):
        faults += _cycles(steps, before, waiting)
    return ordered


def _predecessors(steps: list[Step], turns: int) -> list[list[int]]:
    turn = {steps[node].chunk: node for node in range(turns)}
    preview = {steps[node].chunk: node for node in range(turns, len(steps))}
    before = []
    for chunk, is_preview in steps:
        earlier: list[int] = []
        for kind, targets in chunk.needs.items():
            if not (is_preview and kind == "prerequired"):
                earlier += map((preview if kind == "prereq" else turn).__getitem__, targets)
        before.append(earlier)
    return before


def _cycles(steps: list[Step], before: list[list[int]], waiting: list[int]) -> list[NatronError]:
    """Every step still waiting waits for another such step, so walking back from one must come round."""
    faults: list[NatronError] = []
    walked: set[int] = set()
    for node in range(len(steps)):
        path = []
        while waiting[node] and node not in walked:
            walked.add(node)
            path.append(node)
            node = next(other for other in before[node] if waiting[other])
        if node in path:
            cycle = [steps[each].chunk for each in path[path.index(node) :]]
            shown = [
                f"{chunk} ({where})" if (where := chunk.position()) else str(chunk)
                for chunk in cycle[:_LONGEST_CYCLE_SHOWN]
            ]
            rest = [f"{len(cycle) - len(shown)} more"] if len(cycle) > len(shown) else []
            message = f"Recursive requisites were found: {' waits for '.join([*shown, *rest, str(cycle[0])])}"
            faults.append(cycle[0].fault(message, hint="Remove one of these requisites, or its _in form"))
    return faults
