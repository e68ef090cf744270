"""Gathers Salt's filters, tests and global functions, and adds those that need the running template."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import jinja2
from jinja2.runtime import Context

from natron.data.yamlio import Ordered, dump_yaml, load_yaml
from natron.errors import ArgumentError, Position, RenderError
from natron.ports import RenderScope
from natron.render.filters import FILTERS, addresses, formats, hashing, lists, mappings, paths, text  # noqa: F401
from natron.render.functions import Family
from natron.render.impurity import watch_impure
from natron.render.jinja.tracing import Module

_UNFOLDED = 1 << 30
_NESTED = (dict, list, tuple)


def install(environment: jinja2.Environment, scope: RenderScope) -> None:
    environment.filters.update(FILTERS)
    environment.filters.update(
        load_yaml=_load_yaml,
        load_json=_load_json,
        load_text=str,
        method_call=_method_call,
        http_query=_http_query,
    )
    environment.tests.update(
        list=lists.is_list, match=_matches, defined=_is_defined, undefined=lambda value: not _is_defined(value)
    )
    environment.globals.update(
        {"odict": Ordered, "raise": _raise, "ifelse": _ifelse, "show_full_context": _show_full_context}
    )
    for table in (environment.filters, environment.globals):
        watch_impure(scope, table)


def install_users(environment: jinja2.Environment, functions: Mapping[str, Callable[..., Any]]) -> None:
    """Add users' own, named as in `filters.shout`. Each takes the template's context first."""

    def hidden(function: Callable[..., Any]) -> Callable[..., Any]:
        """A template can read the attributes of a global, and those of a bound function lead to the job."""
        return jinja2.pass_context(lambda *args, **kwargs: function(*args, **kwargs))

    for name, function in functions.items():
        table, _, own_name = name.partition(".")
        getattr(environment, table)[own_name] = hidden(function)


def printable(value: Any) -> Any:
    """What `{{ value }}` prints. Nested data reads as YAML, and an undefined item inside it is an error."""
    return _literal(value) if isinstance(value, _NESTED) else value


class _Bare(str):
    __repr__ = str.__str__


def _literal(value: Any) -> Any:
    if isinstance(value, str):
        return str.__str__(value)
    if value is None or isinstance(value, int | float | bytes):
        return value
    if isinstance(value, dict | Mapping):
        return {key: _entry(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_literal(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return _Bare(value)


def _entry(value: Any) -> Any:
    """A mapping's value. YAML reads escapes such as `\\n` only inside double quotes."""
    if isinstance(value, str) and any(char in value for char in "\n\r\t"):
        return _Bare(dump_yaml(str.__str__(value), default_style='"', width=_UNFOLDED).removesuffix("\n"))
    return _literal(value)


def _load(load: Callable[[str], Any], value: Any) -> Any:
    if not isinstance(value, str | Module | jinja2.Undefined):
        raise ArgumentError(f"Only text can be loaded, not {type(value).__name__}")
    try:
        return load(str(value))
    except RenderError as error:
        line = error.position.line if error.position else None
        if isinstance(value, Module):
            error.position = value._line_map.position(line) if line else Position(value.__name__ or "")
        else:
            error.message += f" (line {line} of the loaded text)" if line else ""
            error.position = None
        raise


def _load_yaml(value: Any) -> Any:
    """The data in YAML text."""
    return _load(load_yaml, value)


def _load_json(value: Any) -> Any:
    """The data in JSON text."""
    from natron.data.serializers import load_json

    return _load(load_json, value)


@jinja2.pass_context
def _method_call(context: Context, obj: Any, f_name: str, *args: Any, **kwargs: Any) -> Any:
    """Call a method by name, under the sandbox's rules. Gives None if there is no such method."""
    sandbox: Any = context.environment
    return sandbox.call(context, sandbox.getattr(obj, f_name), *args, **kwargs) if hasattr(obj, f_name) else None


@jinja2.pass_environment
def _http_query(environment: Any, url: str, method: str = "GET", **options: Any) -> Any:
    """The result of `http.query`."""
    return environment.scope.functions["http.query"](url, method=method, **options)


def _is_defined(value: Any) -> bool:
    return bool(value) if isinstance(value, Family) else not isinstance(value, jinja2.Undefined)


def _matches(txt: str, rgx: str, ignorecase: bool = False, multiline: bool = False) -> bool:
    return text.regex_match(txt, rgx, ignorecase, multiline) is not None


def _raise(message: Any) -> None:
    raise RenderError(f"Jinja error: {message}")


@jinja2.pass_environment
def _ifelse(environment: Any, *args: Any, minion_id: str | None = None) -> Any:
    """`ifelse(condition, value, ..., otherwise)`. A condition that is text is a compound target."""
    if len(args) % 2 == 0:
        raise ArgumentError("ifelse takes pairs of a condition and a value, and then a default")
    for condition, value in zip(args[::2], args[1::2], strict=False):
        if isinstance(condition, str):
            condition = environment.scope.functions["match.compound"](condition, minion_id=minion_id)
        if condition:
            return value
    return args[-1]


@jinja2.pass_context
def _show_full_context(context: Context) -> dict[str, Any]:
    return {name: value for name, value in context.get_all().items() if not callable(value)}
