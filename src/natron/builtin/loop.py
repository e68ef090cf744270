"""States that wait until a function gives the right answer."""

from __future__ import annotations

import operator
import time
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

from natron.errors import NatronError
from natron.sdk import (
    Action,
    ArgumentError,
    CommandError,
    Context,
    Footprint,
    Irreversible,
    Plan,
    ReadContext,
    Report,
    state,
)
from natron.sdk.arguments import as_list

Arguments = Annotated[list[Any], as_list]
_OPERATORS = ("eq", "ne", "lt", "le", "gt", "ge", "contains", "is_", "is_not")


class _Polling(NamedTuple):
    function: str
    args: list[Any] | None
    kwargs: Mapping[str, Any] | None
    period: float
    timeout: float

    def until(self, ctx: Context, is_met: Callable[[Any], object]) -> tuple[bool, int]:
        """Whether an answer met it in time, and how many calls were made. There is always one."""
        deadline, attempts = time.monotonic() + self.timeout, 0
        while True:
            attempts += 1
            with ctx.keeping_retcode():
                met = bool(is_met(ctx.call(self.function, *self.args or (), **self.kwargs or {})))
            if met or time.monotonic() + self.period > deadline:
                return met, attempts
            time.sleep(self.period)

    def plan(self, ctx: ReadContext, wait: Callable[[Context], Report], would: str) -> Plan:
        if self.period < 0:
            raise ArgumentError("'period' cannot be negative")
        only_reads = ctx.find("modules", self.function).read_only
        return Plan(
            Action(
                wait,
                would=Report(would, result=True),  # It never reports a change.
                footprint=Footprint() if only_reads else None,
                reversal=None if only_reads else Irreversible("what a function did is not known"),
            )
        )


@state("loop.until", manages=[])
def until(
    ctx: ReadContext,
    name: str,
    m_args: Arguments | None = None,
    m_kwargs: Mapping[str, Any] | None = None,
    condition: str | None = None,
    period: float = 1,
    timeout: float = 60,
) -> Plan:
    """Call the function `name` every `period` seconds until `condition` holds, and fail after `timeout` seconds.

    `condition` is a Python expression, in which `m_ret` is the function's answer. A dry run calls nothing.

    Example:
        file.file_exists:
          loop.until:
            - m_args: [/run/shop/ready]
            - condition: m_ret
    """
    if not condition:
        raise ArgumentError("An exit condition must be specified")
    try:
        code = compile(condition.strip(), "condition", "eval")
    except (SyntaxError, ValueError) as error:
        raise ArgumentError(f"The condition is not a Python expression: {error}") from None
    polling = _Polling(name, m_args, m_kwargs, period, timeout)

    def wait(ctx: Context) -> Report:
        names: dict[str, Any] = {
            "__salt__": ctx.functions,
            "__grains__": ctx.grains,
            "__pillar__": ctx.pillar,
            "__opts__": ctx.opts,
        }
        names |= {"m_args": m_args or [], "m_kwargs": m_kwargs or {}}
        if polling.until(ctx, lambda answer: _judged(eval, code, names | {"m_ret": answer}))[0]:
            return Report(f"Condition {condition} was met")
        return Report(f"Timed out while waiting for condition {condition}", result=False)

    return polling.plan(ctx, wait, f"The execution module {name} will be run")


@state("loop.until_no_eval", manages=[])
def until_no_eval(
    ctx: ReadContext,
    name: str,
    expected: Any,
    compare_operator: str = "eq",
    timeout: float = 60,
    period: float = 1,
    init_wait: float = 0,
    args: Arguments | None = None,
    kwargs: Mapping[str, Any] | None = None,
) -> Plan:
    """Wait `init_wait` seconds, then call the function `name` every `period` seconds until it gives `expected`.

    `compare_operator` is `eq`, `ne`, `lt`, `le`, `gt`, `ge` or `contains`, `data.subdict_match` or an execution
    function. It gets the answer and then `expected`. A dry run calls nothing.
    """
    if compare_operator not in _OPERATORS and "." not in compare_operator:
        raise ArgumentError(f'Invalid operator "{compare_operator}" supplied.', hint=f"Use {', '.join(_OPERATORS)}")
    polling = _Polling(name, args, kwargs, period, timeout)

    def wait(ctx: Context) -> Report:
        compare = _comparison(ctx, compare_operator)
        time.sleep(max(init_wait, 0))
        met, attempts = polling.until(ctx, lambda answer: _judged(compare, answer, expected))
        if met:
            return Report(f"Call provided the expected results in {attempts} attempts")
        return Report(f"Call did not produce the expected result after {attempts} attempts", result=False)

    return polling.plan(ctx, wait, f'Would have waited for "{name}" to produce "{expected}".')


def _comparison(ctx: Context, name: str) -> Callable[[Any, Any], object]:
    if name in _OPERATORS:
        return getattr(operator, name)
    if name == "data.subdict_match":
        from natron.compat.shims.data import subdict_match

        return subdict_match
    return ctx.functions[name]


def _judged(judge: Callable[..., object], *values: Any) -> object:
    try:
        return judge(*values)
    except NatronError:
        raise
    except Exception as error:  # It is the user's code.
        raise CommandError(f"Cannot judge the function's answer: {type(error).__name__}: {error}") from None
