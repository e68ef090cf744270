"""MAC addresses, which each vendor writes in its own way."""

from __future__ import annotations

import re
from typing import Any

_MAC = re.compile(r"(?:\w\w:){5}\w\w|(?:\w\w-){5}\w\w|(?:\w{4}[.-]){2}\w{4}|\w{12}")


def as_mac(text: Any) -> str | None:
    """In the form 02:00:5E:00:00:01; None if it is not a MAC address."""
    digits = re.sub(r"[:.-]", "", str(text)).upper()
    if not _MAC.fullmatch(str(text)) or digits.strip("0123456789ABCDEF"):
        return None
    return ":".join(digits[start : start + 2] for start in range(0, 12, 2))


def same_mac(one: Any, other: Any) -> bool:
    return (as_mac(one) or one) == (as_mac(other) or other)
