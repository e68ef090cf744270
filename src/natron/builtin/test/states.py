"""States with a chosen outcome, for trying requisites, and checks on the pillar."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any

from natron.data.lookup import traverse
from natron.sdk import Action, ArgumentError, Footprint, Plan, ReadContext, Report, state
from natron.sdk.arguments import as_list

_ABSENT = object()
_Lines = Annotated[str, lambda value: "\n".join(map(str, as_list(value)))]


def _pretended() -> dict[str, Any]:
    return {"testing": {"old": "Unchanged", "new": "Something pretended to change"}}


def _says(would: Report, done: Report) -> Action:
    return Action(lambda ctx: None, would=would, done=done, footprint=Footprint())


def _plan(ctx: ReadContext, *changes: Action, settled: str = "", ignored: Iterable[str] = ()) -> Plan:
    turn = ctx.state
    for key in ignored:
        if turn:
            turn.unknown_argument(key, ["comment"])
    if not turn or (causes := turn.triggers()) is None:
        return Plan(*changes, settled=settled)
    fired = Report("Watch statement fired.", {"Requisites with changes": causes}, True)
    return Plan(*changes, settled=settled, on_watch=_says(fired, fired))


@state("test.nop", "test.succeed_without_changes", manages=[])
def succeed_without_changes(ctx: ReadContext, name: Any, comment: _Lines = "Success!", **ignored: Any) -> Plan:
    """Succeed and change nothing. Useful as a point for requisites to meet at."""
    return _plan(ctx, settled=comment, ignored=ignored)


@state("test.succeed_with_changes", manages=[])
def succeed_with_changes(ctx: ReadContext, name: Any, comment: _Lines = "Success!", **ignored: Any) -> Plan:
    """Succeed and report a change."""
    would = Report("If we weren't testing, this would be successful with changes", _pretended())
    return _plan(ctx, _says(would, Report(comment, _pretended())), ignored=ignored)


@state("test.fail_without_changes", manages=[])
def fail_without_changes(ctx: ReadContext, name: Any, comment: _Lines = "", **ignored: Any) -> Plan:
    """Fail and change nothing. With `failhard: True` it stops a run on a host that a tree does not support."""
    would = Report(comment or "If we weren't testing, this would be a failure!", result=False)
    return _plan(ctx, _says(would, Report(comment or "Failure!", result=False)), ignored=ignored)


@state("test.fail_with_changes", manages=[])
def fail_with_changes(ctx: ReadContext, name: Any, comment: _Lines = "Failure!", **ignored: Any) -> Plan:
    """Fail and report a change."""
    would = Report("If we weren't testing, this would be failed with changes", _pretended())
    return _plan(ctx, _says(would, Report(comment, _pretended(), False)), ignored=ignored)


@state("test.configurable_test_state", manages=[])
def configurable_test_state(
    ctx: ReadContext,
    name: Any,
    changes: Any = True,
    result: Any = True,
    comment: Any = "",
    warnings: Any = None,
    allow_test_mode_failure: bool = False,
) -> Plan:
    """Give the chosen outcome. `changes` and `result` are True, False or "Random"."""
    reported, succeeds = _pretended() if _chosen("changes", changes) else {}, _chosen("result", result)
    extra = {"warnings": warnings}
    predicted = False if allow_test_mode_failure and not succeeds else None if reported else True
    would = Report(comment or "This is a test", reported, predicted, extra)
    return _plan(ctx, _says(would, Report(comment, reported, succeeds, extra)))


def _chosen(argument: str, value: Any) -> bool:
    if value == "Random":
        import random

        return random.random() < 0.5
    if not isinstance(value, bool):
        raise ArgumentError(f"'{argument}' must be True, False or 'Random', not {value!r}")
    return value


@state("test.show_notification", manages=[])
def show_notification(ctx: ReadContext, name: Any, text: Any, **ignored: Any) -> Plan:
    """Show `text` as the state's comment."""
    return _plan(ctx, settled=str(text), ignored=ignored)


@state("test.check_pillar", manages=[])
def check_pillar(
    ctx: ReadContext,
    name: Any,
    present: Any = None,
    boolean: Any = None,
    integer: Any = None,
    string: Any = None,
    listing: Any = None,
    dictionary: Any = None,
    verbose: bool = False,
) -> Plan:
    """Fail unless these pillar keys exist and have these types. Each argument is a key or a list of keys.

    Example:
        needs-a-port:
          test.check_pillar: [{integer: "app:port"}, {failhard: True}]
    """
    faults, fine = [], []
    wanted = ((present, object), (boolean, bool), (integer, int), (string, str), (listing, list), (dictionary, dict))
    for keys, kind in wanted:
        for key in keys if isinstance(keys, list) else [] if keys is None else [keys]:
            value = traverse(ctx.pillar, key, _ABSENT)
            if value is _ABSENT:
                faults.append(f'Pillar key "{key}" is missing.')
            elif not isinstance(value, kind):
                faults.append(f'Pillar key "{key}" is {type(value).__name__}, not {kind.__name__}.')
            elif verbose:
                fine.append(f'Pillar key "{key}" is fine.')
    report = Report("\n".join([*faults, *fine]), result=not faults)
    return _plan(ctx, _says(report, report))
