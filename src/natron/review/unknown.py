"""The stand-in for a value that a check did not work out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

MARK = "NOT_RUN"
_PROBED = ("jinja_pass_arg", "unsafe_callable", "alters_data")


class Unknown(str):
    """It prints as `MARK`, loops as empty, and gives itself for any item, attribute or call, so rendering goes on."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Unknown:
        if name.startswith("_") or name in _PROBED:
            raise AttributeError(name)
        return self

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def _itself(self, *args: Any, **kwargs: Any) -> Any:
        return self

    def _no(self, other: Any) -> bool:
        return False

    __call__ = __getitem__ = split = rsplit = splitlines = strip = lstrip = rstrip = lower = upper = _itself
    __lt__ = __le__ = __gt__ = __ge__ = _no


UNKNOWN = Unknown(MARK)
