"""The version orders of package managers, and constraints such as `>=1.2,<2` or `1.4.*`."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from natron.errors import ArgumentError

Comparison = Callable[[str, str], int]
_OUTCOMES = {"=": (0,), "==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}
_OUTCOMES |= {"<<": (-1,), ">>": (1,)}


def _sign(first: Any, second: Any) -> int:
    return (first > second) - (first < second)


def without_epoch(version: str) -> str:
    return re.sub(r"^[0-9]+:", "", version)


def _split(version: str) -> tuple[int, str, str]:
    """Epoch, upstream version and release."""
    rest = without_epoch(version)
    epoch = int(version.partition(":")[0]) if rest != version else 0
    upstream, dash, release = rest.rpartition("-")
    return (epoch, upstream, release) if dash else (epoch, rest, "")


def _debian_part(first: str, second: str) -> int:
    def runs(text: str) -> list[tuple[list[int], int]]:
        return [
            ([-1 if c == "~" else ord(c) if c.isalpha() else ord(c) + 256 for c in letters] + [0], int(digits or 0))
            for letters, digits in re.findall(r"([^0-9]*)([0-9]*)", text)
        ]

    pairs = zip_longest(runs(first), runs(second), fillvalue=([0], 0))
    return next((_sign(one, other) for one, other in pairs if one != other), 0)


def compare_debian(first: str, second: str) -> int:
    """The order of deb-version(7)."""
    one, other = _split(first), _split(second)
    return _sign(one[0], other[0]) or _debian_part(one[1], other[1]) or _debian_part(one[2], other[2])


def _rpm_key(text: str) -> list[tuple[int, int | str]]:
    # A tilde sorts before the end of the text, a caret just after it, then letters, then numbers.
    parts = re.findall(r"[0-9]+|[A-Za-z]+|[~^]", text)
    return [*((4, int(p)) if p.isdigit() else ({"~": 0, "^": 2}.get(p, 3), p) for p in parts), (1, "")]


def compare_rpm(first: str, second: str) -> int:
    """The order of rpm. Releases count only if both versions have one."""
    one, other = _split(first), _split(second)
    by_release = _sign(_rpm_key(one[2]), _rpm_key(other[2])) if one[2] and other[2] else 0
    return _sign(one[0], other[0]) or _sign(_rpm_key(one[1]), _rpm_key(other[1])) or by_release


class Constraint:
    """Comma-separated conditions that a version must all meet."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._conditions: list[tuple[str, str]] = []
        # A comma before a digit belongs to the version: FreeBSD writes its epoch that way.
        for condition in re.split(r",(?![0-9])", text):
            found = re.fullmatch(r"\s*(<<|>>|[<>=!]=|[<>=])?\s*([\w*?][\w.:+~^*?,-]*)\s*", condition)
            if not found:
                raise ArgumentError(f"'{text}' is not a version", hint="Write 1.2-3, 1.2.* or >=1.2,<2")
            self._conditions.append((found[1] or "=", found[2]))

    @property
    def exact(self) -> str | None:
        """The one version that is asked for by name, if that is all."""
        (operator, version), *others = self._conditions
        return version if not others and _OUTCOMES[operator] == (0,) and not _is_glob(version) else None

    def at_least(self) -> Constraint:
        return Constraint(f">={self.exact}") if self.exact else self

    def allows(self, version: str, compare: Comparison, ignore_epoch: bool | None, any_release: bool) -> bool:
        """With `ignore_epoch` None, epochs count only where a condition states one."""
        for operator, wanted in self._conditions:
            have = version
            if ignore_epoch or (ignore_epoch is None and wanted == without_epoch(wanted)):
                have, wanted = without_epoch(have), without_epoch(wanted)
            if _is_glob(wanted) and operator in ("=", "==", "!="):
                order = 0 if fnmatch.fnmatchcase(have, wanted) else 1
            else:
                if any_release and "-" not in wanted:
                    have = have.rsplit("-", 1)[0]
                order = 0 if have == wanted else compare(have, wanted.rstrip(".*"))
            if order not in _OUTCOMES[operator]:
                return False
        return True


def _is_glob(version: str) -> bool:
    return "*" in version or "?" in version
