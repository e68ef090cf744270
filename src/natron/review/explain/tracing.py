"""Renders a map file while noting each place where data enters it, and renders it again with one of them changed.

Changing a place shows whether a value comes from there, whichever functions and filters carry it on the way.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, Literal, NamedTuple

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from natron.data.lookup import ABSENT
from natron.data.merge import clone, deep_copy
from natron.data.yamlio import outline_yaml
from natron.errors import Position
from natron.render.jinja.tracing import Template
from natron.review.guard import Guard, GuardedContext

Keys = tuple[Any, ...]
_LITERAL = "natron_literal"


class Inlet(NamedTuple):
    """One way in for data: the pillar, a loaded file or block, or a literal of a template."""

    kind: Literal["pillar", "loaded", "literal"]
    file: str = ""
    number: int = 0


class Place(NamedTuple):
    inlet: Inlet
    keys: Keys


class _Seen(NamedTuple):
    data: Any
    locate: Callable[[Keys], Position]


PILLAR = Inlet("pillar")


class Tracer(Guard):
    """`seen` has the data of the latest render that was to be noted, in the order in which it came in."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: dict[Inlet, _Seen] = {}
        self._edits: Mapping[Place, Any] = {}
        self._is_noting = False
        self._code: dict[tuple[str, str], Any] = {}
        self._sources: dict[str, str] = {}

    def exported(self, ctx: GuardedContext, path: str, edits: Mapping[Place, Any], *, is_noted: bool) -> dict[str, Any]:
        """The variables that a file sets. An edit replaces the value at a place, or with `ABSENT` removes it."""
        self._edits, self._is_noting = edits, is_noted
        if is_noted:
            self.seen = {}
        found: list[Any] = []
        variables = {"__path": path, "__found": found, "sls": path.rpartition("/")[0].replace("/", ".")}
        text = "{% import __path as __map with context %}{% do __found.append(__map) %}"
        with ctx.seeing_pillar(self._let_in(PILLAR, deep_copy(dict(ctx.pillar)), lambda keys: Position("pillar"))):
            ctx.renderer.render_template(text, source="<explain>", path=path, saltenv=ctx.saltenv, variables=variables)
        return {name: value for name, value in vars(found[0]).items() if not name.startswith("_")}

    def places(self) -> Iterator[tuple[Place, Any]]:
        for inlet, seen in self.seen.items():
            yield from ((Place(inlet, keys), value) for keys, value in leaves(seen.data))

    def position(self, place: Place) -> Position:
        return self.seen[place.inlet].locate(place.keys)

    def restrict(self, environment: Any) -> None:
        super().restrict(environment)
        for name in ("load_yaml", "load_json"):
            environment.filters[name] = partial(self._load, environment.filters[name])
        environment.filters[_LITERAL] = self._literal
        environment.template = partial(self._template, environment)

    def _template(self, environment: Any, text: str, name: str, variables: dict[str, Any]) -> Any:
        """Compiled apart from the shared cache, since each literal is made to pass through a filter."""
        if (name, text) not in self._code:
            self._sources[name] = text
            tree = _MarkLiterals(name).visit(environment.parse(text, name, name))
            self._code[name, text] = environment.compile(tree.set_environment(environment), name, name)
        return Template.from_code(environment, self._code[name, text], variables)

    def _literal(self, value: Any, file: str, number: int, line: int, lines: dict[Any, int]) -> Any:
        inlet = Inlet("literal", file, number)
        return self._let_in(inlet, value, lambda keys: Position(file, lines.get(keys[0], line) if keys else line))

    def _load(self, load: Callable[[Any], Any], text: Any) -> Any:
        if lines := getattr(text, "_line_map", None):
            inlet, position = Inlet("loaded", text.__name__), lines.position
        else:
            here = self._running_line()
            source = self._sources.get(here.file, "")
            inlet, position = Inlet("loaded", here.file, here.line or 0), partial(_in_block, here, source, str(text))
        return self._let_in(inlet, load(text), lambda keys: position(outline_yaml(str(text)).line_of(keys)))

    def _let_in(self, inlet: Inlet, data: Any, locate: Callable[[Keys], Position]) -> Any:
        for place, value in self._edits.items():
            if place.inlet == inlet:
                data = _edited(data, place.keys, value)
        if self._is_noting and inlet not in self.seen:
            self.seen[inlet] = _Seen(clone(data), locate)
        return data


class _MarkLiterals(NodeTransformer):
    """Passes each constant, list and mapping of a template through a filter that is told where it stands."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._count = 0

    def visit_Const(self, node: nodes.Expr) -> nodes.Node:
        return self._marked(node, {})

    def visit_List(self, node: nodes.List) -> nodes.Node:
        self.generic_visit(node)
        return self._marked(node, {})

    def visit_Dict(self, node: nodes.Dict) -> nodes.Node:
        for pair in (each for each in node.items if not isinstance(each.value, nodes.Const)):
            pair.value = self.visit(pair.value)
        return self._marked(node, {each.key.value: each.lineno for each in node.items if type(each.key) is nodes.Const})

    def _marked(self, node: nodes.Expr, lines: dict[Any, int]) -> nodes.Node:
        self._count += 1
        where = [nodes.Const(each) for each in (self._file, self._count, node.lineno, lines)]
        return nodes.Filter(node, _LITERAL, where, [], None, None).set_lineno(node.lineno)


def _in_block(tag: Position, source: str, text: str, line: int) -> Position:
    """A line of a `load_yaml` block, if the file has it as it is; otherwise the line that loads the text."""
    wanted, earlier = text.split("\n")[line - 1], text.split("\n")[: line - 1]
    written = list(enumerate(source.split("\n"), 1))[(tag.line or 1) - 1 :]
    same = [number for number, each in written if each == wanted]
    return Position(tag.file, next(iter(same[earlier.count(wanted) :]), tag.line))


def leaves(data: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """A list is one value, since sources set lists whole."""
    if isinstance(data, dict) and data:
        for key, value in data.items():
            yield from leaves(value, (*keys, key))
    else:
        yield keys, data


def _edited(data: Any, keys: Keys, value: Any) -> Any:
    if not keys:
        return deep_copy(value)
    if not isinstance(data, dict) or keys[0] not in data:
        return data
    copy = data.copy()
    if len(keys) == 1 and value is ABSENT:
        del copy[keys[0]]
    else:
        copy[keys[0]] = _edited(data[keys[0]], keys[1:], value)
    return copy
