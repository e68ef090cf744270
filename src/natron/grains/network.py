"""Addresses, gateways and the resolver's settings. None of these asks DNS."""

from __future__ import annotations

import socket
import sys

from natron.config import Config
from natron.grains.interfaces import address_entries, list_interfaces, sorted_addresses
from natron.grains.probe import Facts, is_linux, output, pairs, read

RESOLVER_FILES = ("/run/systemd/resolve/resolv.conf", "/etc/resolv.conf")
_RTF_REJECT = 0x200


def addresses(opts: Config) -> Facts:
    interfaces = list_interfaces()
    v4, v6 = (
        {name: [entry["address"] for entry in address_entries(each, version)] for name, each in interfaces.items()}
        for version in (4, 6)
    )
    return {
        "ipv4": sorted_addresses(interfaces.values(), 4),
        "ipv6": sorted_addresses(interfaces.values(), 6),
        "ip4_interfaces": v4,
        "ip6_interfaces": v6,
        "ip_interfaces": {
            name: [entry["address"] for kind in ("inet", "inet6", "secondary") for entry in each.get(kind, ())]
            for name, each in interfaces.items()
        },
        "hwaddr_interfaces": {name: each["hwaddr"] for name, each in interfaces.items() if "hwaddr" in each},
    }


def gateways(opts: Config) -> Facts:
    """Each is the gateway's address, True for a default route without one, or False."""
    v4, v6 = (linux_ip4_gateway(), _linux_ip6_gateway()) if is_linux() else map(_bsd_gateway, ("-inet", "-inet6"))
    return {"ip4_gw": v4, "ip6_gw": v6, "ip_gw": bool(v4 or v6)}


def linux_ip4_gateway() -> str | bool:
    """Routes are listed by destination, so even a router's table is read only as far as its default route."""
    try:
        with open("/proc/net/route") as table:
            next(table, None)
            for _, destination, gateway, _, _, _, _, mask, *_ in map(str.split, table):
                if int(destination, 16):
                    break
                if not int(mask, 16):
                    return socket.inet_ntoa(int(gateway, 16).to_bytes(4, sys.byteorder)) if int(gateway, 16) else True
    except OSError:
        pass
    return False


def _linux_ip6_gateway() -> str | bool:
    for _, prefix, _, _, gateway, _, _, _, flags, _ in map(str.split, read("/proc/net/ipv6_route").splitlines()):
        if prefix == "00" and not int(flags, 16) & _RTF_REJECT:
            return socket.inet_ntop(socket.AF_INET6, bytes.fromhex(gateway)) if int(gateway, 16) else True
    return False


def _bsd_gateway(family: str) -> str | bool:
    route = pairs(output("route", "-n", "get", family, "default"), ":")
    return route.get("gateway", "").partition("%")[0] or "interface" in route


def resolver(opts: Config) -> Facts:
    text = read(RESOLVER_FILES[0]) or read(RESOLVER_FILES[1])
    return {"dns": parse_resolv_conf(text) if text else {}}


def parse_resolv_conf(text: str) -> Facts:
    lists: dict[str, list[str]] = {"nameserver": [], "sortlist": [], "domain": [], "search": [], "options": []}
    for line in text.splitlines():
        directive, *values = line.partition("#")[0].partition(";")[0].split() or [""]
        if directive in ("domain", "search"):
            lists[directive] = values
        elif directive in lists:
            lists[directive] = list(dict.fromkeys([*lists[directive], *values]))
    servers = lists["nameserver"]
    return {
        "nameservers": servers,
        "ip4_nameservers": [server for server in servers if ":" not in server],
        "ip6_nameservers": [server for server in servers if ":" in server],
        "sortlist": lists["sortlist"],
        "domain": next(iter(lists["domain"]), ""),
        "search": lists["search"],
        "options": lists["options"],
    }
