"""States that call execution functions."""

from __future__ import annotations

from typing import Any

from natron.errors import NatronError
from natron.sdk import Action, ArgumentError, Change, Context, Plan, ReadContext, Report, state

_RENAMED = ("name", "names", "fun", "state", "saltenv")
"""Arguments that the older style spells with `m_`, because the engine has its own use for them."""


@state("module.run")
def run(ctx: ReadContext, name: str, returner: str | None = None, runas: Any = None, **arguments: Any) -> Plan:
    """Call execution functions each time, in either of Salt's styles.

    Example:
        newer-style:
          module.run:
            - file.touch: [/run/ready]
            - test.echo: [{text: hello}]
        older-style:
          module.run: [{name: file.touch}, {m_name: /run/ready}]
    """
    calls = {key: value for key, value in arguments.items() if "." in key}
    change = _Calls(calls, returner, runas) if calls else _named_call(name, arguments, returner, runas)
    return Plan(change, on_watch=change)


@state("module.wait", "module.watch")
def wait(ctx: ReadContext, name: str, returner: str | None = None, runas: Any = None, **arguments: Any) -> Plan:
    """As `module.run`, but only when a state that it watches or listens to has changed."""
    return Plan(on_watch=run(ctx, name, returner, runas, **arguments).on_watch)


class _Calls(Change):
    """The newer style: each argument is a function with its list of arguments. `a.b:label` repeats a function."""

    def __init__(self, calls: dict[str, Any], returner: str | None, runas: Any) -> None:
        self._calls = calls
        self._returner = returner
        self._runas = runas

    def preview(self, ctx: ReadContext) -> Report:
        return _unavailable(ctx, self._calls) or Report(f"Function {', '.join(self._calls)} to be executed.")

    def apply(self, ctx: Context) -> Report:
        if refusal := _unavailable(ctx, self._calls):
            return refusal
        changes, comments, failures = {}, [], []
        for label, given in self._calls.items():
            items = given if isinstance(given, list) else [] if given is None else [given]
            args = [item for item in items if not isinstance(item, dict)]
            kwargs = {key: value for item in items if isinstance(item, dict) for key, value in item.items()}
            try:
                value = _call(ctx, label.partition(":")[0], args, kwargs, self._returner, self._runas)
            except NatronError as error:
                failures.append(f"'{label}' failed: {error}")
                continue
            if _succeeded(value):
                changes[label] = value
                comments.append(f"{label}: {value.get('comment', 'Success') if isinstance(value, dict) else value}")
            else:
                failures.append(f"'{label}': {value}")
        return Report(", ".join([*failures, *comments]), changes, not failures)


def _named_call(name: str, arguments: dict[str, Any], returner: str | None, runas: Any) -> Change:
    """The older style: `name` is the function, and the state's other arguments are its own."""
    given = {key[2:] if key[:2] == "m_" and key[2:] in _RENAMED else key: value for key, value in arguments.items()}

    def do(ctx: Context) -> Report:
        if refusal := _unavailable(ctx, [name]):
            return refusal
        signature = ctx.catalog.get("modules", name).signature
        kwargs = dict(given)
        args, more = ([] if key in signature.parameters else kwargs.pop(key, None) for key in ("args", "kwargs"))
        if not isinstance(args or [], list) or not isinstance(more or {}, dict):
            raise ArgumentError("'args' must be a list, and 'kwargs' a dictionary")
        kwargs |= more or {}
        if runas and "runas" in signature.parameters:
            kwargs["runas"] = runas
        for key in signature.unknown(kwargs):
            del kwargs[key]
            if ctx.state:
                ctx.state.warn(f"{name} has no argument '{key}', so it is ignored.")
        leading = [kwargs.pop(key) for key in signature.positional if key in kwargs] if args else []
        value = _call(ctx, name, [*leading, *(args or ())], kwargs, returner, runas)
        return Report(f"Module function {name} executed", {} if value is None else {"ret": value}, _succeeded(value))

    return _Checked(name, Action(do, would=Report(f"Module function {name} is set to execute")))


class _Checked(Change):
    """A call whose dry run fails, as the real one would, when there is no such function."""

    def __init__(self, name: str, action: Action) -> None:
        self._name = name
        self._action = action

    def preview(self, ctx: ReadContext) -> Report:
        return _unavailable(ctx, [self._name]) or self._action.preview(ctx)

    def apply(self, ctx: Context) -> Report:
        return self._action.apply(ctx)


def _unavailable(ctx: ReadContext, labels: Any) -> Report | None:
    for label in labels if isinstance(ctx, Context) else ():
        try:
            ctx.catalog.get("modules", label.partition(":")[0])  # type: ignore[attr-defined]
        except NatronError as error:
            return Report(f"Unavailable function: {label}. {error}", result=False)
    return None


def _call(ctx: Context, name: str, args: list[Any], kwargs: dict[str, Any], returner: str | None, runas: Any) -> Any:
    shell = ctx.host.shell
    outer, shell.user = shell.user, runas or shell.user
    try:
        value = ctx.call(name, *args, **kwargs)
    finally:
        shell.user = outer
    if returner:
        record = {"id": ctx.opts["id"], "ret": value, "return": value, "fun": name, "jid": ctx.job.jid}
        ctx.catalog.get("returners", f"{returner}.returner")(ctx, ctx.secrets.redact(record))
    return value


def _succeeded(value: Any) -> bool:
    """False, a non-zero `retcode`, or a false `result` at any depth of dictionaries is a failure."""
    if not isinstance(value, dict):
        return value is not False
    if value.get("result") is False or value.get("retcode"):
        return False
    return all(_succeeded(inner) for inner in value.values() if isinstance(inner, dict))
