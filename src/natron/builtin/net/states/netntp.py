"""A NAPALM device's NTP peers and servers."""

from __future__ import annotations

import ipaddress

from natron.builtin.net.comparing import plan_steps
from natron.builtin.net.session import ask, on_platform
from natron.builtin.net.templates import Step
from natron.sdk import Names, Plan, ReadContext, Resource, state


@state("netntp.managed", manages=Resource("device config", drift="never"))
def managed(ctx: ReadContext, name: str, peers: Names | None = None, servers: Names | None = None) -> Plan:
    """Keep exactly these peers and servers. A list that is left out is not managed.

    Example:
        time:
          netntp.managed:
            - servers: [192.0.2.1, 192.0.2.2]
    """
    steps: list[Step] = []
    way_back: list[Step] = []
    changes: dict[str, dict[str, list[str]]] = {}
    for kind, listed in (("peers", peers), ("servers", servers)):
        if listed is None:
            continue
        present = on_platform(ctx, "ntp_peers") if kind == "peers" else ask(ctx, "get_ntp_servers")
        have = {_normal(each): each for each in present}
        want = {_normal(each): each for each in listed}
        for word, verb, these, those in (("added", "set", want, have), ("removed", "delete", have, want)):
            if found := [these[key] for key in these if key not in those]:
                changes.setdefault(kind, {})[word] = found
                steps.append((f"{verb}_ntp_{kind}", {kind: found}))
                way_back.insert(0, (f"{'delete' if verb == 'set' else 'set'}_ntp_{kind}", {kind: found}))
    comment = "This is in testing mode, the device configuration was not changed!"
    return plan_steps(ctx, steps, changes, comment, way_back)


def _normal(host: str) -> str:
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        return host.lower()
