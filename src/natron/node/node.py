"""One minion's runtime. `call`, the daemons, proxies and orchestration all run functions through it."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from natron.config import Config
from natron.errors import NatronError
from natron.node.blackout import RESTRICTIONS, has_restrictions, obey_blackout, pillar_unless_clear
from natron.node.site import BaseSite
from natron.ports import CompiledPillar, RenderPillar
from natron.sdk.context import Context, Job, ProgressListener


class Outcome(NamedTuple):
    """How a job ended. With `error`, the function did not return and `value` says why."""

    value: Any
    retcode: int = 0
    out: str | None = None
    error: bool = False
    secrets: tuple[str, ...] = ()
    """What to mask in any copy of `value` that is kept."""


def new_jid() -> str:
    """A job id in Salt's form: the UTC time to the microsecond."""
    seconds, micros = divmod(time.time_ns() // 1000, 1_000_000)
    return f"{time.strftime('%Y%m%d%H%M%S', time.gmtime(seconds))}{micros:06d}"


class Node(BaseSite):
    """Runs jobs, with a pillar from the master or from its own tree."""

    def context(self, job: Job, on_progress: ProgressListener | None = None) -> Context:
        return super().context(job if job.jid else job._replace(jid=new_jid()), on_progress)

    def run(self, job: Job, on_progress: ProgressListener | None = None, kind: str = "modules") -> Outcome:
        """Run an execution function, or with `kind="runners"` a runner. This is the one place that catches all."""
        ctx = self.context(job, on_progress)
        try:
            if kind == "modules":
                self._obey_blackout(ctx)
            plugin = ctx.catalog.get(kind, job.fun)
            value = plugin(ctx, *job.args, **(job.kwargs or {}))
        except NatronError as error:
            return _failure(ctx, str(error), error.exit_code)
        except OSError as error:
            return _failure(ctx, f"{job.fun} failed: {error}")
        except Exception as error:
            import logging

            logging.getLogger(__name__).debug("%s raised", job.fun, exc_info=True)
            message = f"{job.fun} raised {type(error).__name__}: {error}\nHint: -l debug logs the traceback"
            return _failure(ctx, message)
        if job.fun.startswith("file.") and isinstance(value, str) and value.startswith("--- ") and "\n@@ -" in value:
            value = ctx.secrets.redact(value)  # Only this machine knows what was secret on a diff's old side.
        retcode = ctx.retcode or int(kind == "modules" and _reports_failure(value))
        return Outcome(value, retcode, plugin.out, secrets=tuple(ctx.secrets))

    @contextlib.contextmanager
    def at_revision(self, ctx: Context, ref: str) -> Iterator[Context]:
        """It has its own grains and pillar, and no line to the daemon, so that nothing of the revision outlasts it."""
        from natron.node.revision import trees_at

        with trees_at(ref, self.opts, self.master, ctx.job.jid) as (opts, master):
            node = Node(opts, master=master, grains=dict(ctx.grains), device=self.device, environ=self.environ)
            inner = node.context(ctx.job, ctx.on_progress)
            inner.secrets = ctx.secrets
            node._pillar = pillar = node.compile_pillar(inner, saltenv=None, pillarenv=None, override=None)
            if pillar.errors:
                pillar.data["_errors"] = pillar.errors
            yield inner

    def _obey_blackout(self, ctx: Context) -> None:
        fun = ctx.job.fun
        if self._pillar is not None or self.master or fun.startswith(("state.", "pillar.")):
            obey_blackout(fun, ctx.pillar)
        elif (pillar := pillar_unless_clear(self.opts, ctx.grains)) is not None:
            self._pillar = _with_restrictions(self.opts, pillar, has_daemon=bool(self.control))
            obey_blackout(fun, ctx.pillar)
        obey_blackout(fun, ctx.grains)

    def current_pillar(self, ctx: Context) -> CompiledPillar:
        if self._pillar is None:
            pillar = self.compile_pillar(ctx, saltenv=None, pillarenv=None, override=None)
            self._pillar = _with_restrictions(self.opts, pillar, has_daemon=bool(self.control))
        return self._pillar

    def compile_pillar(
        self, ctx: Context, *, saltenv: str | None, pillarenv: str | None, override: dict[str, Any] | None
    ) -> CompiledPillar:
        saltenv = saltenv or self.opts.saltenv
        pillarenv = self.opts.pillarenv_for(saltenv, pillarenv)
        if self.master and self.opts.file_client != "local":
            answer = self.master.ask(
                RenderPillar(grains=dict(ctx.grains), saltenv=saltenv, pillarenv=pillarenv, override=override)
            )
            if self.device:  # This pillar may hold a newer password than the daemon's.
                from natron.devices.settings import passwords_in

                answer["secrets"] += passwords_in(answer["data"].get("proxy"))
            return CompiledPillar(**answer)
        from natron.node.pillar import render_pillar

        opts = self.opts.copy()
        opts.paths = ctx.opts.paths  # A dry run has its own copy of users' modules.
        return render_pillar(opts, opts.id, ctx.grains, saltenv=saltenv, pillarenv=pillarenv, override=override)


def _with_restrictions(opts: Config, pillar: CompiledPillar, *, has_daemon: bool) -> CompiledPillar:
    """A one-shot call's pillar: one with errors gets the last good one's restrictions. A daemon keeps its own."""
    if pillar.errors:
        pillar.data["_errors"] = pillar.errors
    elif has_daemon:
        return pillar
    if has_restrictions(opts) or any(map(pillar.data.get, RESTRICTIONS)):
        from natron.node import restrictions

        if pillar.errors:
            return restrictions.reapplied(opts, pillar)
        restrictions.remember(opts, pillar.data)
    return pillar


def _failure(ctx: Context, message: str, retcode: int = 1) -> Outcome:
    return Outcome(ctx.secrets.redact(message), retcode, error=True, secrets=tuple(ctx.secrets))


def _reports_failure(value: Any) -> bool:
    return isinstance(value, dict) and not (value.get("result", True) and value.get("success", True))
