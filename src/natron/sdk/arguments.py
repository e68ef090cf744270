"""Checks a call against a function's signature and normalises its values, once, at the boundary."""

from __future__ import annotations

import contextlib
import os
import types
import typing
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any

from natron.errors import ArgumentError, did_you_mean

Converter = Callable[[Any], Any]
"""Gives the normal form of a value, or raises ValueError with the end of the sentence "NAME must be ..."."""

_VARARGS, _VARKEYWORDS = 0x04, 0x08  # inspect.CO_*, which is slow to import
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


@contextlib.contextmanager
def converting(subject: str) -> Iterator[None]:
    """Report the ValueError of a converter, for a value that no signature describes, as "SUBJECT must be ..."."""
    try:
        yield
    except ValueError as error:
        raise ArgumentError(f"{subject} must be {error}") from None


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float):
        return str(value)
    raise ValueError("text")


def as_bool(value: Any) -> bool:
    if isinstance(value, int):
        return bool(value)
    if isinstance(value, str) and (truth := _TRUTH.get(value.lower() or "false")) is not None:
        return truth
    raise ValueError("True or False")


def is_on(value: Any) -> bool:
    """For an argument that has not been checked yet: what is neither true nor false counts as off."""
    try:
        return as_bool(value)
    except ValueError:
        return False


def as_int(value: Any) -> int:
    try:
        return value if isinstance(value, int) else int(str(value).removesuffix(".0"))
    except ValueError:
        raise ValueError("a whole number") from None


def as_float(value: Any) -> float:
    try:
        return value if isinstance(value, int | float) else float(str(value))
    except ValueError:
        raise ValueError("a number") from None


def _as_text_or_int(value: Any) -> str | int:
    return value if type(value) is int else as_text(value)


def as_abs_path(value: Any) -> str:
    path = os.path.expanduser(as_text(value))
    if not os.path.isabs(path):
        raise ValueError("an absolute path")
    return path


def as_mode(value: Any) -> int:
    digits = str(value).strip("'\"").removeprefix("0o")
    if not digits or digits.strip("01234567") or int(digits, 8) > 0o7777:
        raise ValueError("an octal mode such as 644")
    return int(digits, 8)


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def as_names(value: Any) -> list[str]:
    if isinstance(value, str):
        return [name for part in value.split(",") if (name := part.strip())]
    try:
        return [as_text(item) for item in (value if isinstance(value, list | tuple | set) else [value])]
    except ValueError:
        raise ValueError("a name or a list of names") from None


AbsPath = Annotated[str, as_abs_path]
"""An absolute path; `~` is expanded."""
Path = Annotated[str, lambda value: os.path.expanduser(as_text(value))]
"""Any path; `~` is expanded."""
Mode = Annotated[int, as_mode]
"""Permission bits. `644`, `"644"` and `"0644"` all arrive as `0o644`."""
Names = Annotated[list[str], as_names]
"""A list of strings, which users may also write as one comma-separated string."""


def _instance_of(kind: type, described: str) -> Converter:
    def check(value: Any) -> Any:
        if not isinstance(value, kind):
            raise ValueError(described)
        return value

    return check


_PLAIN: dict[Any, Converter] = {
    str: as_text,
    bool: as_bool,
    int: as_int,
    float: as_float,
    Mapping: _instance_of(Mapping, "a mapping"),
    Iterable: _instance_of(Iterable, "a list"),
    Hashable: _instance_of(Hashable, "a single value"),
}


def _converter(annotation: Any) -> Converter | None:
    origin = typing.get_origin(annotation)
    if origin is Annotated:
        return annotation.__metadata__[-1]
    if origin in (types.UnionType, typing.Union):
        choices = [choice for choice in typing.get_args(annotation) if choice is not type(None)]
        if set(choices) == {str, int}:
            return _as_text_or_int
        return _converter(choices[0]) if len(choices) == 1 else None
    if origin is typing.Literal:
        return _one_of(typing.get_args(annotation))
    return _PLAIN.get(origin or annotation)


def _one_of(choices: tuple[Any, ...]) -> Converter:
    def check(value: Any) -> Any:
        if value not in choices:
            raise ValueError(f"one of {', '.join(map(str, choices))}")
        return value

    return check


class Signature:
    """A plugin's parameters, after its context.

    `str`, `bool`, `int`, `float`, `str | int`, `Mapping`, `Iterable`, `Hashable`, `Literal[...]`,
    `Annotated[T, converter]` and their `| None` forms are checked; other annotations let any value through.
    A checked parameter given None takes its default. Trees also write "not set" as False, as an empty value, and as the
    text None that Jinja prints: these count as None wherever they can mean nothing else.
    A trailing underscore is dropped from a name, so that `global_` serves `global=`.
    """

    _rest: str | None = None
    """The name of its `*args`."""
    _is_built_in = False
    _nullable = frozenset[str]()

    def __init__(self, name: str, implementation: Callable[..., Any]) -> None:
        code = implementation.__code__
        declared = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
        self.name = name
        self._declared = {parameter.removesuffix("_"): parameter for parameter in declared}
        self.parameters = list(self._declared)
        self.positional = self.parameters[: code.co_argcount - 1]
        self.takes_more_args = bool(code.co_flags & _VARARGS)
        self._rest = code.co_varnames[len(declared) + 1] if self.takes_more_args else None
        self.takes_more_kwargs = bool(code.co_flags & _VARKEYWORDS)
        self.defaults = dict(zip(reversed(self.positional), reversed(implementation.__defaults__ or ()), strict=False))
        self.defaults |= {key.removesuffix("_"): value for key, value in (implementation.__kwdefaults__ or {}).items()}
        self.required = [parameter for parameter in self.parameters if parameter not in self.defaults]
        self._implementation = implementation
        self._is_built_in = implementation.__module__.startswith("natron.")
        self._converters: dict[str, Converter | None] = {}

    def by_position(self, *, is_state: bool = False) -> list[str]:
        """What each positional argument stands for, with the late ones that a call hands on by name."""
        from natron.data.positions import salts_order

        order = salts_order(self.name, is_state=is_state) if self._is_built_in else []
        # A runner may share its name with a function.
        return order if order and (is_state or order[: len(self.positional)] == self.positional) else self.positional

    def unknown(self, kwargs: Mapping[str, Any]) -> list[str]:
        """The keywords that the function has no use for."""
        return [] if self.takes_more_kwargs else [key for key in kwargs if key not in self._declared]

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """The arguments to call the function with, or an `ArgumentError` that says what is wrong with them."""
        try:
            return self._bind(args, kwargs)
        except ArgumentError:
            if not self._is_built_in:
                raise
        from natron.sdk.salt_calls import as_declared

        return self._bind(*as_declared(self.name, self.by_position(), len(self.positional), args, kwargs))

    def _bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        if len(args) > len(self.positional) and not self.takes_more_args:
            hint = "Give the others by name" if self.takes_more_kwargs or self.parameters != self.positional else None
            raise ArgumentError(
                f"{self.name} takes at most {len(self.by_position())} arguments, not {len(args)}", hint=hint
            )
        given = self.positional[: len(args)]
        for key in self.unknown(kwargs):
            raise ArgumentError(f"{self.name} has no argument '{key}'", hint=did_you_mean(str(key), self.parameters))
        for key in given:
            if key in kwargs:
                raise ArgumentError(f"{self.name} was given '{key}' twice")
        for key in (*given, *kwargs) if self.takes_more_kwargs else ():
            if (own := self._declared.get(key, key)) != key and own in kwargs:  # `id_` would take the place of `id`.
                raise ArgumentError(f"{self.name} was given '{key}' twice")
        for key in self.required:
            if key not in kwargs and key not in given:
                raise ArgumentError(f"{self.name} needs the argument '{key}'")
        values, rest = [*map(self.convert, given, args)], args[len(given) :]
        values += [self._checked(self._rest, value) for value in rest] if self._rest else rest
        return values, {self._declared.get(key, key): self.convert(key, value) for key, value in kwargs.items()}

    @property
    def further(self) -> Collection[str]:
        """The keywords that its `**kwargs` is known to take, as `**options: Annotated[Any, NAMES]` says."""
        code = self._implementation.__code__
        place = code.co_argcount + code.co_kwonlyargcount + self.takes_more_args
        annotation = self._annotation(code.co_varnames[place]) if self.takes_more_kwargs else None
        return getattr(annotation, "__metadata__", [()])[-1]

    def _annotation(self, parameter: str) -> Any:
        annotation = self._implementation.__annotations__.get(parameter)
        return eval(annotation, self._implementation.__globals__) if isinstance(annotation, str) else annotation

    def convert(self, parameter: str, value: Any) -> Any:
        """The normal form of one argument."""
        return self._checked(parameter, value) if parameter in self._declared else value

    def _checked(self, parameter: str, value: Any) -> Any:
        if parameter not in self._converters:
            annotation = self._annotation(self._declared.get(parameter, parameter))
            self._converters[parameter] = _converter(annotation)
            if type(None) in typing.get_args(annotation):
                self._nullable |= {parameter}
        if (converter := self._converters[parameter]) is None:
            return value
        if value is None and (parameter in self.defaults or parameter in self._nullable):
            return self.defaults.get(parameter)
        if value is False and converter is not as_bool and self._is_optional(parameter):
            return None
        try:
            return converter(value)
        except ValueError as error:
            if (not value and self._is_optional(parameter)) or (value == "None" and parameter in self.defaults):
                return self.defaults[parameter]
            shown = repr(value) if isinstance(value, str | int | float | None) else f"a {type(value).__name__}"
            raise ArgumentError(f"{self.name}: '{parameter}' must be {error}, not {shown}") from None

    def _is_optional(self, parameter: str) -> bool:
        return self.defaults.get(parameter, True) is None
