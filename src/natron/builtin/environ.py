"""The environment of the programs that a job starts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.sdk import (
    Action,
    ArgumentError,
    Context,
    Footprint,
    Irreversible,
    Names,
    Plan,
    ReadContext,
    Report,
    Resource,
    function,
    state,
)
from natron.wire.control import UpdateEnviron


def wanted_values(ctx: ReadContext, environ: Any, false_unsets: bool, clear_all: bool) -> dict[str, str | None]:
    """Each variable's new value; None unsets it."""
    if not isinstance(environ, Mapping):
        raise ArgumentError("The variables must be a mapping of names to values")
    cleared = None if false_unsets else ""
    wanted: dict[str, str | None] = dict.fromkeys(ctx.host.shell.env if clear_all else (), cleared)
    for key, value in environ.items():
        if value is not False and (value is True or not isinstance(value, str | int | float)):
            raise ArgumentError(f"The value of {key} must be text or False", hint="Put it in quotes")
        if not str(key) or "=" in str(key) or "\0" in f"{key}{value}":
            raise ArgumentError(f"{key!r} cannot be set as an environment variable")
        wanted[str(key)] = cleared if value is False else str(value)
    return wanted


def assign(ctx: Context, values: Mapping[str, str | None], update_minion: bool) -> None:
    ctx.host.shell.update_env(values)
    if update_minion and ctx.control:
        ctx.control.ask(UpdateEnviron(dict(values)))


@function("environ.setenv")
def setenv(
    ctx: Context,
    environ: Any,
    false_unsets: bool = False,
    clear_all: bool = False,
    update_minion: bool = False,
    permanent: Any = False,  # For Windows.
) -> dict[str, str | None]:
    """Set variables for the rest of the job, or with `update_minion` until the minion stops.

    False empties a variable, or with `false_unsets` removes it. `clear_all` does that to all the others.
    """
    values = wanted_values(ctx, environ, false_unsets, clear_all)
    assign(ctx, values, update_minion)
    return values


@function("environ.setval")
def setval(
    ctx: Context,
    key: str,
    val: Any,
    false_unsets: bool = False,
    permanent: Any = False,  # For Windows.
) -> str | None:
    """Set one variable for the rest of the job."""
    return setenv(ctx, {key: val}, false_unsets)[key]


@function("environ.get", read_only=True)
def get(ctx: Context, key: str, default: Any = "") -> Any:
    """One variable's value."""
    return ctx.host.shell.env.get(key, default)


@function("environ.has_value", read_only=True)
def has_value(ctx: Context, key: str, value: str | None = None) -> bool:
    """Whether a variable is set, and to `value` if that is given."""
    return key in ctx.host.shell.env and value in (None, ctx.host.shell.env[key])


@function("environ.item", read_only=True)
def item(ctx: Context, keys: Names, default: Any = "") -> dict[str, Any]:
    """The values of some variables."""
    return {key: get(ctx, key, default) for key in keys}


@function("environ.items", read_only=True)
def items(ctx: Context) -> dict[str, str]:
    """Every variable."""
    return dict(ctx.host.shell.env)


@state("environ.setenv", manages=Resource("variable", drift="never"))
def present(
    ctx: ReadContext,
    name: str,
    value: Any,
    false_unsets: bool = False,
    clear_all: bool = False,
    update_minion: bool = False,
    permanent: Any = False,  # For Windows.
) -> Plan:
    """Set the variable `name`, or each of a mapping, for the rest of the run. See the function `environ.setenv`."""
    wanted = wanted_values(ctx, value if isinstance(value, Mapping) else {name: value}, false_unsets, clear_all)
    env = ctx.host.shell.env
    changes = {key: new for key, new in wanted.items() if env.get(key, "" if new == "" else None) != new}
    if not changes:
        return Plan(settled="Environ values are already set with the correct values")
    reported = {key: new for key, new in wanted.items() if new is not None or key in changes}  # Salt lists them all.
    return Plan(
        Action(
            lambda ctx: assign(ctx, changes, update_minion),
            # The host itself is not changed, so a dry run counts this as a success, as Salt's does.
            would=Report("Environ values will be changed", changes, result=True),
            done=Report("Environ values were set", reported),
            footprint=Footprint(),
            reversal=Irreversible("the minion keeps the variables until it restarts") if update_minion else None,
        )
    )
