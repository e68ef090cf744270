"""Resolves names to the functions of users' modules and extensions, running only the files that may hold them."""

from __future__ import annotations

import sys
import types
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

from natron.compat import extensions, jinja
from natron.compat.sources import Folder, Source, module_of, own_folders, prepare_imports, prepare_siblings, sources_in
from natron.config import Config
from natron.sdk.context import Context
from natron.sdk.registry import REGISTRIES, Plugin


class _Loaded(NamedTuple):
    """What became of one file: its plugins, or why there are none."""

    plugins: dict[str, Plugin]
    reason: str | None = None
    module: types.ModuleType | None = None


class UserModules:
    """One job's view. `__virtual__` is asked once per instance, so `reload_modules` asks it again."""

    def __init__(self, opts: Config) -> None:
        self._opts = opts
        self._sources: dict[str, list[Source]] = {}
        self._claims: dict[Source, frozenset[str] | None] = {}
        self._loaded: dict[Source, _Loaded] = {}
        self._extensions = extensions.activate(opts.paths.extensions)
        self._prepared: set[Folder] = set()

    def find(self, ctx: Context, kind: str, name: str) -> Plugin | None:
        if kind == "jinja":
            return Plugin(name, lambda ctx: self._jinja_library(ctx)) if self._jinja_sources else None
        for source in self._candidates(kind, name.partition(".")[0]):
            if plugin := self._load(ctx, source).plugins.get(name):
                return plugin
        return None

    def names(self, ctx: Context, kind: str, family: str | None = None) -> list[str]:
        sources = self._candidates(kind, family) if family else self._of_kind(kind)
        names = {name for source in sources for name in self._load(ctx, source).plugins}
        return sorted(name for name in names if not family or name.startswith(f"{family}."))

    def why_missing(self, ctx: Context, kind: str, family: str) -> str | None:
        from natron.data.published import extension_with
        from natron.errors import did_you_mean

        named = self.files_of(kind, family)
        for source in named:
            loaded = self._load(ctx, source)
            if members := [name.partition(".")[2] for name in loaded.plugins if name.startswith(f"{family}.")]:
                return f"{source.shown_as} has only {', '.join(members[:30])}{', ...' if members[30:] else ''}"
        for source in named:
            loaded = self._load(ctx, source)
            if loaded.reason:
                return loaded.reason
            if source.stem == family and not loaded.plugins:
                return f"{source.shown_as} has no functions"
            if source.stem == family:
                return f"{source.shown_as} loads under the name '{next(iter(loaded.plugins)).partition('.')[0]}'"
        if not extension_with(kind, family) and (kind not in REGISTRIES or not REGISTRIES[kind].names(family)):
            hint = did_you_mean(family, [source.stem for source in self._of_kind(kind)])
            return hint and f"there is no such module. {hint}"
        return None

    @cached_property
    def _jinja_sources(self) -> dict[str, Source]:
        sources = [source for kind in jinja.HOMES for source in self._of_kind(kind)]
        return {name: source for source in reversed(sources) for name in jinja.declared(source.path)}

    def _jinja_library(self, ctx: Context) -> dict[str, Callable[..., Any]]:
        return {name: partial(self._call_for_jinja, ctx, name) for name in self._jinja_sources}

    def _call_for_jinja(self, ctx: Context, name: str, /, *args: Any, **kwargs: Any) -> Any:
        from natron.compat.plugins import UserFunction
        from natron.errors import RenderError

        source = self._jinja_sources[name]
        _plugins, reason, module = self._load(ctx, source)
        if not module or not (function := vars(module).get(jinja.REGISTERED, {}).get(name)):
            table, _, own_name = name.partition(".")
            why = reason or f"{source.shown_as} did not register it"
            raise RenderError(f"The Jinja {table.removesuffix('s')} '{own_name}' is not available: {why}")
        return UserFunction(name, jinja.taking_context(function), module, source).invoke(ctx, *args, **kwargs)

    def _of_kind(self, kind: str) -> list[Source]:
        if kind not in self._sources:
            folders = [*own_folders(self._opts, kind), *extensions.folders(self._extensions, kind)]
            by_stem: dict[tuple[str, str], Source] = {}
            for source in (source for folder in folders for source in sources_in(folder, kind)):
                by_stem.setdefault((source.folder.package, source.stem), source)
                self._claims[source] = source.claims()
            self._sources[kind] = list(by_stem.values())
        return self._sources[kind]

    def files_of(self, kind: str, family: str) -> list[Source]:
        """The files that are named for a family, or say that they load as it. None is run."""
        return [each for each in self._of_kind(kind) if family == each.stem or family in (self._claims[each] or ())]

    def _candidates(self, kind: str, family: str) -> Iterator[Source]:
        sources, named = self._of_kind(kind), self.files_of(kind, family)
        yield from named
        # A `__virtual__` may compute its name, but need not be run to see whether it hides a built-in family.
        unnamed = [each for each in sources if self._claims[each] is not None and not each.folder.package]
        if unnamed and not named and (kind not in REGISTRIES or family not in REGISTRIES[kind].families()):
            yield from unnamed

    def _load(self, ctx: Context, source: Source) -> _Loaded:
        if source in self._loaded:
            return self._loaded[source]
        import logging

        from natron.compat.faults import UserFault
        from natron.compat.scope import serving

        if not self._prepared:
            prepare_imports(self._opts)
        if source.folder not in self._prepared:
            self._prepared.add(source.folder)
            prepare_siblings(source.folder)
        # Set first, so that a module that calls its own family while loading gets the built-in one.
        self._loaded[source] = _Loaded({}, f"{source.shown_as} is still loading")
        try:
            with serving(ctx), ctx.keeping_retcode():
                self._loaded[source] = _admit(module_of(source, self._opts), source)
        except (Exception, SystemExit) as error:
            fault = str(UserFault(error, source.path, source.shown_as))
            self._loaded[source] = _Loaded(_failing(source, error), fault)
            level = logging.DEBUG if source.folder.package else logging.ERROR
            logging.getLogger(__name__).log(level, "Cannot load %s", ctx.secrets.redact(fault))
        return self._loaded[source]


def _failing(source: Source, error: BaseException) -> dict[str, Plugin]:
    """Nothing asks for a grain function by name, so a file of them that does not load must speak up when they run."""
    from natron.compat.plugins import UserFunction

    def fail() -> None:
        raise error

    name = f"{source.stem}.*"
    return {name: UserFunction(name, fail, types.ModuleType(name), source)} if source.kind == "grains" else {}


def _admit(module: types.ModuleType, source: Source) -> _Loaded:
    from natron.compat.plugins import UserFunction
    from natron.compat.states import HOOKS, UserState

    namespace = module.__dict__
    if callable(initialise := namespace.get("__init__")):
        initialise(namespace["__opts__"])
    verdict = namespace["__virtual__"]() if "__virtual__" in namespace else True
    verdict, reason = (*verdict, None)[:2] if isinstance(verdict, tuple) else (verdict, None)
    if not verdict:
        return _Loaded({}, f"{source.shown_as}: {reason or f'its __virtual__ returned {verdict}'}", module)
    family = verdict if isinstance(verdict, str) else namespace.get("__virtualname__", source.stem)
    is_state, aliases = source.kind == "states", namespace.get("__func_alias__", {})
    plugins: dict[str, Plugin] = {}
    for each in (family, *namespace.get("__virtual_aliases__", ())):
        for member, function in _functions(module):
            if not (is_state and member in HOOKS):
                name = f"{each}.{aliases.get(member, member)}"
                plugins[name] = (UserState if is_state else UserFunction)(name, function, module, source)
    return _Loaded(plugins, None, module)


def _functions(module: types.ModuleType) -> Iterator[tuple[str, Callable[..., Any]]]:
    """Its public functions, without those that it merely imported from a library."""
    listed = module.__dict__.get("__load__")
    for name, value in list(module.__dict__.items()):
        if name.startswith("_") or (listed is not None and name not in listed):
            continue
        if isinstance(value, partial):
            yield name, value
        elif isinstance(value, types.FunctionType) or (callable(value) and "__wrapped__" in dir(value)):
            home = str(value.__module__)
            is_imported = getattr(sys.modules.get(home), value.__name__, None) is value
            if listed or home.startswith(module.__name__) or not is_imported:
                yield name, value
