"""A context in which templates can look but not act: no command, no Python of the user's, no network, no change."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from types import FrameType
from typing import Any, NoReturn

from natron.compat.jinja import HOMES, declared
from natron.config.settings import Paths
from natron.data.lookup import ABSENT
from natron.data.merge import deep_copy
from natron.errors import ArgumentError, NatronError, Position, RefusedError, RenderError
from natron.host.host import Host
from natron.host.shell import Shell
from natron.node.node import Node
from natron.pillar.scope import PillarScope
from natron.pillar.sources import BUILT_IN
from natron.ports import RenderScope
from natron.render.document import Document
from natron.render.filters import FILTERS
from natron.render.pipeline import Stage
from natron.render.pyobjects import as_python
from natron.render.renderer import Renderer
from natron.review import policy
from natron.review.ciphertext import with_stand_ins
from natron.review.custom import CustomModules, Parameters, parse_python
from natron.review.findings import Finding, Level, local_file, shown_file
from natron.review.numbers import HINT, misread_numbers
from natron.review.unknown import UNKNOWN
from natron.review.unrendered import unrendered_jinja
from natron.sdk.catalog import Catalog
from natron.sdk.context import Context, Job
from natron.sdk.registry import Plugin


class Guard:
    """The record of one minion's check: its findings, and the files whose output cannot be trusted."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.files: set[str] = set()
        self.unsure: set[str] = set()
        """Sources that were rendered with a stand-in for some value."""
        self.lacks_data = False
        """Whether part of the pillar or the grains is missing, so that any source may have come out differently."""
        self.open_documents: list[Document] = []
        self.on_missing_pillar: Callable[[str], None] = lambda key: None

    def distrust(self) -> None:
        self.unsure.update(document.source for document in self.open_documents)

    def withhold(self, what: str) -> Any:
        """Note something that was not run, and give the stand-in for its result."""
        self.distrust()
        self.note_here("not-run", "note", f"{what} was not run, so what depends on its result is not checked")
        return UNKNOWN

    def intercept(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """A stricter guard's own answer to a call of a built-in function, or else `ABSENT`."""
        return ABSENT

    def restrict(self, environment: Any) -> None:
        """Take the filters that the policy does not list out of a Jinja environment."""

        def withheld(name: str, /, *args: Any, **kwargs: Any) -> Any:
            return self.withhold(f"The filter {name}")

        environment.filters.update({name: partial(withheld, name) for name in FILTERS.keys() - policy.FILTERS})
        load = environment.filters["load_yaml"]

        def load_yaml(text: Any) -> Any:
            data = load(text)
            if (lines := getattr(text, "_line_map", None)) and self.open_documents:
                self.note_numbers(str(text), lines.position, self.open_documents[-1])
            return data

        environment.filters["load_yaml"] = load_yaml

    def note_numbers(self, text: str, locate: Callable[[int], Position], document: Document) -> None:
        """Warn of misread numbers in plain data, of which only a key can say that text was meant."""
        for each in (each for each in misread_numbers(text) if each.is_surely_text):
            file, line = locate(each.line)[:2]
            file, message = shown_file(document.scope, file, document.saltenv), each.message(may_be_secret=True)
            self.findings.append(Finding("misread-number", "warning", message, file, line, HINT))

    def note_here(self, rule: str, level: Level, message: str, hint: str | None = None) -> None:
        """Add a finding at the template line that is running."""
        if not self.open_documents:
            self.lacks_data = True
            self.findings.append(Finding(rule, level, message, hint=hint))
            return
        document, position = self.open_documents[-1], self._running_line()
        file = shown_file(document.scope, position.file, document.saltenv)
        self.findings.append(Finding(rule, level, message, file, position.line, hint))

    def running_text(self) -> str:
        """The text of the template line that is running."""
        document, position = self.open_documents[-1], self._running_line()
        if position.line and (path := local_file(document.scope, position.file, document.saltenv)):
            with open(path, encoding="utf-8", errors="replace") as file:
                return "".join(file.readlines()[position.line - 1 : position.line])
        return ""

    def _running_line(self) -> Position:
        document = self.open_documents[-1]
        frame: FrameType | None = sys._getframe()
        while frame:
            if template := frame.f_globals.get("__jinja_template__"):
                line = template.get_corresponding_lineno(frame.f_lineno)
                return document.position(line) if template.name == document.source else Position(template.name, line)
            frame = frame.f_back
        return Position(document.source, 1)


class CustomPlugin(Plugin):
    """A function of a user's module, known by its text alone."""

    def __init__(self, name: str, parameters: Parameters, result: Callable[[], Any]) -> None:
        super().__init__(name, result)
        self.parameters = parameters

    def __call__(self, ctx: Any, /, *args: Any, **kwargs: Any) -> Any:
        return self.implementation()


class _GuardedFunction(Plugin):
    def __init__(self, plugin: Plugin, guard: Guard) -> None:
        super().__init__(plugin.name, plugin.implementation, plugin.out, plugin.read_only)
        self._guard = guard

    def __call__(self, ctx: Any, /, *args: Any, **kwargs: Any) -> Any:
        family, guard = self.name.partition(".")[0], self._guard
        if family == "log":
            return True
        if (answer := guard.intercept(self.name, args, kwargs)) is not ABSENT:
            return answer
        if not policy.may_call(self, (*args, *kwargs.values())):
            self.signature.bind(args, kwargs)
            return guard.withhold(self.name)
        if self.name in ("pillar.get", "pillar.fetch") and len(args) == 1 and not kwargs:
            guard.on_missing_pillar(args[0])
        try:
            value = super().__call__(ctx, *args, **kwargs)
        except _NoCommands:
            return guard.withhold(self.name)
        except (NatronError, OSError) as error:
            if family not in policy.MACHINE_FAMILIES or isinstance(error, ArgumentError):
                raise
            guard.distrust()
            guard.note_here("not-run", "note", f"{self.name} fails on this machine, so its result is unknown: {error}")
            return UNKNOWN
        if family in policy.MACHINE_FAMILIES and not value and not isinstance(value, bool):
            guard.distrust()
        return value


class _NoCommands(RefusedError):
    pass


class _NoShell(Shell):
    def start(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise _NoCommands("A check runs no programs")

    run = start


class _GuardedCatalog(Catalog):
    def __init__(self, ctx: GuardedContext) -> None:
        super().__init__(ctx, lambda: None)
        self._guard, self._custom = ctx.guard, ctx.custom
        self._guarded: dict[tuple[str, str], Plugin | None] = {}

    def find(self, kind: str, name: str) -> Plugin | None:
        if (kind, name) not in self._guarded:
            self._guarded[kind, name] = None if self._disabled_by(kind, name) else self._resolve(kind, name)
        return self._guarded[kind, name]

    def names(self, kind: str, family: str | None = None) -> list[str]:
        own = (name for name in self._custom.names(kind) if not family or name.startswith(f"{family}."))
        return [] if kind == "grains" else sorted({*super().names(kind, family), *own})

    def _resolve(self, kind: str, name: str) -> Plugin | None:
        family, parameters = name.partition(".")[0], self._custom.find(kind, name)
        if kind == "jinja":
            return CustomPlugin(name, Parameters(), self._jinja_library)
        if kind in ("pillar", "tops"):
            is_acting = family in (*BUILT_IN, "ext_nodes") and family not in policy.EXTERNAL_PILLARS
            what = f"{'ext_pillar' if kind == 'pillar' else 'master_tops'} {family}"
            return CustomPlugin(name, Parameters(), partial(self._no_data, what)) if parameters or is_acting else None
        if parameters:
            return CustomPlugin(name, parameters, partial(self._guard.withhold, f"The custom function {name}"))
        plugin = super().find(kind, name)
        if plugin is None or kind == "states":
            return plugin
        return _GuardedFunction(plugin, self._guard) if kind == "modules" else None

    @cached_property
    def _jinja_names(self) -> set[str]:
        return {name for kind in HOMES for module in self._custom.of_kind(kind) for name in declared(module.path)}

    def _jinja_library(self) -> dict[str, Callable[..., Any]]:
        def withheld(name: str, /, *args: Any, **kwargs: Any) -> Any:
            table, _, own_name = name.partition(".")
            return self._guard.withhold(f"The custom Jinja {table.removesuffix('s')} {own_name}")

        return {name: partial(withheld, name) for name in self._jinja_names}

    def _no_data(self, what: str) -> dict[str, Any]:
        self._guard.withhold(what)
        return {}


class GuardedContext(Context):
    """Its node must have no line to a master or a daemon."""

    def __init__(self, node: Node, guard: Guard) -> None:
        super().__init__(node, Job("check"))
        self.guard = guard
        self._settings = node.opts
        self.opts = node.opts.copy(**deep_copy(dict(node.opts)))
        self.custom = CustomModules(node.opts, self.fileserver)
        self.catalog = _GuardedCatalog(self)

    @cached_property
    def host(self) -> Host:
        return Host(self.opts, self.grains, _NoShell())

    def make_renderer(self, scope: RenderScope) -> Renderer:
        return GuardedRenderer(scope, self)

    @contextlib.contextmanager
    def seeing_pillar(self, pillar: dict[str, Any]) -> Iterator[None]:
        """Render with another pillar, of which no key counts as missing."""
        outer = self.pillar, self.guard.on_missing_pillar
        self.pillar, self.guard.on_missing_pillar = pillar, lambda key: None
        try:
            yield
        finally:
            self.pillar, self.guard.on_missing_pillar = outer

    def restore_settings(self) -> None:
        """A template can edit `opts`, and so could name a git remote or a program for what is read after it."""
        if self.opts != self._settings:
            self.opts.clear()
            self.opts.update(deep_copy(dict(self._settings)))


class GuardedRenderer(Renderer):
    def __init__(self, scope: RenderScope, ctx: GuardedContext) -> None:
        super().__init__(scope)
        self._ctx = ctx
        self._guard = ctx.guard

    @cached_property
    def jinja(self) -> Any:
        from natron.render.jinja.engine import Jinja

        engine = Jinja(self.scope)
        engine._environments = _GuardedEnvironments(self._guard)
        return engine

    def _run(self, stages: list[Stage], data: Any, document: Document) -> Any:
        guard = self._guard
        if document.path:
            guard.files.add(file := shown_file(self.scope, document.source, document.saltenv))
            if isinstance(data, str) and (finding := unrendered_jinja(data, document)):
                guard.findings.append(finding._replace(file=file))
        guard.open_documents.append(document)
        try:
            if code := next((each for each in stages if each.is_users_own or each.name not in policy.RENDERERS), None):
                return self._without_running(code, stages, data, document)
            stages = [each._replace(run=with_stand_ins) if each.name in policy.DECRYPTERS else each for each in stages]
            result = super()._run(stages, data, document)
            if isinstance(self.scope, PillarScope) and document.parsed_text and "yaml" in document.stage_names:
                guard.note_numbers(document.parsed_text, document.position, document)
            return result
        finally:
            guard.open_documents.pop()
            if not guard.open_documents:
                self._ctx.restore_settings()

    def _without_running(self, code: Stage, stages: list[Stage], data: Any, document: Document) -> Any:
        is_python = code is stages[0] and code.name in ("py", "pyobjects") and not code.is_users_own
        text = as_python(str(data)) if code.name == "pyobjects" else str(data)
        if is_python and isinstance(error := parse_python(text), SyntaxError):
            raise RenderError(
                f"Python syntax error: {error.msg}", position=document.position(error.lineno), code="syntax"
            )
        stand_in = self._guard.withhold(f"The renderer '{code.name}'")
        return {} if document.is_sls or (document.source.endswith(".sls") and "sls" in document.variables) else stand_in


class _GuardedEnvironments(dict[str, Any]):
    """Restricts each Jinja environment as it is made."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard

    def __setitem__(self, key: str, environment: Any) -> None:
        self._guard.restrict(environment)
        is_safe = environment.is_safe_attribute
        # `opts.paths` has a method that makes folders.
        environment.is_safe_attribute = lambda obj, *rest: not isinstance(obj, Paths) and is_safe(obj, *rest)
        super().__setitem__(key, environment)
