"""Changes to the settings of Linux's network interfaces."""

from __future__ import annotations

import sys
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from natron.builtin.beacons.offering import Event, mapping, offer, only, options_of
from natron.sdk import Context

_ATTRIBUTES = (
    *("ipaddr", "address", "broadcast", "carrier", "carrier_changes", "family", "flags", "group", "ifi_type", "ifname"),
    *("index", "linkmode", "mtu", "num_rx_queues", "num_tx_queues", "operstate", "promiscuity", "qdisc", "txqlen"),
)


class _Settings(NamedTuple):
    interfaces: dict[str, dict[str, dict[str, Any]]]
    coalesce: bool


def _read(given: dict[str, Any]) -> _Settings:
    if sys.platform != "linux":
        raise ValueError("It needs Linux")
    only(given, "interfaces", "coalesce")
    interfaces = {
        pattern: {
            name: options_of(name, each, "onvalue") for name, each in options_of(pattern, of, *_ATTRIBUTES).items()
        }
        for pattern, of in mapping(given, "interfaces").items()
    }
    return _Settings(interfaces, bool(given.get("coalesce")))


@offer("network_settings", _read)
def poll(ctx: Context, settings: _Settings) -> list[Event]:
    """Report the watched attributes that have changed. Those of an interface that has gone are None."""
    now = _interfaces()
    before, ctx.memo["network_settings"] = ctx.memo.get("network_settings", now), now
    changes: dict[str, dict[str, Any]] = {}
    for interface in before | now:
        old, new = before.get(interface, {}), now.get(interface, {})
        for pattern, watched in settings.interfaces.items():
            for name, options in watched.items() if fnmatchcase(interface, pattern) else ():
                value = new.get(name)
                if value != old.get(name) and options.get("onvalue", value) == value:
                    changes.setdefault(interface, {})[name] = value
    if settings.coalesce:
        return [{"tag": "result", "changes": changes}] if changes else []
    return [{"tag": interface, "interface": interface, "change": change} for interface, change in changes.items()]


def _interfaces() -> dict[str, dict[str, Any]]:
    from natron.grains import netlink

    links: dict[int, dict[str, Any]] = {
        index: {**each, "ipaddr": []} for index, each in netlink.link_settings().items()
    }
    for each in sorted(netlink.addresses(), key=lambda each: (each.version, each.address)):
        if each.link in links:
            links[each.link]["ipaddr"].append([each.address, each.prefix])
    return {link["ifname"]: link for link in links.values()}
