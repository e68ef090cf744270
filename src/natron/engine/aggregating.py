"""Which later states a `mod_aggregate` may take on, so that no state runs or reacts otherwise than it would alone."""

from __future__ import annotations

import itertools

from natron.engine.applying import Applier
from natron.engine.chunk import Chunk
from natron.engine.execution import Execution
from natron.engine.keywords import DIRECT, OPTIONS
from natron.engine.slots import has_slot

_CONDITIONAL = (OPTIONS | DIRECT) - {"aggregate", "require"}


def companions(execution: Execution) -> list[Chunk]:
    """The states of the same function that directly follow this one, and are sure to run at their turn."""
    run, own, ctx = execution.run, execution.chunk, execution.ctx
    is_reviewed = type(run.applier) is not Applier  # A saved plan holds each state to its own change.
    if not _asks(execution, own) or ctx.test or is_reviewed or own not in run.chunks or run.controls.may_stop_early():
        return []
    # The first state reports the changes of all, so nothing may react to the changes of any.
    observed = {
        target
        for chunk in run.chunks
        for kind, targets in (*chunk.needs.items(), ("listen", chunk.listens))
        if not kind.startswith(("require", "onfail"))
        for target in targets
    }

    def is_plain(chunk: Chunk) -> bool:
        is_alike = chunk.function == own.function and chunk.low.get("__env__") == own.low.get("__env__")
        is_fixed = _CONDITIONAL.isdisjoint(chunk.low) and not any(map(has_slot, chunk.low.values()))
        is_free = not chunk.listens and chunk.needs.keys() <= {"require"} and chunk not in observed
        return is_alike and is_fixed and is_free and {*chunk.waits_for()} <= {*own.waits_for()}

    later = run.chunks[run.chunks.index(own) + 1 :] if is_plain(own) else ()
    return list(itertools.takewhile(lambda each: is_plain(each) and each.low.get("aggregate", True), later))


def _asks(execution: Execution, chunk: Chunk) -> bool:
    wanted = chunk.low.get("aggregate", execution.ctx.opts.state_aggregate)
    return chunk.low["state"] in wanted if isinstance(wanted, list) else wanted is True
