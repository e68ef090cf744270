"""The `pyobjects` renderer: Python in which a call such as `File.managed(...)` declares a state."""

from __future__ import annotations

import builtins
import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

from natron.errors import RenderError, did_you_mean
from natron.fileserver.urls import parse_salt_url
from natron.ports import RenderScope
from natron.render.document import Document, decode
from natron.render.python import execute, module_globals
from natron.render.stateconf import is_requisite

_TREE_IMPORT = re.compile(
    r"^(?P<indent>[ \t]*)(?:import|from)[ \t]+(?P<url>salt://\S+)(?:[ \t]+import[ \t]+(?P<names>[^#\r\n]+))?.*", re.M
)


def run_pyobjects(text: str, document: Document) -> dict[Any, Any]:
    states = _States()
    _run(text, document, states, ())
    return states.data


def as_python(text: str) -> str:
    """The same lines, less the imports from `salt://`, which are not Python's syntax."""
    return _TREE_IMPORT.sub(r"\g<indent>pass", text)


class _Extension(NamedTuple):
    """The ID of a state that is declared elsewhere."""

    id: Any


class _States:
    """What the calls of one file have declared."""

    def __init__(self) -> None:
        self.data: dict[Any, Any] = {}
        self.enclosing: list[_Requisite] = []

    def include(self, *names: Any) -> None:
        self.data.setdefault("include", []).extend(names)

    def declare(self, family: str, function: str, id_: Any, /, **arguments: Any) -> _Requisite:
        holder = self.data
        if isinstance(id_, _Extension):
            holder, id_ = self.data.setdefault("extend", {}), id_.id
        declarations = holder.setdefault(id_, {})
        if any(each.partition(".")[0] == family for each in declarations):
            raise RenderError(f"The ID '{id_}' already has a {family} state", hint="Give each state its own ID")
        for kind in filter(is_requisite, arguments):
            given = arguments[kind]
            targets = given if isinstance(given, list | tuple) else [] if given is None else [given]
            arguments[kind] = [each.target if isinstance(each, _Requisite) else each for each in targets]
        for each in self.enclosing:
            arguments.setdefault(each.kind, []).append(each.target)
        declarations[f"{family}.{function}"] = [{key: arguments[key]} for key in sorted(arguments)]
        return _Requisite(self, {family: id_}, "require")


@dataclass
class _Requisite:
    """Names a state. Inside `with`, every state that is declared gets it as a requisite."""

    states: _States
    target: dict[str, Any]
    kind: str

    def __enter__(self) -> _Requisite:
        self.states.enclosing.append(self)
        return self

    def __exit__(self, *raised: object) -> None:
        self.states.enclosing.pop()


class _Family:
    """`File.managed(ID, ...)` declares a state, and `File(ID)` names one."""

    def __init__(self, states: _States, family: str, members: list[str]) -> None:
        self._states, self._family, self._members = states, family, members

    def __getattr__(self, function: str) -> Callable[..., _Requisite]:
        if (name := f"{self._family}.{function}") not in self._members:
            raise AttributeError(f"There is no state {name}. {did_you_mean(name, self._members) or ''}".strip())
        return partial(self._states.declare, self._family, function)

    def __call__(self, id_: Any, requisite: str = "require") -> _Requisite:
        if not is_requisite(requisite):
            raise ValueError(f"'{requisite}' is not a requisite")
        return _Requisite(self._states, {self._family: id_}, requisite)


class _Builtins(dict[str, Any]):
    """Finds `SshKnownHosts` when a file first names it, so that only the families in use are loaded."""

    def __init__(self, scope: RenderScope, states: _States) -> None:
        super().__init__(vars(builtins))
        self._scope, self._states = scope, states

    def __missing__(self, name: str) -> _Family:
        family = re.sub("(?<=.)(?=[A-Z])", "_", name).lower()
        if not (name[0].isupper() and (members := self._scope.plugin_names("states", family))):
            raise KeyError(name)
        return self.setdefault(name, _Family(self._states, family, members))


def _map_class(scope: RenderScope) -> type:
    class Map:
        """A subclass takes the attributes of each inner class that matches a grain, then those of the pillar."""

        def __init_subclass__(cls) -> None:
            priority = list(getattr(cls, "priority", ()))
            choices = [
                (getattr(inner, "__grain__", "os_family"), getattr(inner, "__match__", name), vars(inner))
                for name, inner in vars(cls).items()
                if isinstance(inner, type) and not name.startswith("_")
            ]
            choices.sort(key=lambda choice: priority.index(choice[0]) if choice[0] in priority else -1)
            values: dict[str, Any] = {}
            for grain, match, attributes in choices:
                if scope.functions["grains.filter_by"]({match: True}, grain=grain):
                    values |= {key: value for key, value in attributes.items() if not key.startswith("_")}
            if key := getattr(cls, "merge", None):
                overrides = scope.functions["pillar.get"](key, {}) or {}
                if not isinstance(overrides, Mapping):
                    raise RenderError(f"The pillar key '{key}', which {cls.__name__} merges, is not a mapping")
                values |= overrides
            for key, value in values.items():
                setattr(cls, key, value)

    return Map


def _run(text: str, document: Document, states: _States, importers: tuple[str, ...]) -> dict[str, Any]:
    scope = document.scope

    def getter(family: str) -> Callable[..., Any]:
        return lambda *args, **kwargs: scope.functions[f"{family}.get"](*args, **kwargs)

    namespace = module_globals(document) | {each: getter(each) for each in ("pillar", "grains", "mine", "config")}
    namespace |= {"include": states.include, "extend": _Extension, "Map": _map_class(scope)}
    namespace["__builtins__"] = _Builtins(scope, states)
    for found in _TREE_IMPORT.finditer(text):
        try:
            namespace |= _imported(found["url"], found["names"], document, states, (*importers, document.source))
        except RenderError as error:
            error.position = error.position or document.position(text.count("\n", 0, found.start()) + 1)
            raise
    execute(as_python(text), namespace, document)
    return namespace


def _imported(
    url: str, names: str | None, importer: Document, states: _States, importers: tuple[str, ...]
) -> dict[str, Any]:
    """An import declares no states, though a function that it brings does when it is called."""
    path, saltenv = parse_salt_url(url, importer.saltenv)
    if path in importers:
        raise RenderError(f"These files import one another: {', '.join([*importers, path])}")
    if (local := importer.scope.fileserver.local_path(path, saltenv)) is None:
        raise RenderError(f"There is no file '{path}' in environment '{saltenv}'")
    with open(local, "rb") as file:
        text = decode(file.read(), path).removeprefix("\ufeff")
    declared, states.data = states.data, {}
    offered = _run(text, Document(importer.renderer, path, path, saltenv, importer.variables), states, importers)
    states.data = declared
    if not names:
        return {posixpath.splitext(posixpath.basename(path))[0]: SimpleNamespace(**offered)}
    wanted = [each.split() for each in names.strip("() \t").split(",") if each.strip()]
    for name, *_ in wanted:
        if name not in offered:
            raise RenderError(f"{url} does not define '{name}'", hint=did_you_mean(name, offered))
    return {words[-1]: offered[words[0]] for words in wanted}
