"""A number of minions, or a percentage of them."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import NamedTuple


class Share(NamedTuple):
    amount: float
    is_percentage: bool = False

    @classmethod
    def parse(cls, text: str) -> Share:
        if not re.fullmatch(r"[0-9]{1,9}|([0-9]{1,9}(\.[0-9]*)?|\.[0-9]+)%", text := text.strip()):
            raise ValueError("a whole number or a percentage such as 10%")
        return cls(float(text.removesuffix("%")), text.endswith("%"))

    def of(self, total: int, rounding: Callable[[float], int] = math.ceil) -> int:
        return rounding(self.amount * total / 100 if self.is_percentage else self.amount)
