"""Everything a plugin may use, handed to it as its first argument. docs/how-to/plugins.md lists the public members."""

from __future__ import annotations

import contextlib
import os
from _weakref import ref
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from functools import partial, wraps
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec, Protocol, TypeVar, cast

from natron.data.caching import cached_property
from natron.data.secrets import Secrets
from natron.errors import LinkError
from natron.host.host import Host, phase
from natron.host.shell import Done, Shell
from natron.logs import mask_in_logs_while_alive
from natron.sdk.catalog import BoundFunctions, Catalog, UserPlugins

if TYPE_CHECKING:
    from natron.config import Config
    from natron.host.editlock import EditLock
    from natron.host.files import FileReader, Files
    from natron.ports import CompiledPillar, FileClient, Functions, Link, RenderScope
    from natron.render.renderer import Renderer
    from natron.sdk.registry import Plugin

P = ParamSpec("P")
T = TypeVar("T")
ProgressListener = Callable[[str, dict[str, Any]], None]


class Job(NamedTuple):
    """One call, as its caller made it."""

    fun: str
    args: Sequence[Any] = ()
    kwargs: dict[str, Any] | None = None
    jid: str = ""
    user: str = ""
    tgt: Any = None
    tgt_type: str = "glob"
    returner: str = ""
    metadata: dict[str, Any] | None = None
    peer: str = ""
    """The minion that published the job, as its certificate names it. `user` may be any name that a person has."""
    secrets: Sequence[str] = ()
    """The values among its arguments that are secret to whoever started it."""


class StateScope(Protocol):
    """The run as the current state sees it. Chunks are Salt's low data."""

    @property
    def low(self) -> dict[str, Any]: ...

    @property
    def chunks(self) -> Sequence[dict[str, Any]]:
        """Every state of the run, in order."""

    @property
    def results(self) -> dict[str, dict[str, Any]]:
        """The results so far, by Salt's result key."""

    def required(self) -> Sequence[dict[str, Any]]:
        """The states that the current one directly depends on, by any requisite and in any spelling."""

    def triggers(self) -> list[str] | None:
        """None unless it is reacting to `watch` or `listen`. Then, the watched states that changed."""

    def warn(self, message: str) -> None:
        """Add a warning to the current state's result."""

    def unknown_argument(self, key: str, known: Sequence[str]) -> None:
        """Warn of a keyword that the current state has no use for, or with `state_strict` fail."""


class Site(Protocol):
    """Where a context's data comes from. `natron.node` implements it."""

    opts: Config
    master: Link | None
    control: Link | None
    fleet: Link | None
    device: Any
    environ: dict[str, str | None]
    """What earlier jobs have set, or with None unset, for the daemon's lifetime."""

    def context(self, job: Job) -> Context: ...

    def load_grains(self, ctx: Context, *, refresh: bool = False) -> MutableMapping[str, Any]: ...

    def current_pillar(self, ctx: Context) -> CompiledPillar: ...

    def compile_pillar(
        self, ctx: Context, *, saltenv: str | None, pillarenv: str | None, override: dict[str, Any] | None
    ) -> CompiledPillar: ...

    def open_fileserver(self, ctx: Context) -> FileClient: ...

    def at_revision(self, ctx: Context, ref: str) -> contextlib.AbstractContextManager[Context]: ...

    def user_plugins(self, ctx: Context) -> UserPlugins | None: ...

    def salt_library(self, ctx: Context) -> contextlib.AbstractContextManager[None]: ...


_SEEN_BY_STATES = [name for name in vars(StateScope) if not name.startswith("_")]
_full_contexts: dict[ref[ReadContext], ref[Context]] = {}
"""Kept apart, so that no attribute of a `ReadContext` leads to its origin. `weakref` itself is slow to import."""


def _full(ctx: ReadContext) -> Context:
    return ctx if isinstance(ctx, Context) else cast(Context, _full_contexts[ref(ctx)]())


def with_full_context(do: Callable[Concatenate[Context, P], T]) -> Callable[Concatenate[ReadContext, P], T]:
    """Let a state or a preview call `do`, which gets the full context for as long as it runs.

    This is the only way from looking to acting. It is for what users vouch for, such as a template, a probe or their
    own module, and for questions that only a device or another machine can answer. A test lists every use.
    """

    @wraps(do)
    def call(ctx: ReadContext, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return phase.call(lambda: do(_full(ctx), *args, **kwargs), looking=False)

    return call


class ReadContext:
    """What a state and a preview get: ways to look at the system, with no test flag and no way to change it.

    A `Context` serves wherever this is asked for, so that states and functions can share the code that looks.
    """

    def __init__(self, full: Context) -> None:
        _full_contexts[ref(self, _full_contexts.pop)] = ref(full)
        self.job: Job = full.job
        self.saltenv: str = full.saltenv
        """The environment that a bare `salt://` URL refers to."""
        self.secrets: Secrets = full.secrets
        self.memo: dict[Any, Any] = full.memo
        """Scratch space that lasts for the job: Salt's `__context__`."""

    @cached_property
    def opts(self) -> Config:
        """A copy of the settings, without `test`."""
        opts = _full(self).opts.copy()
        opts.pop("test", None)
        return opts

    @cached_property
    def state(self) -> StateScope | None:
        """Set while a state is being planned or applied."""
        state = _full(self).state
        return state and cast(StateScope, SimpleNamespace(**{name: getattr(state, name) for name in _SEEN_BY_STATES}))

    @cached_property
    def grains(self) -> MutableMapping[str, Any]:
        """Computed by group on first use. Take `dict(grains)` before serialising it."""
        return _full(self).grains

    @cached_property
    def pillar(self) -> dict[str, Any]:
        return _full(self).pillar

    @property
    def pillar_sources(self) -> dict[str, dict[str, str]]:
        """Where the pillar's scheduled jobs and beacons are written."""
        full = _full(self)
        return full._site.current_pillar(full).sources

    @cached_property
    def fileserver(self) -> FileClient:
        return _full(self).fileserver

    @cached_property
    def host(self) -> Host:
        """What providers are made from: `ctx.host.provider(package_manager)`. They refuse changes while it looks."""
        return _full(self).host

    @cached_property
    def files(self) -> FileReader:
        return _full(self).files.reader

    def find(self, kind: str, name: str) -> Plugin:
        """A state to build on, or a function's signature. It is an error if there is none."""
        return _full(self).catalog.get(kind, name)

    def query(self, argv: Sequence[str], **how: Any) -> Done:
        """Run a program that only reads. Options are those of `Shell.run`."""
        return self.host.shell.run(argv, **how)

    def render_template(self, text: str | bytes, engine: str = "jinja", **how: Any) -> str:
        """Render a user's template, which may call any function. Options are those of `Renderer.render_template`."""
        return _render_template(self, text, engine, how)


@with_full_context
def _render_template(ctx: Context, text: str | bytes, engine: str, how: dict[str, Any]) -> str:
    return ctx.renderer.render_template(text, engine, **how)


class Context(ReadContext):
    """What functions, templates and changes get: everything."""

    def __init__(self, site: Site, job: Job, on_progress: ProgressListener | None = None) -> None:
        self._site = site
        self.opts = site.opts.copy()
        self.job = job
        self.saltenv = self.opts.saltenv or "base"
        self.state = None
        self.secrets = Secrets(job.secrets, history=os.path.join(self.opts.paths.state, "written-secrets"))
        self.secrets.learn_call(job.fun, job.args, job.kwargs)
        mask_in_logs_while_alive(self.secrets)
        self.memo = {}
        self.retcode = 0
        """The job's exit status. A function sets it to report failure while still returning a value."""
        self.on_progress = on_progress
        self.catalog = Catalog(self, partial(site.user_plugins, self))
        self.functions: Functions = BoundFunctions(self)
        self.stage: Any = None
        """The engine's own copy of users' modules, while a run only looks."""

    def look(self, do: Callable[Concatenate[ReadContext, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a state function or a preview with a `ReadContext`."""
        return phase.call(lambda: do(ReadContext(self), *args, **kwargs), looking=True)

    @cached_property
    def grains(self) -> MutableMapping[str, Any]:
        return self._site.load_grains(self)

    @cached_property
    def pillar(self) -> dict[str, Any]:
        compiled = self._site.current_pillar(self)
        self.secrets.add(*compiled.secrets)
        return compiled.data

    @cached_property
    def fileserver(self) -> FileClient:
        return self._site.open_fileserver(self)

    @cached_property
    def renderer(self) -> Renderer:
        return self.make_renderer(self)

    @cached_property
    def host(self) -> Host:
        shell = Shell()
        shell.update_env(self._site.environ)
        return Host(ReadContext(self).opts, self.grains, shell)

    @cached_property
    def files(self) -> Files:
        from natron.host.files import Files

        return Files()

    @property
    def device(self) -> Any:
        """The session of a proxy minion's device; None on a server."""
        return self._site.device

    @property
    def test(self) -> bool:
        """Whether this is a dry run."""
        return bool(self.opts.test)

    @cached_property
    def edit_lock(self) -> EditLock:
        """Held while reading, changing and writing back something that another job may be changing too."""
        from natron.host.editlock import EditLock

        return EditLock(self.opts.paths.ensure(self.opts.paths.state))

    @property
    def master(self) -> Link | None:
        """A minion's line to its master; None when masterless."""
        return self._confiding(self._site.master) if self._site.master else None

    @property
    def control(self) -> Link | None:
        """The line to this minion's daemon; None when none is running."""
        return self._site.control

    @property
    def fleet(self) -> Link:
        """A runner's line to the master that it runs on."""
        if self._site.fleet is None:
            raise LinkError(f"{self.job.fun} can only run on a master", hint="Use natron run")
        return self._confiding(self._site.fleet)

    def _confiding(self, link: Link) -> Link:
        from natron.sdk.confiding import ConfidingLink

        return ConfidingLink(link, self.secrets)

    def for_job(self, job: Job) -> Context:
        """A fresh context on the same machine, for a job that this one runs."""
        return self._site.context(job._replace(secrets=self.secrets.found_in([job.args, job.kwargs])))

    def at_revision(self, ref: str) -> contextlib.AbstractContextManager[Context]:
        """This job's context, as it would be if a revision of the states and the pillar were `base`."""
        return self._site.at_revision(self, ref)

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call an execution function, which may be a user's own."""
        return self.catalog.get("modules", name)(self, *args, **kwargs)

    def plugin(self, kind: str, name: str) -> Callable[..., Any] | None:
        """A plugin of any kind, bound to this context."""
        found = self.catalog.find(kind, name)
        return partial(found, self) if found else None

    def plugin_names(self, kind: str, family: str) -> list[str]:
        return self.catalog.names(kind, family)

    def why_missing(self, kind: str, family: str) -> str | None:
        return self.catalog.why_missing(kind, family)

    def make_renderer(self, scope: RenderScope) -> Renderer:
        from natron.render.renderer import Renderer

        return Renderer(scope, partial(self._site.salt_library, self))

    def run(self, argv: Sequence[str], **how: Any) -> Done:
        """Run a program that may change the system. Options are those of `Shell.run`."""
        return self.host.shell.run(argv, **how)

    def progress(self, kind: str, **data: Any) -> None:
        """Tell whoever watches the job what is happening."""
        if self.on_progress:
            self.on_progress(kind, self.secrets.redact(data))

    def compile_pillar(
        self, *, saltenv: str | None = None, pillarenv: str | None = None, override: dict[str, Any] | None = None
    ) -> CompiledPillar:
        """Render the pillar afresh, on the master if there is one. `ctx.pillar` is left as it is."""
        compiled = self._site.compile_pillar(self, saltenv=saltenv, pillarenv=pillarenv, override=override)
        self.secrets.add(*compiled.secrets)
        return compiled

    def reload_grains(self) -> None:
        self.grains = self.host.grains = self._site.load_grains(self, refresh=True)

    def reload_modules(self) -> None:
        import importlib

        importlib.invalidate_caches()
        self.catalog.reload()
        self.host.forget_providers()

    @contextlib.contextmanager
    def keeping_retcode(self) -> Iterator[None]:
        """Let inner calls fail without failing the job."""
        before = self.retcode
        try:
            yield
        finally:
            self.retcode = before

    def state_path(self, *parts: str) -> str:
        """A path in this minion's private folder for lasting state. Its parent exists."""
        path = os.path.join(self.opts.paths.state, *parts)
        self.opts.paths.ensure(os.path.dirname(path))
        return path
