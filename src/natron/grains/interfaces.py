"""Network interfaces in the shape of `network.interfaces`, which the address grains are made from too."""

from __future__ import annotations

import socket
from collections.abc import Iterable, Iterator
from itertools import pairwise

from natron.grains.probe import Facts, is_linux, output

Interfaces = dict[str, Facts]


def list_interfaces() -> Interfaces:
    return _from_netlink() if is_linux() else parse_ifconfig(output("ifconfig", "-a"))


def address_entries(interface: Facts, version: int) -> Iterator[Facts]:
    """An interface's addresses of one IP version, secondary ones last."""
    kind = "inet" if version == 4 else "inet6"
    yield from interface.get(kind, ())
    yield from (entry for entry in interface.get("secondary", ()) if entry["type"] == kind)


def sorted_addresses(interfaces: Iterable[Facts], version: int) -> list[str]:
    family = socket.AF_INET if version == 4 else socket.AF_INET6
    found = {entry["address"] for interface in interfaces for entry in address_entries(interface, version)}
    return sorted(found, key=lambda address: socket.inet_pton(family, address))


def _dotted(mask: int) -> str:
    return socket.inet_ntoa((mask & 0xFFFFFFFF).to_bytes(4))


def _from_netlink() -> Interfaces:
    from natron.grains import netlink

    links = netlink.links()
    found: Interfaces = {}
    for link in links.values():
        found[link.name] = {"up": link.up, **({"hwaddr": link.hwaddr} if link.hwaddr else {})}
        if link.parent is not None:
            parent = links.get(link.parent) if link.parent_is_local else None
            found[link.name]["parent"] = parent.name if parent else f"if{link.parent}" if link.parent else "NONE"
    for each in netlink.addresses():
        if each.link not in links:
            continue
        entry: Facts = {"address": each.address}
        if each.version == 4:
            entry |= {"netmask": _dotted(-1 << 32 - each.prefix), "broadcast": each.broadcast, "label": each.label}
        else:
            entry |= {"prefixlen": str(each.prefix), "scope": each.scope}
        kind = "secondary" if each.secondary else "inet" if each.version == 4 else "inet6"
        found[links[each.link].name].setdefault(kind, []).append({"type": "inet", **entry} if each.secondary else entry)
    return found


def parse_ifconfig(listing: str) -> Interfaces:
    """The output of FreeBSD's `ifconfig -a`."""
    found: Interfaces = {}
    interface: Facts = {}
    for line in filter(str.strip, listing.splitlines()):
        words = line.split()
        after = dict(pairwise(words))
        if not line[0].isspace():
            flags = line.partition("<")[2].partition(">")[0].split(",")
            interface = found[words[0].removesuffix(":")] = {"up": "UP" in flags}
        elif words[0] == "ether":
            interface["hwaddr"] = words[1]
        elif words[0] == "inet":
            entry = {"address": words[1], "netmask": _dotted(int(after["netmask"], 16))}
            interface.setdefault("inet", []).append(entry | {key: after[key] for key in ["broadcast"] if key in after})
        elif words[0] == "inet6":
            entry6 = {"address": words[1].partition("%")[0], "prefixlen": after["prefixlen"]}
            interface.setdefault("inet6", []).append({**entry6, "scope": after.get("scopeid")})
    return found
