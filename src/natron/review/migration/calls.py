"""The execution functions that a template calls, in all its branches."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import jinja2
from jinja2 import nodes

from natron.render.jinja.tags import DataTags
from natron.review.unknown import UNKNOWN

_NAME = re.compile(r"\w+\.\w+")
_CALL = re.compile(r"""\bsalt(?:\[\s*["'](\w+\.\w+)["']\s*\]|\.(\w+\.\w+)\s*\()""")
_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.S)
_MAKO = re.compile(r"\$\{.*?\}|<%.*?%>|^[ \t]*%[^\n]*", re.S | re.M)


class Call(NamedTuple):
    """`args` is None where the arguments cannot be told. `is_guarded` says that the file asks whether it exists."""

    line: int
    kind: str
    name: str
    args: Sequence[Any] | None = None
    kwargs: Mapping[str, Any] = {}
    is_guarded: bool = False


def template_calls(text: str) -> Iterator[Call]:
    if "salt" not in text or not _TAG.search(text):
        return
    try:
        tree = _environment().parse(text)
    except (jinja2.TemplateSyntaxError, RecursionError):  # It may have delimiters of its own.
        yield from _named_in(_TAG, text)
        return
    # Where it has data of that name, as a formula for Salt itself may, `salt.a.b` says nothing.
    steps = 1 if any(each.name == "salt" and each.ctx != "load" for each in tree.find_all(nodes.Name)) else 2
    asked = set(_asked_for(tree))
    called = {id(each.node): each for each in tree.find_all(nodes.Call)}
    for node in tree.find_all((nodes.Getitem, nodes.Getattr)):
        name, call = _function(node, steps), called.get(id(node))
        if not name or (isinstance(node, nodes.Getattr) and not call):
            continue
        found = Call(node.lineno, "modules", name, is_guarded=name in asked)
        if call and not (call.dyn_args or call.dyn_kwargs):
            kwargs = {str(each.key): _value(each.value) for each in call.kwargs}
            found = found._replace(args=[*map(_value, call.args)], kwargs=kwargs)
        yield found


def mako_calls(text: str) -> Iterator[Call]:
    return _named_in(_MAKO, text)


def _named_in(tags: re.Pattern[str], text: str) -> Iterator[Call]:
    for tag in tags.finditer(text):
        for match in _CALL.finditer(tag[0]):
            yield Call(text.count("\n", 0, tag.start() + match.start()) + 1, "modules", match[1] or match[2])


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols", DataTags])


def _function(node: nodes.Node, most_steps: int = 2) -> str | None:
    """The name in `salt['a.b']` or `salt.a.b`."""
    steps: list[str] = []
    while isinstance(node, nodes.Getitem | nodes.Getattr) and len(steps) < most_steps:
        step = node.attr if isinstance(node, nodes.Getattr) else getattr(node.arg, "value", "")
        steps, node = [str(step), *steps], node.node
    name = ".".join(steps)
    return name if isinstance(node, nodes.Name) and node.name == "salt" and _NAME.fullmatch(name) else None


def _asked_for(tree: nodes.Template) -> Iterator[Any]:
    """The names in `'a.b' in salt` and `salt['a.b'] is defined`."""
    for node in tree.find_all((nodes.Compare, nodes.Test)):
        if isinstance(node, nodes.Test):
            yield _function(node.node)
        elif isinstance(node, nodes.Compare) and getattr(node.ops[0].expr, "name", None) == "salt":
            yield _value(node.expr)


def _value(node: nodes.Node) -> Any:
    return node.value if isinstance(node, nodes.Const) else UNKNOWN
