"""What surrounds compiling and running: the caller's options, the pillar, the lock, syncing and the exit status.

`state.*` and orchestration both go through `in_session`.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from natron.engine.chunk import Chunk
from natron.engine.compiler import Compiler
from natron.engine.controls import SLS_DISABLED, disabled_names
from natron.engine.drift import drop_baseline
from natron.engine.execution import Execution
from natron.engine.requisites import Result, failed
from natron.engine.run import Run
from natron.engine.staging import Stage, staged_modules
from natron.errors import ArgumentError, LimitError, NatronError, RefusedError, did_you_mean
from natron.ports import GetStateSettings
from natron.sdk.arguments import as_bool, as_names

if TYPE_CHECKING:
    from natron.engine.applying import Journal
    from natron.engine.journal.recorder import Recorder
    from natron.sdk.context import Context

COMPILE_FAILED, STATE_FAILED, PILLAR_FAILED = 1, 2, 5
DEEPEST_RUN = 16
_IN_SESSION, _DEPTH = "engine.session", "engine.depth"
REVIEW = "engine.review"
"""In `ctx.memo`, what sees the compiled chunks of the job's own run first.

It gives results that replace the run, or what makes the run's `Applier` from its journal.
"""
_SWITCHES = ("test", "mock", "concurrent", "force", "failhard", "state_events")
_OTHERS = ("saltenv", "pillarenv", "pillar", "pillar_enc", "queue", "exclude", "sync_mods", "localconfig")
_HARMLESS = ("cache", "cache_name", "whitelist", "orchestration_jid", "env")
_DRY_RUN_ELSEWHERE = ("dryrun", "dry", "noop", "check", "checkmode", "whyrun", "simulate", "preview", "plan")
OPTION_NAMES = frozenset({*_SWITCHES, *_OTHERS})
_RESTORED = ("test", "saltenv", "pillarenv", "failhard", "state_events")


class Refusal(Exception):
    """Ends a session early. Salt returns such faults as a list of messages."""

    def __init__(self, faults: Iterable[object], retcode: int = COMPILE_FAILED) -> None:
        self.messages = list(dict.fromkeys(map(str, faults)))
        self.retcode = retcode


def in_session(ctx: Context, options: dict[str, Any], work: Callable[[Session], Any], *, exclusive: bool = True) -> Any:
    """Give what `work` returns, or the list of faults that stopped it, and set `ctx.retcode`.

    With `exclusive` it takes this minion's one turn to run states.
    """
    session = Session(ctx, _checked(ctx, options))
    try:
        with contextlib.ExitStack() as stack:
            session.enter(stack, exclusive)
            value = work(session)
    except Refusal as refusal:
        ctx.retcode = refusal.retcode
        return ctx.secrets.redact(refusal.messages)
    ctx.retcode = session.retcode
    return value


def _checked(ctx: Context, options: dict[str, Any]) -> dict[str, Any]:
    """A misspelt `test=True` must not start a real run."""
    given = {key: value for key, value in options.items() if value is not None and not key.startswith("__")}
    for key in given.keys() - OPTION_NAMES - {*_HARMLESS}:
        is_dry_run = key.lower().replace("_", "").replace("-", "") in _DRY_RUN_ELSEWHERE
        if hint := "Write test=True" if is_dry_run else did_you_mean(key.lower(), OPTION_NAMES):
            raise ArgumentError(f"A state run has no option '{key}'", hint=hint)
    for key in given.keys() & {*_SWITCHES, "queue"}:
        try:
            given[key] = given[key] if key == "queue" and isinstance(given[key], int) else as_bool(given[key])
        except ValueError:
            raise ArgumentError(f"'{key}' must be True or False, not {given[key]!r}") from None
    if not isinstance(given.get("pillar", {}), dict) and not given.get("pillar_enc"):
        raise ArgumentError("Pillar data must be formatted as a dictionary", hint="""Write pillar='{"key": 1}'""")
    if "localconfig" in given:
        raise ArgumentError("localconfig is not supported", hint="Use natron call -c DIR for other settings")
    pinned = ctx.opts.saltenv
    if "env" in given and str(given["env"]) != str(given.get("saltenv") or pinned or "base"):
        raise ArgumentError("'env' does not choose an environment", hint=f"Write saltenv={given['env']}")
    if ctx.opts.lock_saltenv and pinned and str(given.get("saltenv", pinned)) != pinned:
        raise RefusedError(f"lock_saltenv keeps this minion in the environment '{pinned}'")
    return given


class Session:
    """One use of the engine by one job."""

    def __init__(self, ctx: Context, options: dict[str, Any]) -> None:
        self.ctx = ctx
        self.options = options
        self.retcode = 0
        self.journal: Journal | None = ctx.state.run.applier.journal if isinstance(ctx.state, Execution) else None
        self._nested = _IN_SESSION in ctx.memo
        self._override = options.get("pillar")
        self._is_highstate = False
        self._stage: Stage | None = None

    def enter(self, stack: contextlib.ExitStack, exclusive: bool) -> None:
        ctx, options = self.ctx, self.options
        depth = ctx.memo.get(_DEPTH, 0)
        if depth >= DEEPEST_RUN:
            raise LimitError(
                f"State runs start one another more than {DEEPEST_RUN} deep", hint="One may be applying itself"
            )
        ctx.memo[_DEPTH] = depth + 1
        stack.callback(ctx.memo.update, {_DEPTH: depth})
        if not self._nested:
            if exclusive:
                self._take_lock(stack)
            ctx.memo[_IN_SESSION] = True
            stack.callback(ctx.memo.pop, _IN_SESSION, None)
            if ctx.master and ctx.opts.file_client != "local":
                ctx.opts.update(ctx.master.ask(GetStateSettings()))
        stack.callback(ctx.opts.update, {key: ctx.opts.get(key) for key in _RESTORED})
        stack.callback(setattr, ctx, "saltenv", ctx.saltenv)
        stack.callback(setattr, ctx, "pillar", ctx.pillar)
        ctx.opts.update({key: str(options[key]) for key in ("saltenv", "pillarenv") if key in options})
        ctx.opts.update({key: options[key] for key in ("failhard", "state_events") if key in options})
        ctx.saltenv = ctx.opts.saltenv or "base"
        if self._override and options.get("pillar_enc"):
            self._override = ctx.renderer.render_text(self._override, default=str(options["pillar_enc"])).data
        # A daemon's pillar may be old, and a run is expected to see the tree as it is now.
        from_daemon = not self._nested and ctx.job.tgt != "salt-call" and (ctx.control or ctx.job.tgt) is not None
        if from_daemon or not options.keys().isdisjoint(("pillar", "saltenv", "pillarenv")):
            self._load_pillar()
        elif errors := ctx.pillar.get("_errors"):
            self._refuse_pillar(errors)
        dry_by_default = ctx.test or ctx.pillar.get("test") is True or ctx.grains.get("test") is True
        ctx.opts["test"] = (self._nested and ctx.test) or options.get("test", dry_by_default)
        if not exclusive or ctx.test or options.get("mock") or (REVIEW in ctx.memo and not self._nested):
            self._stage = stack.enter_context(staged_modules(ctx))

    def refuse_if_disabled(self, names: Sequence[str]) -> None:
        if disabled := [name for name in names if name in disabled_names(self.ctx)]:
            raise Refusal(map(SLS_DISABLED.format, disabled))

    def read_sls(self, names: Sequence[str]) -> Compiler:
        ctx = self.ctx
        self._sync(self._kinds_to_sync(False), [ctx.saltenv])
        compiler = Compiler(ctx)
        # As in Salt, templates see the run's environment in `opts`, pinned or not.
        pinned, ctx.opts["saltenv"] = ctx.opts.saltenv, ctx.saltenv
        try:
            compiler.add_sls(names, ctx.saltenv)
        finally:
            ctx.opts["saltenv"] = pinned
        return compiler

    def read_highstate(self, top_file: str | None = None) -> Compiler | None:
        """None when no top file assigns anything to this minion."""
        compiler = Compiler(self.ctx)
        matches = compiler.match_top(top_file)
        self.check(compiler)
        autoload = self.ctx.opts.autoload_dynamic_modules
        kinds = self._kinds_to_sync(bool(autoload and self.ctx.catalog.find("modules", "saltutil.sync_all")))
        if matches and self._sync(kinds, list(matches)):
            matches = compiler.match_top(top_file)  # New grains may change what matches.
        if whitelist := self.options.get("whitelist"):
            allowed = as_names(whitelist)
            matches = {env: {name: names[name] for name in names if name in allowed} for env, names in matches.items()}
        compiler.add_matches(matches)
        self._is_highstate = not (top_file or whitelist or self.options.get("exclude"))
        if not any(matches.values()) and (lost := self._lost_grains()):
            raise Refusal(["The top file assigns no states to this minion", *lost])
        return compiler if any(matches.values()) else None

    def check(self, compiler: Compiler) -> None:
        if compiler.faults:
            raise Refusal([*compiler.faults, *self._lost_grains()])

    def compile(self, compiler: Compiler) -> list[Chunk]:
        compiler.exclude(self.options.get("exclude"))
        chunks = compiler.compile()
        self.check(compiler)
        return chunks

    def run(self, chunks: Sequence[Chunk]) -> dict[str, Result]:
        if jid := self.options.get("orchestration_jid"):
            for chunk in chunks:
                chunk.low["__orchestration_jid__"] = jid
        if chunks:
            chunks[0].warnings += self._doubts()
        review = None if self._nested else self.ctx.memo.pop(REVIEW, None)
        verdict = review(chunks) if review else None
        if isinstance(verdict, dict):
            return verdict
        mock = self.options.get("mock", False)
        is_real = not (self.ctx.test or mock)
        if self._stage and is_real:
            self._stage.close(keep=True)  # The plan holds, so its modules may stay.
        recorder = None if mock else self._recorder()
        run = Run(self.ctx, chunks, mock=mock, journal=recorder or self.journal, refresh_pillar=self._reload_pillar)
        if verdict:
            run.applier = verdict(run.applier.journal)
        is_watched = self.ctx.opts.drift and is_real
        if is_watched:
            from natron.engine.drift.learning import learn, own_changes
        elif is_real:
            drop_baseline(self.ctx.opts)
        try:
            with own_changes(self.ctx, run) if is_watched and not self._nested else contextlib.nullcontext():
                results = recorder.follow(run) if recorder else run.execute()
        finally:
            if not self._nested:
                run.controls.forget_orders()
        if is_watched:
            learn(run, self._is_highstate)
        if is_real and self._is_highstate and self.ctx.opts.role != "master":
            from natron.engine.plans.managed import remember

            remember(self.ctx, chunks)
        if any(map(failed, results.values())):
            self.retcode = STATE_FAILED
        return results

    def _doubts(self) -> tuple[str, ...]:
        """What may make the whole run other than was meant."""
        unknown = sorted(self.options.keys() - OPTION_NAMES - {*_HARMLESS} - self.ctx.opts.keys())
        return (*(f"A state run has no option '{key}', so it is ignored." for key in unknown), *self._lost_grains())

    def _lost_grains(self) -> list[str]:
        """Why users' grains are missing, which is often why a template failed or a top file matched nothing."""
        return [] if self._nested else list(map(str, self.ctx.grains.get("_errors") or ()))

    def _recorder(self) -> Recorder | None:
        """A run inside a state writes to the outer run's journal. A master keeps none."""
        if self.journal or self.ctx.test or self.ctx.opts.role == "master" or not self.ctx.opts.get("journal"):
            return None
        from natron.engine.journal.recorder import Recorder

        return Recorder(self.ctx)

    def _take_lock(self, stack: contextlib.ExitStack) -> None:
        from natron.engine.lock import exclusive_run

        queue = self.options.get("queue", self.ctx.opts.state_queue or False)
        try:
            stack.enter_context(exclusive_run(self.ctx, queue, self.options.get("concurrent", False)))
        except RefusedError as error:
            raise Refusal([error]) from None

    def _load_pillar(self) -> None:
        opts = self.ctx.opts
        pillarenv = self.options.get("pillarenv")
        compiled = self.ctx.compile_pillar(
            saltenv=opts.saltenv,
            pillarenv=None if pillarenv is None else str(pillarenv),
            # With any override, even an empty one, targets do not go by this pillar.
            override=self._override or ({} if self._stage and self._stage.is_in_use else None),
        )
        if compiled.errors:
            self._refuse_pillar(compiled.errors)
        self.ctx.pillar = compiled.data

    def _refuse_pillar(self, errors: Sequence[str]) -> None:
        if not self.options.get("force"):
            messages = ["Pillar failed to render with the following messages:", *errors, *self._lost_grains()]
            raise Refusal(messages, PILLAR_FAILED)

    def _reload_pillar(self) -> None:
        try:
            self._load_pillar()
        except Refusal as refusal:
            raise NatronError("\n".join(refusal.messages)) from None

    def _kinds_to_sync(self, by_default: bool) -> list[str]:
        wanted = self.options.get("sync_mods", by_default)
        with contextlib.suppress(ValueError):
            return ["all"] if as_bool(wanted) else []
        return ["all"] if "all" in as_names(wanted) else as_names(wanted)

    def _sync(self, kinds: Sequence[str], envs: list[str]) -> bool:
        """Fetch users' own modules, and say whether any grain may have changed."""
        ctx, changed = self.ctx, set()
        for kind in kinds:
            synced = ctx.call(f"saltutil.sync_{kind}", saltenv=envs, refresh=False)
            changed |= {name for name, files in (synced if kind == "all" else {kind: synced}).items() if files}
        if changed:
            ctx.reload_modules()
        if "grains" in changed:
            ctx.reload_grains()
            self._load_pillar()
        return "grains" in changed
