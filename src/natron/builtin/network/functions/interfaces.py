"""The minion's interfaces, addresses and names, as they are now."""

from __future__ import annotations

import socket
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal

from natron.builtin.network import Address, Network, as_address, as_network
from natron.grains import names
from natron.grains.interfaces import address_entries, list_interfaces
from natron.sdk import CommandError, Context, Names, function


def _assigned(
    version: int, patterns: Sequence[str] | None, include_loopback: bool
) -> Iterator[tuple[Address, Network]]:
    """The addresses of the interfaces, or labels such as `eth0:1`, that match globs."""
    for name, each in list_interfaces().items():
        for entry in address_entries(each, version):
            known_as = (name, entry.get("label") or name)
            if patterns and not any(fnmatchcase(own, pattern) for own in known_as for pattern in patterns):
                continue
            address = as_address(entry["address"])
            if include_loopback or not address.is_loopback or name in (patterns or ()):
                yield address, as_network(f"{address}/{entry.get('netmask') or entry['prefixlen']}")


def _addresses(version: int, patterns: Sequence[str] | None, include_loopback: bool, cidr: str | None) -> list[Address]:
    found = {address for address, _ in _assigned(version, patterns, include_loopback)}
    return sorted((each for each in found if not cidr or each in as_network(cidr)), key=int)


def _networks(version: int, patterns: Sequence[str] | None, include_loopback: bool, verbose: bool = False) -> Any:
    found = {network for _, network in _assigned(version, patterns, include_loopback)}
    described = {
        str(each): {
            "address": str(each.network_address),
            "netmask": str(each.netmask),
            "num_addresses": each.num_addresses,
            "prefixlen": each.prefixlen,
        }
        for each in sorted(found, key=lambda each: (int(each.network_address), each.prefixlen))
    }
    return described if verbose else list(described)


def _named(iface: str) -> dict[str, Any]:
    known = list_interfaces()
    if iface not in known:
        raise CommandError(f"There is no interface '{iface}'", hint=f"This minion has {', '.join(known)}")
    return known[iface]


@function("network.interfaces", read_only=True)
def interfaces(ctx: Context) -> dict[str, Any]:
    """Describe every interface: whether it is up, its hardware address and its IP addresses."""
    return list_interfaces()


@function("network.interface", read_only=True)
def interface(ctx: Context, iface: str) -> Any:
    """List an interface's IPv4 addresses, with their masks."""
    return _named(iface).get("inet", "")


@function("network.interface_ip", read_only=True)
def interface_ip(ctx: Context, iface: str) -> str:
    """Give an interface's first IPv4 address, or an empty string."""
    return next((entry["address"] for entry in address_entries(_named(iface), 4)), "")


@function("network.hw_addr", "network.hwaddr", read_only=True)
def hw_addr(ctx: Context, iface: str) -> str:
    """Give an interface's hardware address."""
    return _named(iface).get("hwaddr", "")


@function("network.ip_addrs", "network.ipaddrs", read_only=True)
def ip_addrs(
    ctx: Context,
    interface: Names | None = None,
    include_loopback: bool = False,
    cidr: str | None = None,
    type: Literal["public", "private"] | None = None,
) -> list[str]:
    """List the minion's IPv4 addresses. `interface` takes names or globs; `cidr` and `type` narrow the list.

    Example: natron exec '*' network.ip_addrs cidr=10.0.0.0/8
    """
    found = _addresses(4, interface, include_loopback, cidr)
    return [str(each) for each in found if type is None or each.is_private == (type == "private")]


@function("network.ip_addrs6", "network.ipaddrs6", read_only=True)
def ip_addrs6(
    ctx: Context, interface: Names | None = None, include_loopback: bool = False, cidr: str | None = None
) -> list[str]:
    """List the minion's IPv6 addresses. `interface` takes names or globs; `cidr` narrows the list."""
    return [str(each) for each in _addresses(6, interface, include_loopback, cidr)]


@function("network.ip_networks", read_only=True)
def ip_networks(
    ctx: Context, interface: Names | None = None, include_loopback: bool = False, verbose: bool = False
) -> Any:
    """List the IPv4 networks that the minion is on, or with `verbose` describe them."""
    return _networks(4, interface, include_loopback, verbose)


@function("network.ip_networks6", read_only=True)
def ip_networks6(
    ctx: Context, interface: Names | None = None, include_loopback: bool = False, verbose: bool = False
) -> Any:
    """List the IPv6 networks that the minion is on, or with `verbose` describe them."""
    return _networks(6, interface, include_loopback, verbose)


@function("network.subnets", read_only=True)
def subnets(ctx: Context, interfaces: Names | None = None) -> list[str]:
    """List the IPv4 networks of all interfaces but the loopback, or of those named."""
    return _networks(4, interfaces, False)


@function("network.subnets6", read_only=True)
def subnets6(ctx: Context) -> list[str]:
    """List the IPv6 networks of all interfaces but the loopback."""
    return _networks(6, None, False)


@function("network.in_subnet", read_only=True)
def in_subnet(ctx: Context, cidr: str) -> bool:
    """Tell whether the minion has an address in a network, not counting the loopback."""
    return bool(_addresses(as_network(cidr).version, None, False, cidr))


@function("network.ifacestartswith", read_only=True)
def ifacestartswith(ctx: Context, cidr: str) -> list[str]:
    """List the interfaces with an IPv4 address that starts with some text, such as `10.0`."""
    return [
        entry.get("label") or name
        for name, each in list_interfaces().items()
        for entry in address_entries(each, 4)
        if entry["address"].startswith(cidr)
    ]


@function("network.get_hostname", read_only=True)
def get_hostname(ctx: Context) -> str:
    """Give the host name."""
    return socket.gethostname()


@function("network.get_fqdn", read_only=True)
def get_fqdn(ctx: Context) -> str:
    """Give the fully qualified host name."""
    return names.fully_qualified_name()


@function("network.fqdns", read_only=True)
def fqdns(ctx: Context) -> dict[str, list[str]]:
    """List the names that the minion's addresses resolve to."""
    return {"fqdns": names.reverse_names()}
