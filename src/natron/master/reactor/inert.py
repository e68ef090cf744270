"""Keeps what a reactor's template prints from being read as YAML, since any minion can write an event's data.

A value that YAML could misread is printed as a stand-in, and put back once the text has been parsed. So it arrives
whole, inside the one scalar where the template's author put it.
"""

from __future__ import annotations

import functools
import re
import secrets
from collections.abc import Callable, Iterator
from typing import Any

import jinja2
from jinja2.runtime import Context, Macro

from natron.data.yamlio import load_yaml, plain_scalar
from natron.errors import Position, RenderError
from natron.ports import RenderScope
from natron.render.document import Document
from natron.render.jinja.engine import Jinja
from natron.render.jinja.environment import Environment
from natron.render.jinja.library import printable
from natron.render.pipeline import Stage
from natron.render.renderer import Renderer

_is_harmless = re.compile(r"[\w/][\w/.+-]*", re.ASCII).fullmatch
_SERIALIZERS = ("json", "tojson", "yaml", "yaml_encode", "yaml_dquote", "yaml_squote", "python")


class _Markup(str):
    """YAML that the author wrote: a macro's output, or what the `safe` filter vouches for."""


class _Serialized(str):
    """A serializer's output, which stands for `value` when it is a whole unquoted scalar."""

    value: Any


class StandIns:
    """The values held back from one render. `event` is what must stay text even where it reads as a number or truth."""

    def __init__(self, event: Any = None) -> None:
        self._event = event
        self._mark = str(10**19 + secrets.randbelow(10**19))
        self._held: list[tuple[str, Any]] = []

    def print(self, value: Any) -> Any:
        if isinstance(value, _Markup | jinja2.Undefined | int | float | None):
            return value
        if isinstance(value, _Serialized | dict | list | tuple):
            # All digits, so that the parser itself tells whether it stood alone and unquoted.
            data = value.value if isinstance(value, _Serialized) else printable(value)
            return self._hold(str(printable(value)), data) + "1"
        text = str(value)
        if not text or (_is_harmless(text) and (plain_scalar(text) == text or text not in _texts(self._event))):
            return text
        return self._hold(text, None) + "x"

    def restore(self, data: Any) -> Any:
        if not self._held:
            return data
        if isinstance(data, dict):
            return {self._restore_key(key): self.restore(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.restore(item) for item in data]
        if isinstance(data, int) and self._mark in (digits := str(data)):
            alone = len(digits) == len(self._mark) + 8
            return self._held[int(digits[-8:-1])][1] if alone else self.expand(digits)
        return self.expand(data)

    def expand(self, text: Any) -> Any:
        if not isinstance(text, str) or self._mark not in text:
            return text
        return re.sub(self._mark + r"(\d{7})[1x]", lambda found: self._held[int(found[1])][0], str(text))

    def _restore_key(self, key: Any) -> Any:
        restored = self.restore(key)
        return str(restored) if isinstance(restored, dict | list) else restored

    def _hold(self, text: str, value: Any) -> str:
        self._held.append((self.expand(text), self.restore(value)))
        return f"{self._mark}{len(self._held) - 1:07d}"


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in [*data, *data.values()] if isinstance(data, dict) else data:
            yield from _texts(item)


class InertRenderer(Renderer):
    """Set `stand_ins` before each render, and pass the result through its `restore`."""

    def __init__(self, scope: RenderScope) -> None:
        super().__init__(scope, scope.make_renderer(scope).salt_library)
        self.stand_ins = StandIns()
        self.jinja = _Jinja(self)

    def _run(self, stages: list[Stage], data: Any, document: Document) -> Any:
        if any(stage.name == "mako" and not stage.is_users_own for stage in stages):
            raise RenderError(
                "A reactor file cannot use Mako, which would let an event's text be read as YAML",
                position=Position(document.source, 1),
                hint="Write it in Jinja, or as #!py",
            )
        return super()._run(stages, data, document)


class _Jinja(Jinja):
    def __init__(self, renderer: InertRenderer) -> None:
        super().__init__(renderer.scope)
        self._renderer = renderer

    def _new_environment(self, options: dict[str, Any]) -> Environment:
        return _Environment(self._renderer, options)


class _Environment(Environment):
    """Text captured by a block or macro may hold stand-ins. Filters and functions get the real text."""

    def __init__(self, renderer: InertRenderer, options: dict[str, Any]) -> None:
        super().__init__(renderer.scope, options)
        self._renderer = renderer
        self.finalize = lambda value: renderer.stand_ins.print(value)
        own = {
            "safe": _Markup,
            "indent": functools.partial(_indent, self.filters["indent"]),
            "load_yaml": self._loading(self.filters["load_yaml"]),
            "load_json": self._loading(self.filters["load_json"]),
            "dict_to_sls_yaml_params": self._as_arguments,
        }
        self.filters.update({name: _serializing(self.filters[name]) for name in _SERIALIZERS})
        self.filters.update({name: self._given_real_text(each) for name, each in self.filters.items()} | own)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(function, Macro):
            return _Markup(super().call(context, function, *args, **kwargs))
        expand = self._renderer.stand_ins.expand
        return super().call(context, function, *map(expand, args), **{k: expand(v) for k, v in kwargs.items()})

    def _given_real_text(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            return function(*map(self._renderer.stand_ins.expand, args), **kwargs)

        return call

    def _loading(self, load: Callable[..., Any]) -> Callable[[Any], Any]:
        return lambda text: self._renderer.stand_ins.restore(load(text))

    def _as_arguments(self, value: dict[Any, Any], flow_style: bool = False) -> str:
        show = self._renderer.stand_ins.print
        return _Markup("\n".join(f"- {show({key: item})}" for key, item in value.items()))


def _serializing(serialize: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> str:
        text = _Serialized(serialize(*args, **kwargs))
        text.value = load_yaml(str(text))
        return text

    return call


def _indent(indent: Callable[..., str], text: Any, *args: Any, **kwargs: Any) -> str:
    """Data needs no indenting, since its stand-in is one word."""
    if isinstance(text, _Serialized):
        return text
    indented = indent(text, *args, **kwargs)
    return _Markup(indented) if isinstance(text, _Markup) else indented
