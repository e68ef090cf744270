"""Keep grains in the minion's `grains` file."""

from __future__ import annotations

from typing import Any

from natron.builtin.grains.functions import edited_content, latest, take_up
from natron.grains.edit import ABSENT, Conflict, Edits, as_list, assign, current, shown
from natron.grains.static import grains_file
from natron.sdk import CommandError, Plan, ReadContext, Report, state
from natron.sdk.edits import Access, Rewrite


def _storing(ctx: ReadContext, edits: Edits, would: Report, done: Report) -> Plan:
    for key in edits.keys() & ctx.opts.grains.keys():
        if ctx.state:
            ctx.state.warn(f"The grain '{key}' is also in the config's grains setting, which wins after this run")
    path, content = grains_file(ctx.opts), edited_content(ctx, edits)
    return Plan(
        Rewrite(ctx, path, content, would=would, done=done, parents=Access(), after=lambda ctx: take_up(ctx, edits))
    )


def _list_at(ctx: ReadContext, name: str, delimiter: str) -> list[Any]:
    values = current(latest(ctx), name, delimiter)
    if values is ABSENT or not values:
        return []
    if not isinstance(values, list):
        raise Conflict(f"Grain {name} is not a valid list")
    return values


@state("grains.exists", manages="grain")
def exists(ctx: ReadContext, name: str, delimiter: str = ":") -> Plan:
    """Fail unless a grain is set."""
    if current(latest(ctx), name, delimiter) is ABSENT:
        raise CommandError("Grain does not exist")
    return Plan(settled="Grain exists")


@state("grains.present", manages="grain")
def present(ctx: ReadContext, name: str, value: Any, delimiter: str = ":", force: bool = False) -> Plan:
    """Keep a grain at a value. Replacing a list or mapping, or replacing a value with one, takes `force`.

    Example:
        site:rack:
          grains.present:
            - value: 4
    """
    old = current(latest(ctx), name, delimiter)
    if old == value:
        return Plan(settled="Grain is already set")
    edits = assign(latest(ctx), name, value, force=force, delimiter=delimiter)
    if old is ABSENT:
        would = Report(f"Grain {name} is set to be added", {"new": name})
    else:
        would = Report(f"Grain {name} is set to be changed", {"changed": {name: value}})
    return _storing(ctx, edits, would, Report(f"Set grain {name} to {value}", shown(edits)))


@state("grains.absent", manages="grain")
def absent(ctx: ReadContext, name: str, destructive: bool = False, delimiter: str = ":", force: bool = False) -> Plan:
    """Set a grain to None, or with `destructive` remove it. A list or mapping takes `force`."""
    old = current(latest(ctx), name, delimiter)
    if old is ABSENT:
        return Plan(settled=f"Grain {name} does not exist")
    if old is None and not destructive:
        return Plan(settled="Grain is already set")
    edits = assign(latest(ctx), name, ABSENT if destructive else None, force=force, delimiter=delimiter)
    changes: dict[str, Any] = {"deleted": name} if destructive else {"grain": name, "value": None}
    if destructive:
        would, done = f"Grain {name} is set to be deleted", f"Grain {name} was deleted"
    else:
        would, done = f"Value for grain {name} is set to be deleted (None)", f"Value for grain {name} was set to None"
    return _storing(ctx, edits, Report(would, changes), Report(done, changes))


@state("grains.list_present", manages="grain")
def list_present(ctx: ReadContext, name: str, value: Any, delimiter: str = ":") -> Plan:
    """Keep a value, or each of a list of them, in a list grain, which is made if need be."""
    values = _list_at(ctx, name, delimiter)
    missing = [each for each in as_list(value) if each not in values]
    if not missing:
        return Plan(settled=f"Value {value} is already in grain {name}")
    added = missing if isinstance(value, list) else value
    edits = assign(latest(ctx), name, [*values, *missing], force=True, delimiter=delimiter)
    if values:
        would = Report(f"Value {added} is set to be appended to grain {name}", {"new": values})
    else:
        would = Report(f"Grain {name} is set to be added", {"new": ""})
    return _storing(ctx, edits, would, Report(f"Append value {added} to grain {name}", {"new": shown(edits)}))


@state("grains.list_absent", manages="grain")
def list_absent(ctx: ReadContext, name: str, value: Any, delimiter: str = ":") -> Plan:
    """Keep a value, or each of a list of them, out of a list grain."""
    if not (values := _list_at(ctx, name, delimiter)):
        return Plan(settled=f"Grain {name} does not exist")
    if not (found := [each for each in as_list(value) if each in values]):
        return Plan(settled="\n".join(f"Value {each} is absent from grain {name}" for each in as_list(value)))
    edits = assign(latest(ctx), name, [each for each in values if each not in found], force=True, delimiter=delimiter)
    would = "\n".join(f"Value {each} in grain {name} is set to be deleted" for each in found)
    done = "\n".join(f"Value {each} was deleted from grain {name}" for each in found)
    return _storing(ctx, edits, Report(would, {"deleted": found}), Report(done, {"deleted": found}))


@state("grains.append", manages="grain")
def append(ctx: ReadContext, name: str, value: Any, convert: bool = False, delimiter: str = ":") -> Plan:
    """Keep a value in a list grain that already exists. `convert` first makes a list of any other value."""
    old = current(latest(ctx), name, delimiter)
    if old is ABSENT:
        raise CommandError(f"Grain {name} does not exist")
    if not isinstance(old, list) and not convert:
        raise Conflict(f"Grain {name} is not a valid list")
    values = [] if old is None else as_list(old)
    missing = [each for each in as_list(value) if each not in values]
    if isinstance(old, list) and not missing:
        return Plan(settled=f"Value {value} is already in the list for grain {name}")
    edits = assign(latest(ctx), name, [*values, *missing], force=True, delimiter=delimiter)
    if isinstance(old, list):
        would = f"Value {value} in grain {name} is set to be added"
    else:
        would = f"Grain {name} is set to be converted to list and value {value} will be added"
    changes = {"added": value}
    return _storing(ctx, edits, Report(would, changes), Report(f"Value {value} was added to grain {name}", changes))
