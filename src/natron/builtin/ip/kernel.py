"""The interfaces and routes that the kernel has now."""

from __future__ import annotations

import ipaddress
import json
from typing import NamedTuple

from natron.builtin.ip.interface import Assigned, Interface, Route
from natron.sdk import ReadContext

_EVERYWHERE = ipaddress.ip_network("0.0.0.0/0")


class Link(NamedTuple):
    is_up: bool
    has_carrier: bool
    mtu: int
    addresses: set[Assigned]
    """Those that reach beyond the link."""
    parent: str | None
    master: str | None
    kind: str | None
    """None for a real card."""


def links(ctx: ReadContext) -> dict[str, Link]:
    listing = ctx.query(["ip", "-json", "-details", "address"]).check("list the interfaces").stdout
    return {
        each["ifname"]: Link(
            "UP" in each["flags"],
            "LOWER_UP" in each["flags"],
            each["mtu"],
            {
                ipaddress.ip_interface(f"{address['local']}/{address['prefixlen']}")
                for address in each["addr_info"]
                if address["scope"] == "global"
            },
            each.get("link"),
            each.get("master"),
            each.get("linkinfo", {}).get("info_kind"),
        )
        for each in json.loads(listing)
    }


def link_of(ctx: ReadContext, name: str) -> Link | None:
    """For an alias such as eth0:1, that of its interface."""
    return links(ctx).get(name.partition(":")[0])


def shortfall(ctx: ReadContext, interface: Interface) -> str | None:
    """Why an interface is not running as it is described, if it is not. With no cable, it may lack its addresses."""
    if not (link := link_of(ctx, interface.name)) or not link.is_up:
        return "it is down" if link else "there is no such interface"
    # A bond or a DHCP server may set another.
    if interface.mtu not in (None, link.mtu) and interface.kind != "slave" and interface.v4.method != "dhcp":
        return f"its MTU is {link.mtu}"
    have = {each.ip for each in link.addresses}
    wanted = (each.ip for each in interface.addresses if not (each.ip.is_loopback or each.ip.is_link_local))
    lacking = [str(each) for each in wanted if each not in have]
    if interface.v4.method == "dhcp" and not link.master and not any(each.version == 4 for each in have):
        lacking.append("an address from DHCP")
    if (gateway := interface.v4.gateway) and not has_route(ctx, interface.name, Route(_EVERYWHERE, gateway)):
        lacking.append(f"a default route through {gateway}")
    return f"it lacks {', '.join(lacking)}" if lacking and link.has_carrier else None


def holdings(ctx: ReadContext, name: str) -> list[list[str]]:
    """The arguments of `ip` that would give an interface back its addresses and its routes through gateways."""
    if not (link := links(ctx).get(name)) or not link.addresses:
        return []
    commands = [["link", "set", "dev", name, "nomaster", "up"]]
    commands += [["address", "replace", each, "dev", name] for each in sorted(map(str, link.addresses))]
    for family in ("-4", "-6"):
        for route in json.loads(ctx.query(["ip", "-json", family, "route", "show", "dev", name]).stdout or "[]"):
            if via := route.get("gateway"):
                metric = str(route.get("metric", 0))
                commands.append(
                    [family, "route", "replace", route["dst"], "via", via, "dev", name, "onlink", "metric", metric]
                )
    return commands


def has_route(ctx: ReadContext, device: str, route: Route) -> bool:
    argv = ["ip", f"-{route.to.version}", "route", "show", "exact", *route.words(device)]
    return bool(ctx.query(argv).stdout.strip())
