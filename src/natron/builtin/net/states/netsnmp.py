"""A NAPALM device's SNMP settings."""

from __future__ import annotations

from typing import Any

from natron.builtin.net.comparing import plan_steps
from natron.builtin.net.functions.snmp import as_communities
from natron.builtin.net.session import ask
from natron.builtin.net.templates import Step
from natron.builtin.net.text import variables_of
from natron.data.secrets import MASK
from natron.errors import did_you_mean
from natron.sdk import ArgumentError, Plan, ReadContext, Resource, state

_KEYS = ("chassis_id", "contact", "location", "community")
_UNSET = (None, "", "unknown", "N/A")
"""How drivers say that there is no value."""


@state("netsnmp.managed", manages=Resource("device config", drift="never"))
def managed(ctx: ReadContext, name: str, config: Any = None, defaults: Any = None) -> Plan:
    """Keep the `contact`, `location` and `community` of `config`, over `defaults`, and remove those left out.

    `chassis_id` is managed only if it is given, as a device falls back on its serial number.

    Example:
        snmp:
          netsnmp.managed:
            - config: {location: Hall 2, community: {monitor: {mode: ro}}}
    """
    if not (want := variables_of(defaults, config)):
        raise ArgumentError("netsnmp.managed needs a config or defaults")
    for key in want.keys() - _KEYS:
        raise ArgumentError(f"SNMP has no setting '{key}'", hint=did_you_mean(str(key), _KEYS))
    have = ask(ctx, "get_snmp_information")
    changes: dict[str, dict[str, Any]] = {"added": {}, "updated": {}, "removed": {}}
    for key in _KEYS[0 if want.get("chassis_id") else 1 : -1]:
        old, new = (None if each.get(key) in _UNSET else str(each[key]).strip('"') for each in (have, want))
        if old != new:
            changes["removed" if not new else "updated" if old else "added"][key] = new or old
    present, wanted = have.get("community") or {}, as_communities(want.get("community"))
    for community, details in wanted.items():
        found = {key: value for key, value in present.get(community, {}).items() if value not in _UNSET}
        if community not in present or as_communities({community: found})[community] != details:
            changes["updated" if community in present else "added"].setdefault("community", {})[community] = details
    if extra := {community: details for community, details in present.items() if community not in wanted}:
        changes["removed"]["community"] = extra
    templates = {"removed": "delete_snmp_config", "added": "snmp_config", "updated": "snmp_config"}
    steps: list[Step] = [(template, changes[word]) for word, template in templates.items() if changes[word]]
    changes = {word: values for word, values in changes.items() if values}
    for word, values in changes.items():
        if named := values.get("community"):  # Its name is its password.
            shown = {f"{MASK} ({place})": details for place, details in enumerate(named.values(), 1)}
            changes[word] = values | {"community": shown}
    return plan_steps(ctx, steps, changes, "Testing mode: configuration was not changed!")
