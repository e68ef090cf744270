"""Call runners and wheel functions on the master, and wait for its events."""

from __future__ import annotations

from typing import Any, Literal

from natron.builtin.orchestration.trail import begin_step, trail, wait_from
from natron.errors import NatronError
from natron.sdk import Action, ArgumentError, Context, Names, Plan, ReadContext, Report, state
from natron.sdk.fleet import master_fleet, run_nested
from natron.wire.fleet import Fleet


@state("salt.runner", manages=[])
def runner(
    ctx: ReadContext, name: str, arg: Any = None, kwarg: Any = None, saltenv: str | None = None, **kwargs: Any
) -> Plan:
    """Call the runner `name`. Other arguments, with the list `arg` and the mapping `kwarg`, are the runner's."""
    args, kwargs = runner_arguments(arg, kwarg, kwargs)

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
    calls = {label: parallel_call(label, given) for label, given in runners.items()}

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
    args, kwargs = runner_arguments(arg, kwarg, kwargs)

    def call(ctx: Context) -> Report:
        _begin(ctx)
        return Report(f"Wheel function '{name}' executed.", {"return": master_fleet(ctx).wheel(name, *args, **kwargs)})

    return Plan(Action(call, would=Report(f"Wheel function '{name}' would be executed.")))


def _begin(ctx: Context) -> None:
    if ctx.opts.role == "master":
        begin_step(ctx)


def runner_arguments(arg: Any, kwarg: Any, others: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    if not isinstance(arg or [], list) or not isinstance(kwarg or {}, dict):
        raise ArgumentError("'arg' must be a list, and 'kwarg' a mapping")
    return arg or [], {key: value for key, value in others.items() if not key.startswith("__")} | (kwarg or {})


def parallel_call(label: Any, given: Any) -> tuple[str, list[Any], dict[str, Any]]:
    parts = given if isinstance(given, list) else [given or {}]
    if not all(isinstance(part, dict) for part in parts):
        raise ArgumentError(f"The runner '{label}' must have a name and, if it needs them, arg and kwarg")
    options = {key: value for part in parts for key, value in part.items()}
    fun = str(options.pop("name", label))
    return fun, *runner_arguments(options.pop("arg", None), options.pop("kwarg", None), options)


@state("salt.wait_for_event", manages=[])
def wait_for_event(
    ctx: ReadContext,
    name: str,
    id_list: Names,
    event_id: str = "id",
    timeout: float = 300,
    node: Literal["master"] = "master",  # Checked: only a master has events.
) -> Plan:
    """Wait until an event whose tag matches the glob `name` has come for each of `id_list`.

    `event_id` is the key of the event's data that holds the id. Events count from the start of the steps that this
    one requires, or else of the step before it, so a minion that answers quickly is not missed.
    """

    def wait(ctx: Context) -> Report:
        awaited, seen, past = dict.fromkeys(id_list), [], trail(ctx)
        for event in Fleet(ctx.fleet).events([name], after=wait_from(ctx), timeout=timeout):
            sender = _sender(event.data, event_id)
            if sender in awaited and event.id not in past.used and str(event.data.get("jid")) not in past.jids:
                past.used.add(event.id)
                seen.append(sender)
                del awaited[sender]
                if not awaited:
                    return Report("All events seen.", {"minions_seen": seen})
        comment = f"Timeout value reached. No event came for {', '.join(awaited)}."
        return Report(comment, {"minions_seen": seen} if seen else {}, False)

    if not id_list:
        return Plan(settled="There is nothing to wait for")
    return Plan(Action(wait, would=Report(f"Orchestration would wait for event '{name}'")))


def _sender(data: dict[str, Any], key: str) -> str | None:
    """What a minion sends is inside an envelope."""
    found = data.get(key)
    if found is None and isinstance(data.get("data"), dict):
        found = data["data"].get(key)
    return None if found is None else str(found)
