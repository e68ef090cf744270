"""Find an address, an interface or a neighbour among all devices.

Nothing is sent to them: this reads the mine functions `net.interfaces`, `net.ipaddrs`, `net.arp`, `net.mac` and
`net.lldp`. In the master's config, `runners: {net.find: ...}` may set `target`, `expr_form` and `ignore_interfaces`.
"""

from __future__ import annotations

import ipaddress
import logging
from collections.abc import Iterator
from typing import Any

from natron.devices.addresses import as_mac, same_mac
from natron.sdk import ArgumentError, Context, runner
from natron.sdk.arguments import as_names
from natron.wire.from_minion import GetMine

log = logging.getLogger(__name__)

Row = dict[str, Any]
_SECTIONS = (
    "int_net int_descr int_name int_ip int_mac int_device lldp_descr lldp_int lldp_device lldp_mac lldp_device_int "
    "mac_device mac_int arp_device arp_int arp_mac arp_ip"
)
_NEIGHBOUR = {
    "parent_interface": "parent_interface",
    "remote_chassis_id": "remote_chassis_id",
    "remote_port_id": "remote_port",
    "remote_port_descr": "remote_port_description",
    "remote_system_name": "remote_system_name",
    "remote_system_descr": "remote_system_description",
}


def _settings(ctx: Context) -> dict[str, Any]:
    return (ctx.opts.runners or {}).get("net.find") or {}


def _mined(ctx: Context, name: str, kind: type, device: str | None = None) -> dict[str, Any]:
    """Each device's `out`. An entry that failed, or is of another shape, is passed over."""
    if (key := ("net.find", name)) not in ctx.memo:
        target, form = _settings(ctx).get("target", "*"), _settings(ctx).get("expr_form", "glob")
        ctx.memo[key] = ctx.fleet.ask(GetMine(tgt=target, names=[name], tgt_type=form)).get(name, {})
        good = {minion for minion, entry in ctx.memo[key].items() if isinstance(entry, dict) and entry.get("result")}
        if failed := ctx.memo[key].keys() - good:
            log.warning("The answer leaves out %s, whose %s failed", ", ".join(sorted(failed)), name)
    return {
        minion: entry["out"]
        for minion, entry in sorted(ctx.memo[key].items())
        if device in (None, minion) and isinstance(entry, dict) and isinstance(entry.get("out"), kind)
    }


def _entries(ctx: Context, name: str, device: str | None, interface: str | None) -> Iterator[tuple[str, Row]]:
    for minion, entries in _mined(ctx, name, list, device).items():
        yield from (
            (minion, e) for e in entries if isinstance(e, dict) and _is_wanted(ctx, e.get("interface"), interface)
        )


def _is_wanted(ctx: Context, name: Any, interface: str | None) -> bool:
    return interface in (None, name) and name not in as_names(_settings(ctx).get("ignore_interfaces") or ())


def _as_network(text: Any) -> Any:
    try:
        return ipaddress.ip_network(str(text), strict=False)
    except ValueError:
        return None


def _given_network(text: str) -> Any:
    if not (network := _as_network(text)):
        raise ArgumentError(f"'{text}' is not an IP address or network")
    return network


def _depth(row: Row, network: Any) -> tuple[bool, int] | None:
    """How closely an interface's networks hold `network`; None if none does. Its own address is closest."""
    own = [each for each in row["ips"] if (held := _as_network(each)) and held.version == network.version]
    holding = [each for each in own if network.subnet_of(_as_network(each))]
    ranks = ((_as_network(each.partition("/")[0]) == network, _as_network(each).prefixlen) for each in holding)
    return max(ranks, default=None)


@runner("net.interfaces", out="table")
def interfaces(
    ctx: Context,
    device: str | None = None,
    interface: str | None = None,
    title: str | None = None,
    pattern: str | None = None,
    ipnet: str | None = None,
    best: bool = True,
    display: bool = True,
) -> list[Row]:
    """Interfaces by device, name, text in their description, or an address within their networks.

    With `ipnet`, `best` keeps only the closest match.
    """
    rows, addresses = [], _mined(ctx, "net.ipaddrs", dict)
    for minion, found in _mined(ctx, "net.interfaces", dict, device).items():
        for name, details in found.items():
            description = details.get("description") or ""
            if not _is_wanted(ctx, name, interface) or (pattern or "").lower() not in description.lower():
                continue
            families = addresses.get(minion, {}).get(name, {}).values()
            row = {"device": minion, "interface": name, "interface_description": description}
            row |= {key: details.get(key) for key in ("is_up", "is_enabled", "speed")}
            row["mac"] = as_mac(details.get("mac_address")) or ""
            row["ips"] = [f"{ip}/{about.get('prefix_length')}" for family in families for ip, about in family.items()]
            rows.append(row)
    if not ipnet:
        return rows
    network = _given_network(ipnet)
    ranked = [(depth, row) for row in rows if (depth := _depth(row, network))]
    return [max(ranked, key=lambda each: each[0])[1]] if best and ranked else [row for _, row in ranked]


@runner("net.findarp", out="table")
def findarp(
    ctx: Context,
    device: str | None = None,
    interface: str | None = None,
    mac: str | None = None,
    ip: str | None = None,
    display: bool = True,
) -> list[Row]:
    """ARP entries by device, interface, MAC address or IP address."""
    network = ip and _given_network(ip)
    return [
        {"device": minion} | {key: entry.get(key) for key in ("interface", "mac", "ip", "age")}
        for minion, entry in _entries(ctx, "net.arp", device, interface)
        if (not mac or same_mac(entry.get("mac"), mac)) and (not ip or _as_network(entry.get("ip")) == network)
    ]


@runner("net.findmac", out="table")
def findmac(
    ctx: Context,
    device: str | None = None,
    mac: str | None = None,
    interface: str | None = None,
    vlan: int | None = None,
    display: bool = True,
) -> list[Row]:
    """Entries of MAC address tables by device, address, interface or VLAN."""
    keys = ("interface", "mac", "vlan", "static", "active", "moves", "last_move")
    return [
        {"device": minion} | {key: entry.get(key) for key in keys}
        for minion, entry in _entries(ctx, "net.mac", device, interface)
        if (not mac or same_mac(entry.get("mac"), mac)) and vlan in (None, entry.get("vlan"))
    ]


@runner("net.lldp", out="table")
def lldp(
    ctx: Context,
    device: str | None = None,
    interface: str | None = None,
    title: str | None = None,
    pattern: str | None = None,
    chassis: str | None = None,
    display: bool = True,
) -> list[Row]:
    """LLDP neighbours by device, interface, chassis id, or text in their port, name or description."""
    rows = [
        {"device": minion, "interface": name} | {key: neighbour.get(field) or "" for key, field in _NEIGHBOUR.items()}
        for minion, found in _mined(ctx, "net.lldp", dict, device).items()
        for name, neighbours in found.items()
        for neighbour in neighbours or ()
        if _is_wanted(ctx, name, interface)
    ]
    texts = list(_NEIGHBOUR)[2:]
    rows = [row for row in rows if any((pattern or "").lower() in str(row[key]).lower() for key in texts)]
    return [row for row in rows if not chassis or same_mac(row["remote_chassis_id"], chassis)]


@runner("net.find", out="table")
def find(ctx: Context, addr: str, best: bool = True, display: bool = True) -> dict[str, list[Row]]:
    """Everything known about a MAC address, IP address or network, VLAN, device, interface or piece of a description.

    `display=False` keeps the sections that are empty, for programs.

    Example: natron run net.find 198.51.100.7
    """
    found: dict[str, list[Row]] = {section: [] for section in _SECTIONS.split()}
    if as_mac(addr):
        found |= {"int_descr": findmac(ctx, mac=addr), "arp_mac": findarp(ctx, mac=addr)}
        found |= {"int_mac": [row for row in interfaces(ctx) if same_mac(row["mac"], addr)]}
        found |= {"lldp_mac": lldp(ctx, chassis=addr)}
    elif addr.isdecimal() and len(addr) <= 4:
        found["mac"] = findmac(ctx, vlan=int(addr))
    elif _as_network(addr):
        found |= {"int_net": interfaces(ctx, ipnet=addr, best=best), "arp_ip": findarp(ctx, ip=addr)}
        owners = {as_mac(row["mac"]) for row in found["arp_ip"]}
        found["int_mac"] = [row for row in interfaces(ctx) if row["mac"] in owners]
    else:
        found |= {"int_descr": interfaces(ctx, pattern=addr), "lldp_descr": lldp(ctx, pattern=addr)}
        found |= {"int_name": interfaces(ctx, interface=addr), "int_device": interfaces(ctx, device=addr)}
        for prefix, search in (("lldp", lldp), ("mac", findmac), ("arp", findarp)):
            found |= {f"{prefix}_int": search(ctx, interface=addr), f"{prefix}_device": search(ctx, device=addr)}
    if not display:
        return found
    headings = {"int": "Interfaces", "lldp": "LLDP neighbours", "mac": "MAC addresses", "arp": "ARP entries"}
    tables: dict[str, dict[str, Row]] = {}
    for section, rows in found.items():
        for row in rows:
            tables.setdefault(headings["mac" if "vlan" in row else section.partition("_")[0]], {})[repr(row)] = row
    return {heading: list(rows.values()) for heading, rows in tables.items()}


@runner("net.multi_find", out="table")
def multi_find(ctx: Context, *patterns: Any, best: bool = True, display: bool = True) -> dict[str, Any]:
    """`net.find` for each of several."""
    return {str(pattern): find(ctx, str(pattern), best, display) for pattern in patterns}
