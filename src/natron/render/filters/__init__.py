"""Salt's Jinja filters, as plain functions. Each imports its library when first used."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

FILTERS: dict[str, Callable[..., Any]] = {}


def jinja_filter(*names: str) -> Callable[[F], F]:
    """Offer the decorated function under each of `names`."""

    def register(function: F) -> F:
        FILTERS.update(dict.fromkeys(names, function))
        return function

    return register
