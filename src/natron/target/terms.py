"""The single tests that targets are made of: a minion's id, a value in its grains or pillar, its addresses."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Literal

from natron.data.lookup import traverse
from natron.errors import ArgumentError

Data = Mapping[str, Any]
TextTest = Callable[[str], object]
Style = Literal["glob", "regex", "exact"]

MAX_KEY_PARTS = 16
_ABSENT = object()


class TargetError(ArgumentError):
    """A target that cannot be understood."""


def is_literal(pattern: str) -> bool:
    return not any(special in pattern for special in "*?[")


def glob_test(pattern: str) -> TextTest:
    if pattern == "*":
        return lambda text: True
    if is_literal(pattern):
        return pattern.__eq__
    import fnmatch

    return regex_test(fnmatch.translate(pattern))


def regex_test(pattern: str, *, any_case: bool = False) -> TextTest:
    import re

    try:
        return re.compile(pattern, re.IGNORECASE if any_case else 0).match
    except (re.error, RecursionError, OverflowError) as error:
        raise TargetError(f"'{pattern}' is not a valid regular expression: {error}") from None


def address_test(network: str) -> Callable[[Data], bool]:
    """Tests whether a minion's grains hold an address in `network`, which may be a single address."""
    import ipaddress
    import socket

    try:
        parsed = ipaddress.ip_network(network, strict=False)
    except ValueError:
        raise TargetError(f"'{network}' is not an IP address or a network such as 10.0.0.0/8") from None
    grain, family = f"ipv{parsed.version}", socket.AF_INET if parsed.version == 4 else socket.AF_INET6
    first, last = parsed.network_address.packed, parsed.broadcast_address.packed

    def inside(address: Any) -> bool:
        try:
            return first <= socket.inet_pton(family, address) <= last
        except (OSError, TypeError, ValueError):  # A minion chooses its own grains.
            return False

    return lambda grains: isinstance(addresses := grains.get(grain), list | tuple) and any(map(inside, addresses))


class ValueTest:
    """Tests `key:subkey:pattern` against nested data. The pattern matches in any case; the keys before it do not.

    A mapping matches if one of its keys does. The pattern may itself hold the delimiter, so every place to cut
    the expression is tried.
    """

    def __init__(self, expression: str, delimiter: str, style: Style) -> None:
        self._parts = expression.split(delimiter)
        if len(self._parts) < 2:
            raise TargetError(f"'{expression}' names no value", hint=f"Write it as KEY{delimiter}VALUE")
        self._delimiter = delimiter
        self._style = style
        self._last_cut = min(len(self._parts) - 1, MAX_KEY_PARTS)
        self._tails = [delimiter.join(self._parts[cut:]) for cut in range(self._last_cut + 1)]
        self._text_test = cache(self._compile)
        if not any(self._text_test(cut) for cut in range(1, self._last_cut + 1)):
            regex_test(self._tails[1])

    def __call__(self, data: Data) -> bool:
        return self._search(data, 0)

    def found(self, data: Data) -> tuple[str, Any] | None:
        """The longest key of the expression that `data` holds, with its value."""
        for cut in range(self._last_cut, 0, -1):
            key = self._delimiter.join(self._parts[:cut])
            if (value := traverse(data, key, _ABSENT, self._delimiter)) is not _ABSENT:
                return key, value
        return None

    def _compile(self, cut: int) -> TextTest | None:
        pattern = self._tails[cut]
        if self._style != "regex":
            return glob_test(pattern.lower()) if self._style == "glob" else pattern.lower().__eq__
        try:
            return regex_test(pattern, any_case=True)
        except TargetError:  # This cut fell inside the expression, as in `(?:a|b)`.
            return None

    def _search(self, data: Any, at: int) -> bool:
        """Take the part at `at` as a key of `data`, and the rest as a pattern or as more keys."""
        if at >= self._last_cut:
            return False
        key = self._parts[at]
        if isinstance(data, list | tuple):
            value = traverse({"": data}, f"{self._delimiter}{key}", _ABSENT, self._delimiter)
        elif key == "*":
            return self._holds(data, at + 1) or self._anywhere(data, at + 1)
        elif (value := data.get(key, _ABSENT)) is _ABSENT and not key.isidentifier():
            value = traverse(data, key, _ABSENT, self._delimiter)
        return value is not _ABSENT and self._holds(value, at + 1)

    def _holds(self, value: Any, at: int) -> bool:
        if not isinstance(value, str):
            if isinstance(value, list | tuple):
                members = (self._holds(member, at) for member in value if not isinstance(member, list | tuple))
                return any(members) or (at < self._last_cut and self._search(value, at))
            if isinstance(value, Mapping):
                if self._tails[at] == "*" or self._tails[at] in value:
                    return bool(value)
                return self._search(value, at) or any(self._is_like(key, at) for key in value)
        return self._is_like(value, at)

    def _is_like(self, value: Any, at: int) -> bool:
        test = self._text_test(at)
        return bool(test and test(str(value).lower()))

    def _anywhere(self, data: Data, at: int) -> bool:
        """A `*` key stands for any key."""
        return any(self._holds(value, at) for value in data.values())


def matches_any_way(text: str, pattern: str) -> bool:
    """Whether `pattern` is `text`, or matches all of it as a glob or as a regular expression."""
    if text == pattern or glob_test(pattern)(text):
        return True
    try:
        return bool(regex_test(rf"(?:{pattern})\Z")(text))
    except TargetError:
        return False
