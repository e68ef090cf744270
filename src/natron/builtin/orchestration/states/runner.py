"""Call runners and wheel functions on the master."""

from __future__ import annotations

from typing import Any

from natron.builtin.orchestration.trail import begin_step, trail
from natron.errors import NatronError
from natron.sdk import Action, ArgumentError, Context, Plan, ReadContext, Report, state
from natron.sdk.fleet import master_fleet, run_nested


@state("salt.runner", manages=[])
def runner(
    ctx: ReadContext, name: str, arg: Any = None, kwarg: Any = None, saltenv: str | None = None, **kwargs: Any
) -> Plan:
    """Call the runner `name`. Other arguments, with the list `arg` and the mapping `kwarg`, are the runner's."""
    args, kwargs = _arguments(arg, kwarg, kwargs)

    def call(ctx: Context) -> Report:
        takes_saltenv = saltenv and "saltenv" in ctx.catalog.get("runners", name).signature.parameters
        _begin(ctx)
        done = run_nested(ctx, name, args, kwargs | ({"saltenv": saltenv} if takes_saltenv else {}))
        trail(ctx).jids.add(done.jid)
        comment = f"Runner function '{name}' {'failed' if done.failed else 'executed'}."
        return Report(comment, {"return": done.value}, not done.failed, {"__jid__": done.jid})

    return Plan(Action(call, would=Report(f"Runner function '{name}' would be executed.")))


@state("salt.parallel_runners", manages=[])
def parallel_runners(ctx: ReadContext, name: str, runners: Any) -> Plan:
    """Call several runners at once. `runners` maps a label to the `name`, `arg` and `kwarg` of each."""
    if not isinstance(runners, dict) or not runners:
        raise ArgumentError("'runners' must map a label to each runner's name and kwarg")
    calls = {label: _parallel_call(label, given) for label, given in runners.items()}

    def attempt(ctx: Context, fun: str, args: list[Any], kwargs: dict[str, Any]) -> tuple[Any, bool]:
        try:
            return run_nested(ctx, fun, args, kwargs)[:2]
        except NatronError as error:
            return str(error), True

    def call(ctx: Context) -> Report:
        from concurrent.futures import ThreadPoolExecutor

        _begin(ctx)
        with ThreadPoolExecutor(len(calls)) as pool:
            ended = dict(zip(calls, pool.map(lambda each: attempt(ctx, *each), calls.values()), strict=True))
        failed = [str(label) for label, (_, has_failed) in ended.items() if has_failed]
        comment = f"Runner {', '.join(failed)} failed." if failed else "All runner functions executed successfully."
        return Report(comment, {"ret": {label: value for label, (value, _) in ended.items()}}, not failed)

    return Plan(Action(call, would=Report(f"Runners {', '.join(map(str, calls))} would be executed.")))


@state("salt.wheel", manages=[])
def wheel(ctx: ReadContext, name: str, arg: Any = None, kwarg: Any = None, **kwargs: Any) -> Plan:
    """Call the wheel function `name`, such as `key.delete`. Other arguments are the function's."""
    args, kwargs = _arguments(arg, kwarg, kwargs)

    def call(ctx: Context) -> Report:
        _begin(ctx)
        return Report(f"Wheel function '{name}' executed.", {"return": master_fleet(ctx).wheel(name, *args, **kwargs)})

    return Plan(Action(call, would=Report(f"Wheel function '{name}' would be executed.")))


def _begin(ctx: Context) -> None:
    if ctx.opts.role == "master":
        begin_step(ctx)


def _arguments(arg: Any, kwarg: Any, others: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    if not isinstance(arg or [], list) or not isinstance(kwarg or {}, dict):
        raise ArgumentError("'arg' must be a list, and 'kwarg' a mapping")
    return arg or [], {key: value for key, value in others.items() if not key.startswith("__")} | (kwarg or {})


def _parallel_call(label: Any, given: Any) -> tuple[str, list[Any], dict[str, Any]]:
    parts = given if isinstance(given, list) else [given or {}]
    if not all(isinstance(part, dict) for part in parts):
        raise ArgumentError(f"The runner '{label}' must have a name and, if it needs them, arg and kwarg")
    options = {key: value for part in parts for key, value in part.items()}
    fun = str(options.pop("name", label))
    return fun, *_arguments(options.pop("arg", None), options.pop("kwarg", None), options)
