"""How a subject offers names to the others without loading them for its own callers."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any


def lazily(package: str, **homes: str) -> Callable[[str], Any]:
    """A package's `__getattr__`, from the module within it that holds each name."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"{package} does not offer {name}")
        return getattr(importlib.import_module(f"{package}.{homes[name]}"), name)

    return find
