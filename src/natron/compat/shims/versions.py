"""`salt.utils.versions`."""

from __future__ import annotations

import functools
import importlib
import logging
import operator
import re
from collections.abc import Callable
from typing import Any

from packaging.version import Version as Version

import natron
from natron.data.versions import compare_versions

_OPERATORS = {"<": "lt", "<=": "le", "==": "eq", "!=": "ne", ">=": "ge", ">": "gt"}


@functools.total_ordering
class LooseVersion:
    def __init__(self, vstring: Any) -> None:
        self.vstring = str(vstring)
        self.version = [int(part) if part.isdecimal() else part for part in re.findall(r"\d+|[^\d.]+", self.vstring)]

    def __str__(self) -> str:
        return self.vstring

    def __hash__(self) -> int:
        return hash(tuple(self.version))

    def __eq__(self, other: object) -> bool:
        return compare_versions(self, other) == 0

    def __lt__(self, other: object) -> bool:
        return compare_versions(self, other) < 0


def version_cmp(pkg1: Any, pkg2: Any, ignore_epoch: bool = False) -> int:
    return compare_versions(*(str(each).split(":", 1)[-1] if ignore_epoch else each for each in (pkg1, pkg2)))


def compare(
    ver1: Any = "",
    oper: str = "==",
    ver2: Any = "",
    cmp_func: Callable[..., Any] | None = None,
    ignore_epoch: bool = False,
) -> bool:
    order = (cmp_func or version_cmp)(ver1, ver2, ignore_epoch=ignore_epoch)
    return order is not None and oper in _OPERATORS and getattr(operator, _OPERATORS[oper])(order, 0)


def warn_until(version: Any, message: str, *args: Any, **kwargs: Any) -> None:
    logging.getLogger(__name__).warning(
        "%s", message.replace("{version}", str(version)).replace("{date}", str(version))
    )


def check_boto_reqs(
    boto_ver: str | None = None,
    boto3_ver: str | None = None,
    botocore_ver: str | None = None,
    check_boto: bool = True,
    check_boto3: bool = True,
) -> bool | tuple[bool, str]:
    """True, or what a `__virtual__` returns to say which library is absent or too old."""
    wanted = {"boto": boto_ver} if check_boto else {}
    for library, least in (wanted | ({"boto3": boto3_ver, "botocore": botocore_ver} if check_boto3 else {})).items():
        try:
            if compare_versions(importlib.import_module(library).__version__, least or "0") < 0:
                return False, f"it needs {library} {least} or later"
        except ImportError:
            return False, f"it needs the library {library}"
    return True


@functools.total_ordering
class SaltStackVersion:
    """A release by its numbers. It compares with another, with text and with a tuple."""

    def __init__(self, *numbers: int | None) -> None:
        self.info = tuple(int(each) for each in numbers if each is not None)
        self.major, self.minor, self.bugfix = (*self.info, None, None)[:3]
        self.string = ".".join(map(str, self.info))

    @classmethod
    def parse(cls, version_string: str) -> SaltStackVersion:
        if not (found := re.match(r"v?(\d+(?:\.\d+)*)", version_string)):
            raise ValueError(f"'{version_string}' is not a version of Salt")
        return cls(*map(int, found[1].split(".")))

    def __str__(self) -> str:
        return self.string

    def __hash__(self) -> int:
        return hash(Version(self.string))

    def _compared(self, other: Any) -> tuple[Version, Version]:
        theirs = type(self)(*other) if isinstance(other, tuple | list) else self.parse(str(other))
        return Version(self.string), Version(theirs.string)

    def __eq__(self, other: object) -> bool:
        return operator.eq(*self._compared(other))

    def __lt__(self, other: object) -> bool:
        return operator.lt(*self._compared(other))


CURRENT = SaltStackVersion.parse(natron.SALT_VERSION)
