"""FreeBSD's rc.conf variables, through sysrc(8)."""

from __future__ import annotations

import re
from typing import Any

from natron.host.listing import plain_name
from natron.sdk import (
    Action,
    ArgumentError,
    Context,
    Footprint,
    Plan,
    ReadContext,
    Report,
    Reversal,
    Thing,
    function,
    state,
)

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


@function("sysrc.get")
def get(
    ctx: Context,
    name: str | None = None,
    file: str | None = None,
    jail: str | None = None,
    includeDefaults: bool = False,
) -> Variables | None:
    """One variable, or all that differ from the defaults, by file. None if there is none."""
    return read_variables(ctx, file, jail, rc_name(name) if name else "-A" if includeDefaults else "-a") or None


@function("sysrc.set", exclusive=True)
def set_variable(ctx: Context, name: str, value: Any, file: str | None = None, jail: str | None = None) -> Variables:
    """Set a variable where it is set now, or else in `file` or /etc/rc.conf.

    Example: natron exec '*' sysrc.set sshd_flags '-p 2222'
    """
    ctx.run(sysrc_argv(file, jail, f"{rc_name(name)}={rc_value(value)}")).check(f"set {name}")
    ctx.host.outside_changes += 1  # It may have enabled a service.
    return read_variables(ctx, file, jail, name)


@function("sysrc.remove", exclusive=True)
def remove(ctx: Context, name: str, file: str | None = None, jail: str | None = None) -> str:
    """Remove a variable, so that its default applies."""
    ctx.run(sysrc_argv(file, jail, "-x", rc_name(name))).check(f"remove {name}")
    ctx.host.outside_changes += 1
    return f"{name} removed"


@state("sysrc.managed", exclusive=True, manages="rc variable")
def managed(ctx: ReadContext, name: str, value: Any, file: str | None = None, jail: str | None = None) -> Plan:
    """Keep a variable set, in `file` if one is named and inside `jail` if one is named. True means YES.

    Example:
        syslogd_flags:
          sysrc.managed:
            - value: -ss
    """
    wanted, old = rc_value(value), read_variables(ctx, file, jail, rc_name(name))
    settled = f"{name} is already set to the desired value."
    if any(values[name] == wanted for values in old.values()):
        return Plan(settled=settled)

    def assign(ctx: Context) -> Report:
        new = set_variable(ctx, name, wanted, file, jail)
        if new == old:  # The value holds an escape or a variable, which the shell expands when it is read.
            return Report(settled)
        return Report(f'The value of "{name}" was changed!', {"old": old or None, "new": new})

    would = Report(f'The value of "{name}" will be changed!', {"old": old or None, "new": f"{name} = {wanted}"})
    return Plan(
        Action(assign, would=would, footprint=_footprint(old, file, jail), reversal=_reversal(name, old, file, jail))
    )


@state("sysrc.absent", exclusive=True, manages="rc variable")
def absent(ctx: ReadContext, name: str, file: str | None = None, jail: str | None = None) -> Plan:
    """Keep a variable unset. One that only has a default counts as unset."""
    old = read_variables(ctx, file, jail, rc_name(name))
    if old.keys() <= {DEFAULTS}:
        return Plan(settled=f'"{name}" is already absent.')
    return Plan(
        Action(
            lambda ctx: remove(ctx, name, file, jail),
            would=Report(f'"{name}" will be removed!', {"old": old, "new": None}),
            done=Report(f'"{name}" was removed!', {"old": old, "new": f"{name} removed"}),
            footprint=_footprint(old, file, jail),
            reversal=_reversal(name, old, file, jail),
        )
    )


def _reversal(name: str, old: Variables, file: str | None, jail: str | None) -> Reversal | None:
    if not jail:
        return None
    for path, values in old.items():
        if path != DEFAULTS:
            text = re.sub(r'(["\\$`])', r"\\\1", values[name])
            return Reversal(f"Set {name} back in the jail {jail}", "sysrc.set", [name, text, path, jail])
    return Reversal(f"Remove {name} in the jail {jail}", "sysrc.remove", [name, file, jail])


def _footprint(old: Variables, file: str | None, jail: str | None) -> Footprint | None:
    """A jail's files are not ours to save or restore."""
    paths = [file] if file else sorted({"/etc/rc.conf", *old} - {DEFAULTS})
    return None if jail else Footprint(writes=[Thing("file", path) for path in paths])
