"""States that run commands, scripts and Python functions."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Annotated, Any

from natron.builtin.cmd.functions.command import OPTIONS, TIMED_OUT, Finished, split_words
from natron.builtin.cmd.functions.script import NoScript
from natron.sdk import Action, ArgumentError, Change, Context, Irreversible, Plan, ReadContext, Report, state
from natron.sdk.context import with_full_context

_WITHOUT_EFFECT = ("use_vt", "password", "log_callback")
_FURTHER = (*OPTIONS.parameters, *_WITHOUT_EFFECT, "stateful", "ignore_timeout", "args")
_UNKNOWN = Irreversible("what a command did is not known")
_Runner = Callable[[Context, str], Finished]


class _Command(Change):
    """What a command changes is known only from its report. `stateful` lets the command make that report itself."""

    def __init__(self, name: str, run: _Runner, stateful: Any, would: Report, ignore_timeout: bool, quote: str) -> None:
        self._quote = quote
        self._name = name
        self._run = run
        self._stateful = stateful
        self._would = would
        self._ignore_timeout = ignore_timeout

    def reversal(self) -> Irreversible:
        return _UNKNOWN

    def preview(self, ctx: ReadContext) -> Report:
        if not self._stateful:
            return self._would
        parts = self._stateful if isinstance(self._stateful, list) else [self._stateful]
        probe = next((part["test_name"] for part in parts if isinstance(part, dict) and "test_name" in part), None)
        if probe is None:
            return Report(self._would.comment)
        report = with_full_context(self._report)(ctx, str(probe))  # The user vouches that it changes nothing.
        return report._replace(result=None) if report.result and report.changes else report

    def apply(self, ctx: Context) -> Report:
        return self._report(ctx, self._name)

    def _report(self, ctx: Context, command: str) -> Report:
        try:
            done = self._run(ctx, command)
        except NoScript as error:
            return Report(str(error), {"pid": 0, "retcode": 1, "stdout": "", "stderr": "", "cache_error": True}, False)
        timed_out = done["retcode"] == 1 and f" : {TIMED_OUT} " in done["stdout"]
        if timed_out and self._ignore_timeout:
            done["retcode"] = 0
        report = Report(f"Command {self._quote}{command}{self._quote} run", done, not done["retcode"])
        return _as_stated(report, done) if self._stateful and not timed_out else report


def _as_stated(report: Report, done: Finished) -> Report:
    """Read the outcome from the output: all of it as a JSON object, or its last line as `key=value` words."""
    import json

    output = done["stdout"]
    if not output:
        return report if report.result is False else report._replace(changes={})
    try:
        stated, remaining = json.loads(output), ""
    except ValueError:
        remaining, _, last = output.rpartition("\n")
        try:
            words = split_words(last)
        except ArgumentError:
            words = [""]
        stated = dict(word.split("=", 1) for word in words) if all("=" in word for word in words) else None
    if not isinstance(stated, dict):
        comment = "Failed parsing script output! Stdout must be a JSON object or end with a line of name=value pairs."
        return Report(comment, done, False)
    comment, changed = str(stated.pop("comment", "")), str(stated.get("changed", "no")).lower()
    if changed not in ("yes", "true", "1", "no", "false", "0"):
        return Report(f"The script's 'changed' must be yes or no, not '{changed}'", done, False)
    if changed in ("yes", "true", "1"):
        return Report(comment, stated | done | {"stdout": remaining}, report.result)
    return Report(comment, done if report.result is False else {}, report.result)


def _command(ctx: ReadContext, name: str, stateful: Any, options: dict[str, Any]) -> Change:
    _check_options(ctx, options)
    extra = options.pop("args", None)
    suffix = f" {extra}" if isinstance(extra, str) else ""

    def run(ctx: Context, command: str) -> Finished:
        function = "cmd.run_chroot" if options.get("root") else "cmd.run_all"
        return ctx.call(function, cmd=command + suffix, **{"python_shell": True, **options})

    would = Report(f'Command "{name}" would have been executed', {"cmd": name})
    return _Command(name, run, stateful, would, bool(options.get("ignore_timeout")), quote='"')


def _check_options(ctx: ReadContext, options: dict[str, Any]) -> None:
    if ctx.state:
        for key in options.keys() - {*_FURTHER, "user"}:
            ctx.state.unknown_argument(key, _FURTHER)
        if options.get("user") and not options.get("runas"):
            ctx.state.warn("'user' has no effect on a command, in Salt either. Use 'runas'.")


@state("cmd.run", manages=[])
def run(
    ctx: ReadContext,
    name: str,
    *,
    stateful: Any = False,
    runas: Any = None,
    umask: Any = None,
    **options: Annotated[Any, _FURTHER],
) -> Plan:
    """Run a shell command each time. Guard it with `creates`, `unless`, `onlyif` or `onchanges`.

    Options are those of the function `cmd.run`, and `ignore_timeout`. With `stateful`, the command says what it
    changed by printing `changed=yes comment='...'` or a JSON object; `stateful: [{test_name: COMMAND}]` gives a dry run
    a command to ask.

    Example:
        make install:
          cmd.run: [{cwd: /usr/src/app}, {creates: /usr/local/bin/app}]
    """
    command = _command(ctx, name, stateful, options | {"runas": runas, "umask": umask})
    return Plan(command, on_watch=command)


@state("cmd.wait", "cmd.watch", manages=[])
def wait(
    ctx: ReadContext,
    name: str,
    *,
    stateful: Any = False,
    runas: Any = None,
    umask: Any = None,
    **options: Annotated[Any, _FURTHER],
) -> Plan:
    """As `cmd.run`, but only when a state that it watches or listens to has changed."""
    return Plan(on_watch=run(ctx, name, stateful=stateful, runas=runas, umask=umask, **options).on_watch)


@state("cmd.script", manages=[])
def script(
    ctx: ReadContext,
    name: str,
    source: str | None = None,
    *,
    args: Any = None,
    stateful: Any = False,
    defaults: Any = None,
    context: Any = None,
    runas: Any = None,
    umask: Any = None,
    **options: Annotated[Any, _FURTHER],
) -> Plan:
    """Fetch a script and run it. Without `source`, `name` is the script's URL; words after the first are arguments.

    With `template`, the variables are `defaults`, then `context`. Other options are those of `cmd.run`.
    """
    if not isinstance(defaults or {}, dict) or not isinstance(context or {}, dict):
        raise ArgumentError("'context' and 'defaults' must be dictionaries")
    if not options.get("template"):
        _check_options(ctx, {key: value for key, value in options.items() if key != "source_hash"} | {"runas": runas})
    options |= {"runas": runas, "umask": umask, "context": {**(defaults or {}), **(context or {})}}

    def run_script(ctx: Context, command: str) -> Finished:
        first, rest = [*re.split(r"\s+", command.strip(), maxsplit=1), None][:2]
        given = rest if args is None or command != name else args
        return ctx.call("cmd.script", source or first, given, **options)

    would = Report(f"Command '{name}' would have been executed")
    command = _Command(name, run_script, stateful, would, bool(options.get("ignore_timeout")), quote="'")
    return Plan(command, on_watch=command)


@state("cmd.wait_script", manages=[])
def wait_script(
    ctx: ReadContext, name: str, *, runas: Any = None, umask: Any = None, **options: Annotated[Any, _FURTHER]
) -> Plan:
    """As `cmd.script`, but only when a state that it watches or listens to has changed."""
    return Plan(on_watch=script(ctx, name, runas=runas, umask=umask, **options).on_watch)


@state("cmd.call", manages=[])
def call(ctx: ReadContext, name: str, func: Any, args: Any = (), kws: Any = None, **ignored: Any) -> Plan:
    """Call a Python function, from an SLS written in Python. It returns a state's result, or any true value."""
    if not callable(func):
        raise ArgumentError("'func' must be a Python function")
    _check_options(ctx, ignored)

    def do(ctx: Context) -> Report:
        value = func(*args, **(kws or {}))
        if isinstance(value, dict):
            return Report(value.get("comment", ""), value.get("changes"), value.get("result", False) is not False)
        return Report(value if isinstance(value, str) else "", {"retval": value}, value is None or bool(value))

    action = Action(do, would=Report(f"Function '{name}' would have been called"), reversal=_UNKNOWN)
    return Plan(action, on_watch=action)


@state("cmd.wait_call", manages=[])
def wait_call(ctx: ReadContext, name: str, func: Any, args: Any = (), kws: Any = None, **ignored: Any) -> Plan:
    """As `cmd.call`, but only when a state that it watches or listens to has changed."""
    return Plan(on_watch=call(ctx, name, func, args, kws, **ignored).on_watch)
