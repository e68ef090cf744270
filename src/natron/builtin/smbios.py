"""What the firmware says about the machine."""

from __future__ import annotations

import re

from natron.sdk import ReadContext, function

_PLACEHOLDER = re.compile(
    r"to be filled.*|default string|not (specified|available|present|settable)|none|n/?a|unknown|[0F-]{8,}|0?123456789",
    re.IGNORECASE,
)


@function("smbios.get", read_only=True)
def get(ctx: ReadContext, string: str, clean: bool = True) -> str | None:
    """Give one of the strings of `dmidecode`. With `clean`, a maker's placeholder gives None.

    Example: natron exec '*' smbios.get system-serial-number
    """
    lines = ctx.query(["dmidecode", f"--string={string}"]).check(f"read {string}").stdout.splitlines()
    value = "\n".join(line for line in lines if not line.startswith("#")).strip()
    return None if clean and (not value or _PLACEHOLDER.fullmatch(value)) else value
