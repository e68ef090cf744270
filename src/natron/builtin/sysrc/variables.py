"""The names and values of rc.conf, and reading them with sysrc(8)."""

from __future__ import annotations

import re
from typing import Any

from natron.host.listing import plain_name
from natron.sdk import ArgumentError, ReadContext

DEFAULTS = "/etc/defaults/rc.conf"
_NAME = r"[A-Za-z_]\w*"
_ROW = re.compile(rf"^(/\S+): ({_NAME}): ?", re.MULTILINE | re.ASCII)


Variables = dict[str, dict[str, str]]
"""Values by name, under the file that sets them."""


def rc_name(name: str) -> str:
    # sysrc takes other characters for shell expansions, and `name+` for an append.
    if not re.fullmatch(_NAME, name, re.ASCII):
        raise ArgumentError(f"{name!r} is not a valid rc.conf variable", hint="Use letters, digits and underscores")
    return name


def rc_value(value: Any) -> str:
    """YAML reads a bare YES or NO as a boolean."""
    if isinstance(value, bool):
        return "YES" if value else "NO"
    text = " ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    if not re.fullmatch(r'(?:[^"\\\r\n]|\\.)*', text):
        raise ArgumentError(
            "An rc.conf value must fit on one line, between double quotes",
            hint='Write \\" for a double quote and \\\\ for a backslash',
        )
    return text


def sysrc_argv(file: str | None, jail: str | None, *words: str) -> list[str]:
    place = [*(["-f", plain_name("file", file)] if file else []), *(["-j", plain_name("jail", jail)] if jail else [])]
    return ["sysrc", *place, *words]


def read_variables(ctx: ReadContext, file: str | None, jail: str | None, *selection: str) -> Variables:
    text = ctx.query(sysrc_argv(file, jail, "-v", "-i", *selection))
    if text.stderr.strip():  # With -i, an unknown variable fails in silence.
        text.check("read rc.conf")
    _, *parts = _ROW.split(text.stdout)
    found: Variables = {}
    for path, name, value in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        found.setdefault(path, {})[name] = value.removesuffix("\n")
    return found
