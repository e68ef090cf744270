"""The assertions of a test. As in Salt, the expected value is on the left: `assertGreater` is expected > returned."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from natron.data.lookup import ABSENT, traverse
from natron.errors import ArgumentError, did_you_mean

PASS = "Pass"


class _Kind(NamedTuple):
    sign: str
    holds: Callable[[Any, Any], bool]
    failure: str
    discreet: str
    """The failure with no values in it, for `print_result: False`."""

    @property
    def takes_a_value(self) -> bool:
        return "{expected}" in self.failure


def _like(returned: Any, expected: Any) -> Any:
    """YAML and Jinja blur text, numbers and truth values, so convert between those wherever nothing is lost."""
    if isinstance(returned, str) and isinstance(expected, int | float):
        return str(expected)
    if isinstance(returned, bool) and isinstance(expected, str):
        return {"true": True, "false": False}.get(expected.lower(), expected)
    if isinstance(returned, int | float) and isinstance(expected, str):
        for number in (int, float):
            with contextlib.suppress(ValueError):
                return number(expected)
    return list(expected) if isinstance(expected, tuple) else expected


def _equal(expected: Any, returned: Any) -> bool:
    return _like(returned, expected) == (list(returned) if isinstance(returned, tuple) else returned)


def _within(expected: Any, returned: Any) -> bool:
    return (_like(returned, expected) if isinstance(returned, str) else expected) in returned


def _ordered(sign: str, words: str, compare: Callable[[Any, Any], bool]) -> _Kind:
    def holds(expected: Any, returned: Any) -> bool:
        if isinstance(returned, str) and isinstance(expected, int | float):
            return compare(expected, _like(expected, returned))  # As text, 9 would be greater than 10.
        return compare(_like(returned, expected), returned)

    return _Kind(sign, holds, f"{{expected}} is not {words} {{returned}}", f"The expected value is not {words} it")


_KINDS = {
    "assertEqual": _Kind("==", _equal, "{expected} is not equal to {returned}", "Result is not equal"),
    "assertNotEqual": _Kind(
        "!=", lambda e, r: not _equal(e, r), "{expected} is equal to {returned}", "Result is equal"
    ),
    "assertTrue": _Kind("True is", lambda e, r: r is True, "{returned} not True", "Result is not True"),
    "assertFalse": _Kind("False is", lambda e, r: r is False or r == "", "{returned} not False", "Result is not False"),
    "assertIn": _Kind("IN", _within, "{expected} not found in {returned}", "Result not found"),
    "assertNotIn": _Kind(
        "NOT IN", lambda e, r: not _within(e, r), "{expected} was found in {returned}", "Result was found"
    ),
    "assertGreater": _ordered(">", "greater than", operator.gt),
    "assertGreaterEqual": _ordered(">=", "greater than or equal to", operator.ge),
    "assertLess": _ordered("<", "less than", operator.lt),
    "assertLessEqual": _ordered("<=", "less than or equal to", operator.le),
    "assertEmpty": _Kind("IS EMPTY", lambda e, r: not r, "{returned} is not empty", "Result is not empty"),
    "assertNotEmpty": _Kind("IS NOT EMPTY", lambda e, r: bool(r), "value is empty", "value is empty"),
}


class Assertion(NamedTuple):
    kind: _Kind
    expected: Any
    section: Any
    delimiter: str
    prints_result: bool

    @classmethod
    def read(cls, keys: Mapping[str, Any], prints_result: bool) -> Assertion:
        name = str(keys.get("assertion"))
        if name not in _KINDS:
            problem = f"There is no assertion '{name}'" if "assertion" in keys else "It has no assertion"
            raise ArgumentError(problem, hint=did_you_mean(name, _KINDS))
        if _KINDS[name].takes_a_value and keys.get("expected_return") is None:
            raise ArgumentError(f"{name} needs an expected_return")
        delimiter = str(keys.get("assertion_section_delimiter") or ":")
        prints_result = bool(keys.get("print_result", prints_result))
        return cls(_KINDS[name], keys.get("expected_return"), keys.get("assertion_section"), delimiter, prints_result)

    def status(self, returned: Any) -> str:
        """`Pass`, or `Fail:` and why."""
        if (value := self._part_of(returned)) is ABSENT:
            is_wanted = self.kind is _KINDS["assertEmpty"]
            return PASS if is_wanted else f"Fail: The return has no section {self.section}"
        try:
            if self.kind.holds(self.expected, value):
                return PASS
        except TypeError:
            return f"Fail: A {type(self.expected).__name__} cannot be compared with a {type(value).__name__}"
        wording = self.kind.failure if self.prints_result else self.kind.discreet
        return f"Fail: {wording.format(expected=self.expected, returned=value)}"

    def spelled_out(self, returned: Any) -> str:
        value = self._part_of(returned)
        shown = "hidden" if not self.prints_result else None if value is ABSENT else value
        return f"{self.expected} {self.kind.sign} {shown}" if self.kind.takes_a_value else f"{self.kind.sign} {shown}"

    def _part_of(self, returned: Any) -> Any:
        return returned if self.section in (None, "") else traverse(returned, str(self.section), ABSENT, self.delimiter)
