"""Helpers for arguments, and decorators."""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
import shlex
import time
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from natron.compat.exceptions import CommandExecutionError, CommandNotFoundError, SaltInvocationError
from natron.compat.shims.data import is_true
from natron.compat.shims.system import which_bin
from natron.data.arguments import parse_arguments, parse_value

Function = Callable[..., Any]


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


def clean_kwargs(**kwargs: Any) -> dict[str, Any]:
    return {key: value for key, value in kwargs.items() if not key.startswith("__")}


def invalid_kwargs(invalid_kwargs: Any, raise_exc: bool = True) -> str:
    given = invalid_kwargs
    names = [f"{key}={value}" for key, value in given.items()] if isinstance(given, Mapping) else given
    message = f"The following keyword arguments are not valid: {', '.join(names)}"
    if raise_exc:
        raise SaltInvocationError(message)
    return message


def get_function_argspec(func: Function, is_class_method: bool | None = None) -> ArgSpec:
    spec = inspect.getfullargspec(inspect.unwrap(func))
    is_bound = is_class_method or inspect.ismethod(func)
    return ArgSpec(spec.args[1:] if is_bound else spec.args, spec.varargs, spec.varkw, spec.defaults)


def shlex_split(s: Any, **kwargs: Any) -> Any:
    return shlex.split(s, **kwargs) if isinstance(s, str) else s


def split_input(val: Any, mapper: Function | None = None) -> list[Any]:
    items = val if isinstance(val, list) else [part.strip() for part in str(val).split(",")]
    return [mapper(item) for item in items] if mapper else items


def yamlify_arg(arg: Any) -> Any:
    return parse_value(arg) if isinstance(arg, str) else arg


def _guarded(check: Callable[[Function], None]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            check(function)
            return function(*args, **kwargs)

        return guarded

    return decorate


def needs_any_program(exes: Sequence[str]) -> Callable[[Function], Function]:
    def check(function: Function) -> None:
        if not which_bin(exes):
            raise CommandNotFoundError(f"{function.__name__} needs the program {' or '.join(exes)}")

    return _guarded(check)


def needs_program(exe: str) -> Callable[[Function], Function]:
    return needs_any_program([exe])


def depends(*dependencies: Any, fallback_function: Function | None = None, **_: Any) -> Callable[[Function], Function]:
    """Each dependency is a truth value, the name of a global of the module, or a program."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            known = inspect.unwrap(function).__globals__
            for each in dependencies:
                if not (each in known or which_bin(each.split()[:1]) if isinstance(each, str) else each):
                    if fallback_function:
                        return fallback_function(*args, **kwargs)
                    raise CommandExecutionError(f"{function.__name__} has an unmet dependency: {each}")
            return function(*args, **kwargs)

        return guarded

    return decorate


def memoize(function: Function) -> Function:
    answers: dict[str, Any] = {}

    @functools.wraps(function)
    def remembering(*args: Any, **kwargs: Any) -> Any:
        if (key := repr((args, sorted(kwargs.items())))) not in answers:
            answers[key] = function(*args, **kwargs)
        return answers[key]

    return remembering


def alias_function(fun: Function, name: str, doc: str | None = None) -> Function:
    alias = namespaced_function(fun, fun.__globals__)
    alias.__name__, alias.__doc__ = name, doc or fun.__doc__
    return alias


def namespaced_function(function: Function, global_dict: dict[str, Any], **_: Any) -> Function:
    namespace = function.__globals__ if function.__module__.startswith("natron.") else global_dict
    for key, value in function.__globals__.items():
        namespace.setdefault(key, value)
    copy = types.FunctionType(function.__code__, namespace, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__, copy.__module__ = function.__kwdefaults__, global_dict["__name__"]
    copy.__dict__.update(function.__dict__)
    return copy


@contextlib.contextmanager
def func_globals_inject(func: Function, **overrides: Any) -> Iterator[None]:
    namespace = {} if func.__module__.startswith("natron.") else func.__globals__
    before = {key: namespace[key] for key in overrides if key in namespace}
    namespace.update(overrides)
    try:
        yield
    finally:
        for key in overrides:
            del namespace[key]
        namespace.update(before)


def parse_kwarg(string_: str) -> tuple[str, str] | tuple[None, None]:
    _, keywords = parse_arguments([string_], no_parse=[string_.partition("=")[0]])
    return next(iter(keywords.items()), (None, None))


def condition_input(args: Sequence[Any], kwargs: Mapping[str, Any] | None) -> list[Any]:
    return [*args, {"__kwarg__": True, **kwargs}] if kwargs else list(args)


def parse_input(args: Sequence[Any], condition: bool = True, no_parse: Sequence[str] | None = None) -> Any:
    parsed = parse_arguments(args, no_parse or ())
    return condition_input(*parsed) if condition else parsed


def parse_function(s: str) -> tuple[str, list[str], dict[str, str]] | tuple[None, None, None]:
    """The name and arguments of `a.b(c, d=e)`. The values stay text, without their quotes."""
    if not (call := re.fullmatch(r"\s*([^\s()]+)\s*\((.*)\)\s*", s, re.DOTALL)):
        return None, None, None
    args, kwargs, depth, key, word = [], {}, 0, None, ""
    for token in [*re.findall(r""""[^"]*"|'[^']*'|\S""", call[2]), ","]:
        depth += (token in "([{") - (token in ")]}")
        if depth < 0:
            break
        if token == "=" and not depth:
            key, word = word, ""
        elif token == "," and not depth:
            if key:
                kwargs[key] = word
            elif word:
                args.append(word)
            key, word = None, ""
        else:
            word += token[1:-1] if len(token) > 1 else token
    return (None, None, None) if depth else (call[1], args, kwargs)


def test_mode(**kwargs: Any) -> bool:
    return any(key.lower() == "test" and is_true(value) for key, value in kwargs.items())


def arg_lookup(fun: Function, aspec: ArgSpec | None = None) -> dict[str, Any]:
    spec = aspec or get_function_argspec(fun)
    defaults = dict(zip(spec.args[::-1], (spec.defaults or ())[::-1], strict=False))
    return {"kwargs": defaults, "args": [name for name in spec.args if name not in defaults]}


def format_call(
    fun: Function,
    data: Mapping[str, Any],
    initial_ret: dict[str, Any] | None = None,
    expected_extra_kws: Sequence[str] = (),
    is_class_method: bool | None = None,
) -> dict[str, Any]:
    """The `args` and `kwargs` with which to call a function, from values by name."""
    spec = get_function_argspec(fun, is_class_method)
    wanted = arg_lookup(fun, spec)
    if absent := [name for name in wanted["args"] if name not in data]:
        raise SaltInvocationError(f"{fun.__name__} needs {', '.join(absent)}")
    extra = {key: value for key, value in data.items() if key not in (*spec.args, *expected_extra_kws)}
    if extra and not spec.keywords:
        invalid_kwargs(list(extra))
    kwargs = {name: data.get(name, default) for name, default in wanted["kwargs"].items()} | extra
    return {**(initial_ret or {}), "args": [data[name] for name in wanted["args"]], "kwargs": kwargs}


def call_function(salt_function: Function, *args: Any, **kwargs: Any) -> Any:
    """Mappings among the arguments are keywords, as in a state's list of arguments."""
    keywords = {key: value for each in args if isinstance(each, Mapping) for key, value in each.items()}
    return salt_function(*(each for each in args if not isinstance(each, Mapping)), **keywords | kwargs)


def ignores_kwargs(*kwarg_names: str) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def without(*args: Any, **kwargs: Any) -> Any:
            return function(*args, **{key: value for key, value in kwargs.items() if key not in kwarg_names})

        return without

    return decorate


def ensure_unicode_args(function: Function) -> Function:
    """It did something only under Python 2."""
    return function


def wait_for(
    func: Function,
    timeout: float = 10,
    step: float = 1,
    default: Any = None,
    func_args: Sequence[Any] = (),
    func_kwargs: Mapping[str, Any] | None = None,
) -> Any:
    deadline = time.monotonic() + timeout
    while not (answer := func(*func_args, **func_kwargs or {})):
        if (left := deadline - time.monotonic()) <= 0:
            return default
        time.sleep(min(step or 1, left))
    return answer
