"""Routes and neighbours."""

from __future__ import annotations

import ipaddress
import itertools
import re
import sys
from typing import Any, Literal

from natron.builtin.network import as_address
from natron.grains.probe import is_linux, pairs, read
from natron.sdk import Context, function

Family = Literal["inet", "inet6"]
Route = dict[str, str]

_FLAGS = {0x1: "U", 0x200: "!", 0x2: "G", 0x4: "H", 0x10: "D", 0x20: "M", 0x40000: "A", 0x200000: "n", 0x400000: "e"}
_NEIGHBOUR = re.compile(r"^(?:\S+ \()?([0-9a-f.:]+)\b.*?\s((?:[0-9a-f]{1,2}:){5}[0-9a-f]{1,2})\s", re.MULTILINE)


def _route(family: str, *values: str) -> Route:
    return dict(
        zip(("addr_family", "destination", "gateway", "netmask", "flags", "interface"), (family, *values), strict=True)
    )


def _letters(flags: str) -> str:
    return "".join(letter for bit, letter in _FLAGS.items() if int(flags, 16) & bit)


def _linux_routes() -> list[Route]:
    def v4(digits: str) -> str:
        return str(ipaddress.IPv4Address(int(digits, 16).to_bytes(4, sys.byteorder)))

    def v6(digits: str) -> str:
        return str(ipaddress.IPv6Address(int(digits, 16)))

    rows4, rows6 = (map(str.split, read(f"/proc/net/{name}").splitlines()) for name in ("route", "ipv6_route"))
    return [
        _route("inet", v4(to), v4(via), v4(mask), _letters(flags), link)
        for link, to, via, flags, _, _, _, mask, *_ in list(rows4)[1:]
    ] + [
        _route("inet6", f"{v6(to)}/{int(prefix, 16)}", v6(via), "", _letters(flags), link)
        for to, prefix, _, _, via, _, _, _, flags, link in rows6
    ]


def parse_bsd_routes(listing: str) -> list[Route]:
    """The output of FreeBSD's `netstat -rn`."""
    found, family = [], ""
    for words in map(str.split, listing.splitlines()):
        if len(words) == 1:
            family = {"Internet:": "inet", "Internet6:": "inet6"}.get(words[0], "")
        elif family and len(words) >= 4 and words[0] != "Destination":
            found.append(_route(family, words[0], words[1], "", words[2], words[3]))
    return found


@function("network.routes", read_only=True)
def routes(ctx: Context, family: Family | None = None) -> list[Route]:
    """List the routes, or those of the family `inet` or `inet6`."""
    found = _linux_routes() if is_linux() else parse_bsd_routes(ctx.query(["netstat", "-rn"]).check().stdout)
    return [route for route in found if family in (None, route["addr_family"])]


@function("network.default_route", read_only=True)
def default_route(ctx: Context, family: Family | None = None) -> list[Route]:
    """List the default routes, leaving out those that reject traffic."""
    return [
        route
        for route in routes(ctx, family)
        if (route["destination"] in ("default", "::/0") or route["netmask"] == "0.0.0.0") and "!" not in route["flags"]
    ]


@function("network.get_route", read_only=True)
def get_route(ctx: Context, ip: str) -> dict[str, Any]:
    """Give the gateway, interface and source address that traffic to an address would use."""
    address = as_address(ip)
    if is_linux():
        words = ctx.query(["ip", "route", "get", str(address)]).check(f"find a route to {ip}").stdout.split()
        after = dict(itertools.pairwise(word for word in words if word != "inet6"))
        return {
            "destination": ip,
            "gateway": after.get("via"),
            "interface": after.get("dev"),
            "source": after.get("src"),
        }
    command = ["route", "-n", "get", "-inet" if address.version == 4 else "-inet6", str(address)]
    route = pairs(ctx.query(command).check(f"find a route to {ip}").stdout, ":")
    return {"destination": ip, "gateway": route.get("gateway"), "interface": route.get("interface"), "source": None}


def parse_neighbours(listing: str) -> dict[str, str]:
    """The output of `ip neigh`, `arp -an` or `ndp -an`."""
    return {mac: address for address, mac in _NEIGHBOUR.findall(listing)}


@function("network.arp", "network.ip_neighs", "network.ipneighs", read_only=True)
def arp(ctx: Context) -> dict[str, str]:
    """Give the IPv4 address of each neighbour, by hardware address."""
    return parse_neighbours(
        read("/proc/net/arp").replace("00:00:00:00:00:00", "")
        if is_linux()
        else ctx.query(["arp", "-an"]).check().stdout
    )


@function("network.ip_neighs6", "network.ipneighs6", read_only=True)
def ip_neighs6(ctx: Context) -> dict[str, str]:
    """Give the IPv6 address of each neighbour, by hardware address."""
    return parse_neighbours(ctx.query(["ip", "-6", "neigh", "show"] if is_linux() else ["ndp", "-an"]).check().stdout)
