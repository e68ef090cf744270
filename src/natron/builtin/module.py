"""States that call execution functions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from natron.errors import NatronError
from natron.sdk import ArgumentError, Change, Context, Irreversible, Plan, ReadContext, Report, state

_RENAMED = {f"m_{key}": key for key in ("name", "names", "fun", "state", "saltenv")}
"""Arguments that the older style spells with `m_`, because the engine has its own use for them."""


@state("module.run", manages=[])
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
    if calls and ctx.state:
        for key in arguments.keys() - calls.keys():
            ctx.state.unknown_argument(str(key), ["returner"])
    change = _Calls(name, calls, returner, runas) if calls else _NamedCall(name, arguments, returner, runas)
    return Plan(change, on_watch=change)


@state("module.wait", "module.watch", manages=[])
def wait(ctx: ReadContext, name: str, returner: str | None = None, runas: Any = None, **arguments: Any) -> Plan:
    """As `module.run`, but only when a state that it watches or listens to has changed."""
    return Plan(on_watch=run(ctx, name, returner, runas, **arguments).on_watch)


class _Call(Change):
    def __init__(self, name: str, arguments: dict[str, Any], returner: str | None, runas: Any) -> None:
        self._name = name
        self._arguments = arguments
        self._returner = returner
        self._runas = runas

    def reversal(self) -> Irreversible:
        return Irreversible("what a function did is not known")

    def _call(self, ctx: Context, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
        shell = ctx.host.shell
        outer, shell.user = shell.user, self._runas or shell.user
        try:
            value = ctx.call(name, *args, **kwargs)
        finally:
            shell.user = outer
        if self._returner:
            record = {"id": ctx.opts.id, "ret": value, "return": value, "fun": name, "jid": ctx.job.jid}
            ctx.catalog.get("returners", f"{self._returner}.returner")(ctx, ctx.secrets.redact(record))
        return value


class _Calls(_Call):
    """The newer style: each argument is a function with its list of arguments. `a.b:label` repeats a function."""

    def preview(self, ctx: ReadContext) -> Report:
        return _unavailable(ctx, self._arguments) or Report(f"Function {', '.join(self._arguments)} to be executed.")

    def apply(self, ctx: Context) -> Report:
        if refusal := _unavailable(ctx, self._arguments):
            return refusal
        changes, comments, failures = {}, [], []
        for label, given in self._arguments.items():
            items = given if isinstance(given, list) else [] if given is None else [given]
            args = [item for item in items if not isinstance(item, dict)]
            kwargs = {key: value for item in items if isinstance(item, dict) for key, value in item.items()}
            try:
                value = self._call(ctx, label.partition(":")[0], args, kwargs)
            except NatronError as error:
                failures.append(f"'{label}' failed: {error}")
                continue
            if _succeeded(value):
                changes[label] = value
                comments.append(f"{label}: {value.get('comment', 'Success') if isinstance(value, dict) else value}")
            else:
                failures.append(f"'{label}': {value}")
        return Report(", ".join([*failures, *comments]), changes, not failures)


class _NamedCall(_Call):
    """The older style: `name` is the function, and the state's other arguments are its own."""

    def preview(self, ctx: ReadContext) -> Report:
        if refusal := _unavailable(ctx, [self._name]):
            return refusal
        self._bind(ctx)
        return Report(f"Module function {self._name} is set to execute")

    def apply(self, ctx: Context) -> Report:
        if refusal := _unavailable(ctx, [self._name]):
            return refusal
        value = self._call(ctx, self._name, *self._bind(ctx))
        return Report(f"Module function {self._name} executed", {"ret": value}, _succeeded(value))

    def _bind(self, ctx: ReadContext) -> tuple[list[Any], dict[str, Any]]:
        signature = ctx.find("modules", self._name).signature
        kwargs = {_RENAMED.get(key, key): value for key, value in self._arguments.items()}
        args, more = (None if key in signature.parameters else kwargs.pop(key, None) for key in ("args", "kwargs"))
        if not isinstance(args or [], list) or not isinstance(more or {}, dict):
            raise ArgumentError("'args' must be a list, and 'kwargs' a dictionary")
        kwargs |= more or {}
        for key in signature.unknown(kwargs):
            del kwargs[key]
            if ctx.state:
                ctx.state.unknown_argument(key, signature.parameters)
        leading = [kwargs.pop(key) for key in signature.positional if key in kwargs] if args else []
        return [*leading, *(args or ())], kwargs


def _unavailable(ctx: ReadContext, labels: Iterable[str]) -> Report | None:
    for label in labels:
        try:
            ctx.find("modules", label.partition(":")[0])
        except NatronError as error:
            return Report(f"Unavailable function: {label}. {error}", result=False)
    return None


def _succeeded(value: Any) -> bool:
    """False, a non-zero `retcode`, or a false `result` at any depth of dictionaries is a failure."""
    if not isinstance(value, dict):
        return value is not False
    if value.get("result") is False or value.get("retcode"):
        return False
    return all(_succeeded(inner) for inner in value.values() if isinstance(inner, dict))
