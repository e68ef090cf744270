"""Tells whether a Salt-style state function can know that it is in a dry run."""

from __future__ import annotations

from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

_SIGNS = frozenset({"test", "__opts__", "__states__", "__low__", "state.single", "state.high", "state.apply"})
"""Names and constants with which a function reads the flag, or hands its work to a state that does."""


def may_read_test_flag(function: Callable[..., Any]) -> bool:
    """False only if neither it nor any function that it names has a way to."""
    if not isinstance(function, FunctionType) or function.__closure__:
        return True
    waiting, seen = [function.__code__], set()
    while waiting:
        seen.add(code := waiting.pop())
        texts = [each for each in code.co_consts if isinstance(each, str)]
        if not _SIGNS.isdisjoint((*code.co_names, *code.co_varnames, *texts)):
            return True
        named = (function.__globals__.get(name) for name in code.co_names)
        helpers = [each for each in named if isinstance(each, FunctionType)]
        if any(each.__closure__ for each in helpers):
            return True
        inner = [*(each for each in code.co_consts if isinstance(each, CodeType)), *(each.__code__ for each in helpers)]
        waiting += [each for each in inner if each not in seen]
    return False
