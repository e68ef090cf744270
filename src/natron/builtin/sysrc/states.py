"""FreeBSD's rc.conf variables."""

from __future__ import annotations

import re
from typing import Any

from natron.builtin.sysrc.functions import remove, set_variable
from natron.builtin.sysrc.variables import DEFAULTS, Variables, rc_name, rc_value, read_variables
from natron.sdk import Action, Context, Footprint, Plan, ReadContext, Report, Reversal, Thing, state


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
