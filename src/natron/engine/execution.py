"""The execution of one state: slots, guards, plan, changes, watch, check and retry."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.engine.applying import describe
from natron.engine.chunk import Chunk, Low
from natron.engine.keywords import GUARD_SETTINGS, GUARDS, INTERNAL, OPTIONS
from natron.engine.requisites import Result, Why, is_change
from natron.engine.slots import fill_slots, has_slot
from natron.engine.staging import staged_modules
from natron.errors import ArgumentError, Missing, UnknownFunctionError
from natron.host.editlock import one_edit
from natron.sdk.arguments import as_bool, as_float, as_int, as_mode
from natron.sdk.plan import Footprint, Plan
from natron.sdk.registry import Plugin

if TYPE_CHECKING:
    from natron.engine.run import Run
    from natron.sdk.context import Context

_NOT_ARGUMENTS = INTERNAL | OPTIONS
_CONDITIONS = GUARDS | {"check_cmd"}
_COARSEST_TIMESTAMP = 2
_SURROUNDINGS = frozenset({"runas", "umask", "test"})


def plain_result(result: bool | None, comment: str) -> Result:
    return {"changes": {}, "result": result, "comment": comment}


class Retry(NamedTuple):
    attempts: int = 2
    interval: float = 30
    splay: float = 0
    until: bool = True

    @classmethod
    def parse(cls, given: Any, warn: Callable[[str], None]) -> Retry:
        """As in Salt, a part that makes no sense takes its default."""
        readers = {"attempts": as_int, "interval": as_float, "splay": as_float, "until": as_bool}
        settings: dict[str, Any] = {}
        for part in given if isinstance(given, list) else [] if given is True else [given]:
            for key, value in part.items() if isinstance(part, dict) else [(part, None)]:
                try:
                    settings[key] = readers[key](value)
                except (KeyError, TypeError, ValueError):
                    warn(f"'{key}' in retry is ignored. It takes attempts, interval, splay and until.")
        return cls(**settings)


class Execution:
    """One state as it runs. It is what changes see as `ctx.state`."""

    __slots__ = ("chunk", "ctx", "low", "run", "warnings", "why")

    def __init__(self, run: Run, ctx: Context, chunk: Chunk, why: Why) -> None:
        self.run = run
        self.ctx = ctx
        self.chunk = chunk
        self.why = why
        self.low = chunk.low
        self.warnings = [*chunk.warnings, *chunk.unmatched]

    @property
    def chunks(self) -> Sequence[Low]:
        return self.run.lows

    @property
    def results(self) -> dict[str, Result]:
        return self.run.results

    def required(self) -> Sequence[Low]:
        return [chunk.low for chunk in dict.fromkeys(self.chunk.waits_for())]

    def triggers(self) -> list[str] | None:
        if self.why.reason == "watch":
            return [str(cause) for cause in self.chunk.needs.get("watch", ()) if cause in self.why.causes]
        return [] if self.why.reason == "listen" else None

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def result(self) -> Result:
        """The state's result. No error gets past here."""
        ctx, low = self.ctx, self.low
        outer = ctx.state, ctx.saltenv
        ctx.state, ctx.saltenv = self, str(low.get("saltenv") or low.get("__env__") or ctx.saltenv)
        try:
            retry = low.get("retry")
            result = self._retried(Retry.parse(retry, self.warn)) if retry else self._attempt()
        finally:
            ctx.state, ctx.saltenv = outer
        if self.warnings:
            result["warnings"] = [*self.warnings, *result.get("warnings", ())]
        return {"name": self.low["name"], **result}

    def _retried(self, retry: Retry) -> Result:
        import random

        result = self._attempt()
        if self.ctx.test:
            result["comment"] += (
                f"\nThe state would be tried up to {retry.attempts} times, {retry.interval} seconds apart, "
                f"until its result is {retry.until}"
            )
            return result
        history = []
        for attempt in range(1, retry.attempts):
            if result["result"] == retry.until or not self.why.ran:
                break
            history.append(
                f'Attempt {attempt}: Returned a result of "{result["result"]}", '
                f'with the following comment: "{result["comment"]}"'
            )
            time.sleep(max(retry.interval + random.uniform(0, retry.splay), 0))
            result = self._attempt()
        return result | {"comment": "\n".join([*history, result["comment"]])}

    def _attempt(self) -> Result:
        try:
            plugin = self._plugin()
            if self.run.mock:
                return plain_result(True, "Not called, mocked")
            if _SURROUNDINGS.isdisjoint(self.low):
                return self._guarded(plugin)
            with self._surroundings(plugin):
                return self._guarded(plugin)
        except Missing as error:
            return plain_result(None if self.ctx.test else False, str(error))
        except Exception as error:
            return plain_result(False, describe(error))

    def _plugin(self) -> Plugin:
        function = f"{self.low['state']}.{self.low['fun']}"
        try:
            plugin = self.ctx.catalog.get("states", function)
        except UnknownFunctionError as error:
            message = f"State '{function}' was not found in SLS '{self.low.get('__sls__')}'\nReason: {error.message}"
            raise UnknownFunctionError(message, hint=error.hint, position=self.chunk.position()) from None
        self.run.controls.check_family(self.low["state"])
        return plugin

    @contextlib.contextmanager
    def _surroundings(self, plugin: Plugin) -> Iterator[None]:
        """Obey `runas`, `umask` and `test`, unless the state function does so itself."""
        own = {key: self.low.get(key) for key in _SURROUNDINGS if key not in plugin.signature.parameters}
        shell = self.ctx.host.shell
        with contextlib.ExitStack() as restore:
            if own.get("runas"):
                restore.callback(setattr, shell, "user", shell.user)
                shell.user = str(fill_slots(self.ctx, own["runas"]))
            if own.get("umask") is not None:
                try:
                    mask = as_mode(own["umask"])
                except ValueError:
                    raise ArgumentError(f"'umask' must be octal, such as 022, not {own['umask']!r}") from None
                restore.callback(os.umask, os.umask(mask))
            if own.get("test") is True and not self.ctx.test:
                restore.enter_context(pretending(self.ctx))
            yield

    def _guarded(self, plugin: Plugin) -> Result:
        ctx, low = self.ctx, self.chunk.low
        comment = None
        slotted = {key: value for key, value in low.items() if key not in INTERNAL and has_slot(value)}
        if not GUARDS.isdisjoint(low):
            from natron.engine.guards import reason_to_skip

            # A guard often tests for the very thing that another argument's slot reads, so those wait.
            low = low | {key: fill_slots(ctx, slotted.pop(key)) for key in GUARD_SETTINGS if key in slotted}
            comment = reason_to_skip(ctx, low)
        if comment:
            self.why = Why(False, "guard")
            result = plain_result(True, comment) | {"skip_watch": True}
        else:
            if slotted:
                by_engine = _CONDITIONS.difference(plugin.signature.parameters)
                low = low | {key: fill_slots(ctx, value) for key, value in slotted.items() if key not in by_engine}
            self.low = low
            with one_edit():
                result = self._settle(plugin)
        if low.get("check_cmd") and not ctx.test and "check_cmd" not in plugin.signature.parameters:
            from natron.engine.guards import passes_check

            passed = passes_check(ctx, low)
            verdict = f"check_cmd determined the state {'succeeded' if passed else 'failed'}"
            result["comment"] = f"{verdict}\n{result['comment']}" if result["result"] is False else verdict
            result["result"] = passed
        return result

    def _settle(self, plugin: Plugin) -> Result:
        """Plan and converge, with no other job's edit between what the plan read and what its changes write."""
        if self.ctx.test:
            return self._converge(self._plan(plugin))
        run, lock = self.run, self.ctx.edit_lock
        if plugin.exclusive:
            with lock.held():
                return self._converge(self._plan(plugin))
        stamp = run.edit_stamp = run.edit_stamp or lock.stamp()
        began = time.time()
        plan = self._plan(plugin)
        if not plan.changes or not any(change.exclusive for change in plan.changes):
            return self._converge(plan)
        with lock.held():
            if lock.others_edited_since(stamp):
                run.edit_stamp = None
                # Planning again renders templates again, which may call functions, so it takes a cause.
                plan = self._plan(plugin) if _writes_over_newer(plan, began) else plan
            return self._converge(plan)

    def _plan(self, plugin: Plugin) -> Plan:
        low, signature = self.low, plugin.signature
        arguments = {key: value for key, value in low.items() if key not in _NOT_ARGUMENTS}
        for key in OPTIONS.intersection(low):
            if key in signature.parameters:
                arguments[key] = low[key]
        for key in [key for key in arguments if key not in signature.parameters]:
            if not signature.takes_more_kwargs:
                del arguments[key]
            elif not self._is_near_miss(plugin, str(key)):
                continue
            self.unknown_argument(str(key), signature.parameters)
        try:
            return self.ctx.look(plugin, **arguments)
        except ArgumentError as error:
            error.position = error.position or self.chunk.position()
            raise

    def _is_near_miss(self, plugin: Plugin, key: str) -> bool:
        """Further keywords are a template's variables, or are for the state's own code to read."""
        from natron.engine.spelling import is_unread_slip

        ctx, known = self.ctx, plugin.signature.parameters
        return is_unread_slip(ctx.fileserver, self.low, ctx.saltenv, key, known, plugin.source_text)

    def unknown_argument(self, key: str, known: Sequence[str]) -> None:
        """Warn of an argument that the state has no use for. Fail if it was meant to restrict, or if strict."""
        from natron.engine.spelling import judge

        if not (verdict := judge(self.low, key, known)):
            return
        hint, position = verdict.hint, self.chunk.position(key)
        if self.run.strict or verdict.is_fatal:
            raise ArgumentError(f"{self.chunk.function} has no argument '{key}'", hint=hint, position=position)
        where = f"{position}: " if position else ""
        self.warn(f"{where}{self.chunk.function} has no argument '{key}', so it is ignored. {hint or ''}".rstrip())

    def _converge(self, plan: Plan) -> Result:
        ctx, applier = self.ctx, self.run.applier
        if self.why.reason == "listen":
            if plan.on_watch:
                return applier.carry_out(ctx, self.chunk, [plan.on_watch])
            self.warn(f"{self.chunk.function} has nothing to do when a state that it listens to changes.")
            return plain_result(True, "")
        if not plan.changes:
            in_test = plan.settled_in_test is not None and ctx.test
            result = plain_result(True, (plan.settled_in_test if in_test else plan.settled) or "")
        else:
            result = applier.carry_out(ctx, self.chunk, plan.changes)
            if result["result"] is None and ctx.files.rehearsing:
                ctx.files.foreseen.update(plan.leaves)
        skipped, forced = result.pop("skip_watch", False), result.pop("force_mod_watch", False)
        if self.why.reason != "watch" or not plan.on_watch or plan.on_watch in plan.changes:
            return result
        if result["result"] is False or not (forced or not (is_change(result) or skipped)):
            return result
        reaction = applier.carry_out(ctx, self.chunk, [plan.on_watch])
        return reaction | {"changes": result["changes"] | reaction["changes"]}


def _writes_over_newer(plan: Plan, began: float) -> bool:
    for change in plan.changes:
        for kind, path in (change.footprint() or Footprint()).writes:
            with contextlib.suppress(OSError):
                if kind in ("file", "dir") and os.lstat(path).st_ctime > began - _COARSEST_TIMESTAMP:
                    return True
    return False


@contextlib.contextmanager
def pretending(ctx: Context) -> Iterator[None]:
    """A dry run, inside which later states see the files that earlier ones would have left."""
    outer, ctx.opts["test"] = ctx.opts.get("test"), True
    try:
        with ctx.files.rehearsal(), staged_modules(ctx):
            yield
    finally:
        ctx.opts["test"] = outer
