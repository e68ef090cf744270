"""`salt.utils.versions`."""

from __future__ import annotations

import functools
import logging
import operator
import re
from collections.abc import Callable
from typing import Any

from packaging.version import Version as Version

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
