"""Puts linked chunks in the order that they run. Nothing here recurses.

The order is that of Salt 3008. A state's urgency is the lowest `order` among itself and the states that wait directly
for it, leaving out any that waits by a weaker requisite than one declared before it does. Of the states that are ready,
the most urgent goes first; then the one with the lowest `order` of its own; then by module, name and function.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from natron.engine.chunk import Chunk
from natron.errors import NatronError

_LONGEST_CYCLE_SHOWN = 20
_WEAKEST_FIRST = "onfail onfail_any onfail_all require require_any onchanges onchanges_any watch watch_any prereq"
_STRENGTH = {kind: strength for strength, kind in enumerate(_WEAKEST_FIRST.split())}


class Step(NamedTuple):
    """A state's turn, or with `preview` the look ahead at it that a `prereq` takes."""

    chunk: Chunk
    preview: bool


def order(chunks: Sequence[Chunk], faults: list[NatronError]) -> list[Step]:
    """Every step that can be ordered. Each cycle is a fault."""
    steps = [Step(chunk, False) for chunk in chunks]
    steps += [Step(chunk, True) for chunk in chunks if "prerequired" in chunk.needs]
    waiting = [0] * len(steps)
    after: list[list[int]] = [[] for _ in steps]
    urgency = [step.chunk.low["order"] for step in steps]
    strongest = [0] * len(steps)
    for earlier, later, strength in _edges(steps, len(chunks)):
        waiting[later] += 1
        after[earlier].append(later)
        if strength >= strongest[earlier]:
            strongest[earlier] = strength
            urgency[earlier] = min(urgency[earlier], steps[later].chunk.pull)

    def rank(node: int) -> tuple[float, float, str, str, int]:
        chunk = steps[node].chunk
        low = chunk.low
        return urgency[node], low["order"], f"{low['state']}{low['name']}{low['fun']}", chunk.tag, node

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
        faults += _cycles(steps, len(chunks), waiting)
    return ordered


def _edges(steps: list[Step], turns: int) -> Iterator[tuple[int, int, int]]:
    """Each step that must come before another, with the requisite's strength, in the order that they were declared."""
    turn = {steps[node].chunk: node for node in range(turns)}
    preview = {steps[node].chunk: node for node in range(turns, len(steps))}
    for node, (chunk, is_preview) in enumerate(steps):
        for kind, targets in chunk.needs.items():
            if kind == "prerequired":
                continue
            strength = _STRENGTH[kind if chunk.reacts else kind.replace("watch", "require")]
            for target in targets:
                yield (preview if kind == "prereq" else turn)[target], node, strength
                if kind == "prereq" and not is_preview:
                    yield node, turn[target], _STRENGTH["require"]


def _cycles(steps: list[Step], turns: int, waiting: list[int]) -> list[NatronError]:
    """Every step still waiting waits for another such step, so walking back from one must come round."""
    faults: list[NatronError] = []
    walked: set[int] = set()
    before = {later: earlier for earlier, later, _ in reversed([*_edges(steps, turns)]) if waiting[earlier]}
    for node in range(len(steps)):
        path = []
        while waiting[node] and node not in walked:
            walked.add(node)
            path.append(node)
            node = before[node]
        if node in path:
            cycle = [steps[each].chunk for each in path[path.index(node) :]]
            shown = [
                f"{chunk} ({where})" if (where := chunk.position()) else str(chunk)
                for chunk in cycle[:_LONGEST_CYCLE_SHOWN]
            ]
            rest = [f"{len(cycle) - len(shown)} more"] if len(cycle) > len(shown) else []
            message = f"Recursive requisites were found: {' waits for '.join([*shown, *rest, str(cycle[0])])}"
            faults.append(cycle[0].fault(message, hint="Remove one of these requisites, or its _in form", code="cycle"))
    return faults
