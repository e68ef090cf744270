"""A user's state function, as a plan of one change: a dry run calls it with Salt's test option on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from natron.compat.dryruns import may_read_test_flag
from natron.compat.dunders import STATE_KEYWORDS
from natron.compat.plugins import UserFunction
from natron.engine.execution import Execution
from natron.engine.keywords import SUB_STATES, TAG_KEYS
from natron.errors import CommandError, NatronError, Position
from natron.sdk.context import Context, ReadContext, with_full_context
from natron.sdk.plan import Change, Plan, Report

HOOKS = ("mod_watch", "mod_init", "mod_aggregate", "mod_beacon")
_RESULT_KEYS = ("name", "result", "changes", "comment")


class UserState(UserFunction):
    def __call__(self, ctx: Any, /, *args: Any, **kwargs: Any) -> Plan:
        return with_full_context(self._plan)(ctx, args, kwargs)

    def _plan(self, ctx: Context, args: Sequence[Any], kwargs: dict[str, Any]) -> Plan:
        low = dict(ctx.state.low) if ctx.state else {}
        kwargs |= zip(self.signature.positional, args, strict=False)
        self._initialise(ctx, low)
        if ctx.state and low.get("beacon") and (hook := self._hook("mod_beacon")):
            ctx.state.warn(f"{hook.name} is not called. Use beacon.present.")
        own = _Call(self, _arguments(self, low | kwargs))
        if isinstance(ctx.state, Execution) and (batch := self._aggregated(ctx, ctx.state)):
            own = _Batch(self, _arguments(self, low | kwargs), _arguments(self, batch))
        if not (watcher := self._hook("mod_watch")):
            return Plan(own)
        about: dict[str, Any] = {"sfun": self.name.partition(".")[2]}
        if isinstance(execution := ctx.state, Execution) and execution.why.reason == "watch":
            about["__reqs__"] = {
                kind: [each.low for each in targets] for kind, targets in execution.chunk.needs.items()
            }
            execution.low = low | about
        watched = low | kwargs | about
        return Plan(own, on_watch=_Call(watcher, _arguments(watcher, watched)))

    @property
    def has_mod_watch(self) -> bool:
        return self._hook("mod_watch") is not None

    def _hook(self, name: str) -> UserFunction | None:
        function = getattr(self.module, name, None)
        return function and UserFunction(f"{self.name.partition('.')[0]}.{name}", function, self.module, self.source)

    def _aggregated(self, ctx: Context, execution: Execution) -> dict[str, Any] | None:
        """This state's low data with the work of later ones in it, if `mod_aggregate` takes any on."""
        if execution.chunk.function != self.name or not (hook := self._hook("mod_aggregate")):
            return None
        from natron.data.merge import deep_copy
        from natron.engine.aggregating import companions

        taken_on = ctx.memo.setdefault(("mod_aggregate", execution.run), set())
        if execution.chunk in taken_on or not (later := companions(execution)):
            return None
        lows = [deep_copy(each.low) for each in (execution.chunk, *later)]
        try:
            low = hook.invoke(ctx, lows[0], lows, deep_copy(execution.results))
        except NatronError as error:
            execution.warn(f"{hook.name} failed, so this state runs on its own: {error}")
            return None
        taken_on.update(chunk for chunk, each in zip(later, lows[1:], strict=False) if each.get("__agg__"))
        if not isinstance(low, dict) or low.get("fun") != execution.low["fun"]:
            return None
        low.pop("__agg__", None)
        return None if low == execution.low else low

    def _initialise(self, ctx: Context, low: dict[str, Any]) -> None:
        """`mod_init` runs before each state of its family until it returns True."""
        key = ("mod_init", self.source.path)
        if not ctx.memo.get(key) and (hook := self._hook("mod_init")):
            ctx.memo[key] = hook.invoke(ctx, low)


def _arguments(function: UserFunction, offered: Mapping[str, Any]) -> dict[str, Any]:
    """The engine's own keywords go only to a function that names them, never into its `**kwargs`."""
    accepted, named = function.signature.accepted(offered), function.signature.parameters
    return {key: value for key, value in accepted.items() if key in named or key not in STATE_KEYWORDS}


class _Call(Change):
    def __init__(self, function: UserFunction, arguments: dict[str, Any]) -> None:
        self._function = function
        self._arguments = arguments

    def preview(self, ctx: ReadContext) -> Report:
        # Some published states ignore the flag, and one would delete a Docker volume.
        if self._function.source.folder.package and not may_read_test_flag(self._function.implementation):
            return Report(f"{self._function.name} has no dry run in its extension, so it was not called")
        return with_full_context(self._apply_as_test)(ctx)

    def _apply_as_test(self, ctx: Context) -> Report:
        before, ctx.opts["test"] = ctx.opts.get("test"), True
        try:
            return self.apply(ctx)
        finally:
            ctx.opts["test"] = before

    def apply(self, ctx: Context) -> Report:
        return self._report(ctx, self._arguments)

    def _report(self, ctx: Context, arguments: dict[str, Any]) -> Report:
        with ctx.keeping_retcode():
            result = self._function.invoke(ctx, **arguments)
        if problem := _problem_with(result):
            code = getattr(self._function.implementation, "__code__", None)
            line = code.co_firstlineno if code and code.co_filename == self._function.source.path else None
            raise CommandError(
                f"{self._function.name} returned {problem}",
                hint="Return a dictionary with name, result, changes and comment",
                position=Position(self._function.source.shown_as, line),
            )
        comment = result["comment"]
        extra = {key: value for key, value in result.items() if key not in _RESULT_KEYS and str(key)[:2] != "__"}
        return Report(
            "\n".join(map(str, comment)) if isinstance(comment, list) else str(comment or ""),
            result["changes"],
            None if result["result"] is None else bool(result["result"]),
            # A report's None would count as success in a real run.
            extra | {"result": None} if result["result"] is None else extra,
        )


class _Batch(_Call):
    """Does the work of several states. If that fails, it runs again alone, so that another's fault is never its own."""

    def __init__(self, function: UserFunction, arguments: dict[str, Any], joint: dict[str, Any]) -> None:
        super().__init__(function, arguments)
        self._joint = joint

    def apply(self, ctx: Context) -> Report:
        try:
            first = self._report(ctx, self._joint)
        except NatronError:
            first = Report("", result=False)
        if first.result is not False:
            return first
        second = super().apply(ctx)
        return second._replace(changes={**(first.changes or {}), **(second.changes or {})})


def _problem_with(result: Any) -> str | None:
    if not isinstance(result, Mapping):
        return f"{type(result).__name__}, not a dictionary"
    if missing := [key for key in _RESULT_KEYS[1:] if key not in result]:
        return f"a dictionary without {', '.join(missing)}"
    if not isinstance(result["changes"], Mapping):
        return "changes that are not a dictionary"
    if not isinstance(parts := result.get(SUB_STATES) or [], list | tuple):
        return f"a {SUB_STATES} that is not a list"
    for part in parts:
        if problem := _problem_with({"comment": "", **part} if isinstance(part, Mapping) else part):
            return f"in {SUB_STATES} {problem}"
        if not (isinstance(low := part.get("low"), Mapping) and low.keys() >= {*TAG_KEYS}):
            return f"in {SUB_STATES} a dictionary without a low that has {', '.join(TAG_KEYS)}"
    return None
