"""The `salt` variable, which answers both `salt['cmd.run']` and `salt.cmd.run`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from natron.ports import Functions


class FunctionLookup(Mapping[str, Any]):
    def __init__(self, functions: Functions) -> None:
        self._functions = functions

    def __getitem__(self, name: str) -> Any:
        return self._functions[name] if "." in name else Family(self._functions, name)

    def __getattr__(self, family: str) -> Family:
        if family.startswith("_") or "." in family or family in _PROBED:
            raise AttributeError(family)
        return Family(self._functions, family)

    def get(self, name: str, default: Any = None) -> Any:
        return self._functions.get(name, default)

    def __contains__(self, name: object) -> bool:
        return name in self._functions

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return "<salt functions>"


class Family:
    """The functions of one module, as attributes."""

    def __init__(self, functions: Functions, family: str) -> None:
        self._functions = functions
        self._family = family

    def __getattr__(self, member: str) -> Callable[..., Any]:
        name = f"{self._family}.{member}"
        if not member.startswith("_"):
            with contextlib.suppress(KeyError):
                return self._functions[name]
        raise AttributeError(name)

    def __bool__(self) -> bool:
        """Whether there is such a module. This loads them all, so it is left until a template asks."""
        return any(name.startswith(f"{self._family}.") and name in self._functions for name in self._functions)

    def __repr__(self) -> str:
        return self._family


_PROBED = ("jinja_pass_arg", "unsafe_callable", "alters_data")
