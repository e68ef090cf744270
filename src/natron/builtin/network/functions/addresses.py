"""Arithmetic on addresses. Nothing here looks at the machine."""

from __future__ import annotations

from typing import Any

from natron.builtin.network import as_address, as_network
from natron.sdk import Context, function


@function("network.ip_in_subnet", read_only=True)
def ip_in_subnet(ctx: Context, ip_addr: Any, cidr: str) -> bool:
    """Tell whether an address, or any of a list of them, is in a network.

    Example: natron call network.ip_in_subnet 10.1.2.3 10.0.0.0/8
    """
    network = as_network(cidr)
    return any(as_address(each) in network for each in (ip_addr if isinstance(ip_addr, list | tuple) else [ip_addr]))


@function("network.calc_net", read_only=True)
def calc_net(ctx: Context, ip_addr: str, netmask: str | None = None) -> str:
    """Give the network of an address, which carries its prefix or comes with a `netmask`."""
    return str(as_network(f"{ip_addr}/{netmask}" if netmask else ip_addr))


@function("network.convert_cidr", read_only=True)
def convert_cidr(ctx: Context, cidr: str) -> dict[str, str]:
    """Give a network's address, mask and broadcast address."""
    network = as_network(cidr)
    return {
        "network": str(network.network_address),
        "netmask": str(network.netmask),
        "broadcast": str(network.broadcast_address),
    }


@function("network.is_private", read_only=True)
def is_private(ctx: Context, ip_addr: str) -> bool:
    """Tell whether an address is reserved for private use."""
    return as_address(ip_addr).is_private


@function("network.is_loopback", read_only=True)
def is_loopback(ctx: Context, ip_addr: str) -> bool:
    """Tell whether an address is a loopback address."""
    return as_address(ip_addr).is_loopback


@function("network.reverse_ip", read_only=True)
def reverse_ip(ctx: Context, ip_addr: str) -> str:
    """Give the name of an address's PTR record."""
    return as_address(ip_addr).reverse_pointer


@function("network.iphexval", read_only=True)
def iphexval(ctx: Context, ip: str) -> str:
    """Give an address in hexadecimal, as PXE names its files."""
    return as_address(ip).packed.hex().upper()
