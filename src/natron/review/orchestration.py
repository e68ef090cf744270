"""Checks the steps of an orchestration: what `salt.state`, `salt.function` and their kin would start."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from natron.builtin.orchestration.states.master import parallel_call, runner_arguments
from natron.data.arguments import split_keywords
from natron.engine.chunk import Chunk
from natron.engine.keywords import INTERNAL, OPTIONS
from natron.errors import ArgumentError
from natron.review.calls import Fault, call_faults, sls_faults, target_faults, top_faults
from natron.review.findings import Level
from natron.review.guard import GuardedContext
from natron.review.kinds import reads_data
from natron.review.review import Review, is_known

Placed = Iterator[tuple[str, Fault]]
"""Each fault after the argument that it is about."""
_STEPS_OWN = INTERNAL | OPTIONS | {"name", "arg", "kwarg"}


def check_step(review: Review, chunk: Chunk) -> None:
    if chunk.low["state"] != "salt" or review.ctx.custom.find("states", chunk.function):
        return
    for key, fault in _faults(review.ctx, chunk.low):
        is_sure = fault.is_spelt_out(text := review.text_of(chunk))
        level: Level = "note" if reads_data(text) and not is_sure else "error"
        is_doubtful = level == "error" and not is_sure
        review.flag(fault.rule, chunk, fault.message, key, hint=fault.hint, level=level, by_value=is_doubtful)


def _faults(ctx: GuardedContext, low: dict[str, Any]) -> Placed:
    step = low["fun"]
    if step in ("state", "function"):
        if "tgt" in low:
            tgt_type = low.get("expr_form") or low.get("tgt_type")
            yield from (("tgt", each) for each in target_faults(ctx, low["tgt"], tgt_type))
        if low.get("ssh") is True:
            yield "ssh", Fault("invalid-argument", "An orchestration step cannot use ssh", word="ssh")
    try:
        if step == "state":
            yield from _state_faults(ctx, low)
        elif is_known(low.get("arg")) or isinstance(low.get("arg"), list):
            for kind, fun, args, kwargs in _calls(low):
                yield from (("name", each) for each in call_faults(ctx, kind, fun, args, kwargs))
    except ArgumentError as error:
        if is_known([low.get("kwarg"), low.get("runners")]):
            yield "name", Fault("invalid-argument", f"salt.{step}: {error.message}")


def _state_faults(ctx: GuardedContext, low: dict[str, Any]) -> Placed:
    if low.get("highstate"):
        return
    if low.get("top"):
        yield from (("top", each) for each in top_faults(ctx, str(low["top"]), low.get("saltenv")))
    elif low.get("sls"):
        yield from (("sls", each) for each in sls_faults(ctx, low["sls"], low.get("saltenv")))
    else:
        is_absent = low.keys().isdisjoint(("highstate", "top", "sls"))
        message = "salt.state needs one of 'sls', 'top' and 'highstate'"
        yield "sls", Fault("invalid-argument", message, word="salt" if is_absent else "")


def _calls(low: dict[str, Any]) -> Iterator[tuple[str, str, list[Any], dict[str, Any]]]:
    step, name, arg = low["fun"], str(low["name"]), low.get("arg")
    if step == "function":
        args, kwargs = runner_arguments(arg.split() if isinstance(arg, str) else arg, low.get("kwarg"), {})
        args, keywords = split_keywords(args)
        yield "modules", name, args, keywords | kwargs
    elif step in ("runner", "wheel"):
        others = {str(key): value for key, value in low.items() if key not in _STEPS_OWN}
        args, kwargs = runner_arguments(arg, low.get("kwarg"), others)
        if name.startswith("state.orch") and low.get("saltenv"):
            kwargs.setdefault("saltenv", low["saltenv"])
        yield "runners" if step == "runner" else "wheel", name, args, kwargs
    elif step == "parallel_runners" and "runners" in low:
        if not isinstance(low["runners"], dict) or not low["runners"]:
            raise ArgumentError("'runners' must map a label to each runner's name and kwarg")
        yield from (("runners", *parallel_call(label, given)) for label, given in low["runners"].items())
