"""The context in which one revision is rendered, for one minion after another, with everything that is read noted."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial, wraps
from typing import Any

from natron.config import Config
from natron.data.lookup import ABSENT
from natron.data.masks import leaves
from natron.data.secrets import Secrets
from natron.errors import NatronError
from natron.fileserver.revisions import Revision
from natron.fileserver.roots import Tree
from natron.fileserver.urls import SCHEME, parse_salt_url
from natron.fileserver.worktrees import is_within
from natron.pillar.scope import PillarScope
from natron.ports import FileEntry, RenderScope
from natron.render.document import Document, Rendered
from natron.render.impurity import IMPURE
from natron.render.pipeline import Stage
from natron.review.diff.purity import is_pure
from natron.review.diff.sharing import ID, SIDE, Gap, Inputs, fingerprint
from natron.review.findings import Level, shown_path
from natron.review.guard import Guard, GuardedContext, GuardedRenderer
from natron.review.subject import Settled
from natron.review.unknown import UNKNOWN

_ID_KEYS = ("id", "minion_id")
_CHECKOUT = re.compile(r"/commits/[0-9a-f]{40,64}/")
_PROBES = {"file.file_exists": os.path.isfile, "file.directory_exists": os.path.isdir}


class WatchedTree:
    """One revision's tree. Whoever gets an answer that the other revision would not give has read the edit."""

    def __init__(self, own: Tree, other: Tree, on_edit: Callable[[], None]) -> None:
        self._trees = own, other
        self._on_edit = on_edit
        self._answers: dict[tuple[str, ...], tuple[Any, bool]] = {}
        self._paths: dict[tuple[str, str], str | None] = {}

    @property
    def edits_read(self) -> set[str]:
        """The paths of the files that were asked for and differ."""
        return {question[1] for question, (_, differs) in self._answers.items() if differs and question[0] == "entry"}

    def envs(self) -> list[str]:
        return list(self._ask("envs"))

    def entry(self, path: str, saltenv: str) -> FileEntry | None:
        return self._ask("entry", path, saltenv)

    def local_path(self, path: str, saltenv: str) -> str | None:
        if self.entry(path, saltenv) and (path, saltenv) not in self._paths:
            self._paths[path, saltenv] = self._trees[0].local_path(path, saltenv)
        return self._paths.get((path, saltenv))

    def prefetch(self, paths: Iterable[str], saltenv: str) -> None:
        """Both trees are on this machine."""

    def list_files(self, saltenv: str, prefix: str = "") -> list[str]:
        return list(self._ask("list_files", saltenv, prefix))

    def list_dirs(self, saltenv: str, prefix: str = "") -> list[str]:
        return list(self._ask("list_dirs", saltenv, prefix))

    def list_symlinks(self, saltenv: str, prefix: str = "") -> dict[str, str]:
        return dict(self._ask("list_symlinks", saltenv, prefix))

    def _ask(self, *question: str) -> Any:
        if (known := self._answers.get(question)) is None:
            own, other = (_answer(tree, *question) for tree in self._trees)
            known = self._answers[question] = own, repr(own) != repr(other)
        answer, differs = known
        if differs:
            self._on_edit()
        if isinstance(answer, NatronError):
            return getattr(self._trees[0], question[0])(*question[1:])  # Callers add to an error, so each gets its own.
        return answer


def _answer(tree: Tree, method: str, *args: str) -> Any:
    try:
        return getattr(tree, method)(*args)
    except NatronError as error:
        return error


class _WatchedSettings(Config):
    """Of the settings, only the id differs between minions."""

    on_id: Callable[[], None]

    def __getitem__(self, key: str) -> Any:
        if key in _ID_KEYS:
            self.on_id()
        return dict.__getitem__(self, key)

    @property
    def id(self) -> str:
        """A top file reads this and `nodegroups` for each of its targets, and `__getattr__` is slow."""
        return self["id"]

    @property
    def nodegroups(self) -> Any:
        return dict.get(self, "nodegroups")

    def get(self, key: str, default: Any = None) -> Any:
        if key in _ID_KEYS:
            self.on_id()
        return dict.get(self, key, default)

    def __iter__(self) -> Iterator[str]:
        """Having this makes `dict()` and `**` go through `__getitem__`."""
        return dict.__iter__(self)

    def items(self) -> Any:
        return {key: self[key] for key in self}.items()

    def values(self) -> Any:
        return [self[key] for key in self]


class _Dict:
    """`dict` for templates. The real one's `dict.get(pillar, key)` would read the pillar unseen."""

    __call__: Callable[..., Any] = staticmethod(dict)
    fromkeys = staticmethod(dict.fromkeys)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or not hasattr(dict, name):
            raise AttributeError(name)
        return lambda mapping, /, *args, **kwargs: getattr(mapping, name)(*args, **kwargs)


class RevisionContext(GuardedContext):
    """`opts` are the configured settings, whose roots a template may print. The trees are those of `revisions[0]`."""

    inputs: Inputs
    fileserver: WatchedTree

    def __init__(self, opts: Config, revisions: Sequence[Revision], secrets: Secrets) -> None:
        self.revision, self.other = own, other = revisions
        self.pillar_tree = WatchedTree(own.pillar(), other.pillar(), self.note_edit)
        states = WatchedTree(own.states(), other.states(), lambda: None)
        super().__init__(Settled(opts.copy(), grains={}, fileserver=states), _Gaps(self))
        # The users' modules are read once for all minions, and are compared on their own.
        self.fileserver = WatchedTree(own.states(), other.states(), self.note_edit)
        self.opts = watched = _WatchedSettings(self.opts, opts.role, opts.paths)
        watched.on_id = lambda: self.inputs.note(ID)
        self.secrets = secrets
        self.pillar_scope = PillarScope(self, self.pillar_tree, None, lambda kind, family: None)
        self._pillar_renderer = _SharingRenderer(self.pillar_scope, self)

    def enter(self, inputs: Inputs) -> None:
        """Turn to a minion. Without a pillar among its inputs, this is to compile one."""
        self.inputs = inputs
        self.grains, self.pillar = inputs.watched["grains"], inputs.watched.get("pillar", {})
        self.pillar_scope.grains, self.pillar_scope.pillar = self.grains, self.pillar
        for renderer in (self.renderer, self._pillar_renderer):
            renderer.extended_settings.clear()
        for settings in (self.opts, self._settings):
            settings.update({key: inputs.minion for key in _ID_KEYS if key in settings})

    def note_edit(self) -> None:
        self.inputs.note(SIDE)

    def shown(self, path: str | None) -> str | None:
        """A file's name in a report, which is the same for both revisions."""
        is_url = not path or path.startswith((SCHEME, "<")) or not os.path.exists(path)
        return path if is_url else shown_path(self.revision.original(os.path.abspath(str(path))))

    def make_renderer(self, scope: RenderScope) -> GuardedRenderer:
        return self._pillar_renderer if scope is self.pillar_scope else _SharingRenderer(scope, self)

    def restore_settings(self) -> None:
        if self.opts != self._settings:
            self.inputs.note_gap(Gap("A template changes opts, which later ones were not shown"))
            super().restore_settings()


class _Gaps(Guard):
    """Withholds more than a check does, and notes each thing withheld as a gap."""

    def __init__(self, ctx: RevisionContext) -> None:
        super().__init__()
        self._ctx = ctx

    def withhold(self, what: str) -> Any:
        self.note_here("not-run", "note", f"{what} was not run")
        return UNKNOWN

    def note_here(self, rule: str, level: Level, message: str, hint: str | None = None) -> None:
        super().note_here(rule, level, message, hint)
        found = self.findings.pop()
        self._ctx.inputs.note_gap(Gap(message, self._ctx.shown(found.file), found.line))

    def intercept(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        ctx, path = self._ctx, str(args[0] if args else kwargs.get("path"))
        if name == "pillar.file_exists":
            saltenv = next(iter(args[1:]), kwargs.get("saltenv"))
            return any(ctx.pillar_tree.entry(path, each) for each in ([saltenv] if saltenv else ctx.pillar_tree.envs()))
        if name in _PROBES and "pillar" not in ctx.inputs.watched and self._is_in_a_root(path):
            # A pillar is rendered on the master, where such a path is a file of the tree.
            path = ctx.revision.original(path)
            ours, theirs = (_PROBES[name](each.stand_in(path)) for each in (ctx.revision, ctx.other))
            if ours != theirs:
                ctx.note_edit()
            return ours
        if is_pure(name, args, kwargs):
            return ABSENT
        for url in (each for each in leaves([args, dict(kwargs)]) if each.startswith(SCHEME)):
            ctx.fileserver.entry(*parse_salt_url(url, ctx.saltenv))  # It would have read this.
        return self.withhold(name)

    def restrict(self, environment: Any) -> None:
        super().restrict(environment)
        environment.globals["dict"] = _Dict()
        for table in (environment.filters, environment.globals):
            table.update({name: self._only_if_pure(name, table[name]) for name in IMPURE & table.keys()})

    def _only_if_pure(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            return function(*args, **kwargs) if is_pure(name, args, kwargs) else self.withhold(f"The filter {name}")

        return call

    def _is_in_a_root(self, path: str) -> bool:
        revision = self._ctx.revision
        roots = leaves([revision.opts.file_roots, revision.opts.pillar_roots])
        return any(is_within(os.path.realpath(revision.stand_in(path)), os.path.realpath(root)) for root in roots)


class _SharingRenderer(GuardedRenderer):
    _ctx: RevisionContext

    def render_sls(
        self, path: str, saltenv: str, *, sls: str = "", variables: Mapping[str, Any] | None = None
    ) -> Rendered:
        ctx, tree = self._ctx, self.scope.fileserver
        render = partial(super().render_sls, path, saltenv, sls=sls, variables=variables)
        if ctx.guard.open_documents or not isinstance(tree, WatchedTree):
            return render()
        if "pillar" in ctx.inputs.watched:
            return ctx.inputs.shared(("state", path, saltenv, sls, ctx.saltenv), render)
        # A pillar's template sees, and may change, the pillar so far and what an include hands it.
        given = fingerprint([ctx.pillar, variables])
        key = "pillar", path, saltenv, sls, given
        return ctx.inputs.shared(key, render, lambda: fingerprint([ctx.pillar, variables]) == given)

    def _run(self, stages: list[Stage], data: Any, document: Document) -> Any:
        if "stateconf" in document.stage_names:  # It hands settings from one file to the next.
            self._ctx.inputs.is_altered = True
        return super()._run(stages, data, document)

    def render_text(self, text: Any, *, local_path: str | None = None, **how: Any) -> Rendered:
        return super().render_text(text, local_path=self._as_configured(local_path), **how)

    def render_template(
        self, text: str | bytes, engine: str = "jinja", *, local_path: str | None = None, **how: Any
    ) -> str:
        return super().render_template(text, engine, local_path=self._as_configured(local_path), **how)

    def _as_configured(self, local_path: str | None) -> str | None:
        """`tplpath` must not differ merely because each revision has a folder of its own."""
        return local_path and _CHECKOUT.sub("/", self._ctx.revision.original(local_path))
