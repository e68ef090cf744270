"""`onlyif`, `unless`, `creates` and `check_cmd`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from natron.data.lookup import traverse
from natron.engine.chunk import Low
from natron.engine.keywords import GUARD_SETTINGS
from natron.engine.slots import fill_slots
from natron.errors import ArgumentError, Missing

if TYPE_CHECKING:
    from natron.sdk.context import Context


def reason_to_skip(ctx: Context, low: Low) -> str | None:
    """The comment for a state that its guards hold back; None if it should run."""
    notes = []
    if onlyif := _conditions(low.get("onlyif")):
        if not all(_holds(ctx, low, condition) for condition in onlyif):
            return "onlyif condition is false"
        notes.append("onlyif condition is true")
    if unless := _conditions(low.get("unless")):
        if all(_holds(ctx, low, condition) for condition in unless):
            return "\n".join([*notes, "unless condition is true"])
        notes.append("unless condition is false")
    paths = _listed(fill_slots(ctx, low.get("creates")))
    folder = str(low.get("cwd") or "") if low["state"] == "cmd" else ""
    if paths and all(ctx.files.inspect(os.path.abspath(os.path.join(folder, str(path)))) for path in paths):
        exists = "All files in creates exist" if isinstance(low["creates"], list) else f"{paths[0]} exists"
        return "\n".join([*notes, exists])
    return None


def passes_check(ctx: Context, low: Low) -> bool:
    return all(_holds(ctx, low, command) for command in _listed(low["check_cmd"]))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None or value == "" else [value]


def _conditions(value: Any) -> list[Any]:
    """An empty mapping is what a template leaves where a condition is not set."""
    return [condition for condition in _listed(value) if condition != {}]


def _holds(ctx: Context, low: Low, condition: Any) -> bool:
    condition = fill_slots(ctx, condition)
    if isinstance(condition, dict):
        return _call_holds(ctx, dict(condition))
    if not isinstance(condition, str):
        return bool(condition)
    # A user's login shell, such as nologin, is no way to run commands.
    left_out = [*_listed(low.get("cmd_opts_exclude")), *(["shell"] if low["state"] == "user" else [])]
    settings = {name: low[name] for name in GUARD_SETTINGS if low.get(name) is not None and name not in left_out}
    try:
        return bool(ctx.call("cmd.retcode", condition, python_shell=True, ignore_retcode=True, **settings) == 0)
    except Missing as absent:
        # The folder or the user may be the very thing that the state goes on to make.
        if ctx.state and not ctx.test:
            ctx.state.warn(f"A condition could not be run and counts as false: {absent.message}")
        return False


def _call_holds(ctx: Context, call: dict[str, Any]) -> bool:
    if "fun" not in call:
        hint = "Write {fun: module.function, args: [...]}, or quote a command that contains ': '"
        raise ArgumentError("A condition that is a dictionary needs 'fun'", hint=hint)
    function, args, path = call.pop("fun"), _listed(call.pop("args", None)), call.pop("get_return", None)
    with ctx.keeping_retcode():
        ctx.retcode = 0
        value = ctx.call(str(function), *args, **call)
        return not ctx.retcode and bool(traverse(value, path) if path else value)
