"""The addresses of a network."""

from __future__ import annotations

from natron.builtin.network import as_network
from natron.errors import LimitError
from natron.sdk import ReadContext, function

_MOST_LISTED = 1 << 20


@function("netaddress.list_cidr_ips", read_only=True)
def list_cidr_ips(ctx: ReadContext, cidr: str) -> list[str]:
    """List every address of a network, with its first and last. It refuses more than about a million.

    Example: natron call netaddress.list_cidr_ips 192.0.2.0/30
    """
    if (network := as_network(cidr)).num_addresses > _MOST_LISTED:
        raise LimitError(f"{cidr} has {network.num_addresses} addresses, which is too many to list")
    return list(map(str, network))


@function("netaddress.list_cidr_ips_ipv6", read_only=True)
def list_cidr_ips_ipv6(ctx: ReadContext, cidr: str) -> list[str]:
    """As `netaddress.list_cidr_ips`, with IPv4 addresses mapped to IPv6, as in `::ffff:192.0.2.1`."""
    return [each if ":" in each else f"::ffff:{each}" for each in list_cidr_ips(ctx, cidr)]


@function("netaddress.cidr_netmask", read_only=True)
def cidr_netmask(ctx: ReadContext, cidr: str) -> str:
    """Give a network's mask."""
    return str(as_network(cidr).netmask)


@function("netaddress.cidr_broadcast", read_only=True)
def cidr_broadcast(ctx: ReadContext, cidr: str) -> str | None:
    """Give a network's last address. An IPv4 network of one or two addresses has no broadcast address."""
    network = as_network(cidr)
    return None if network.version == 4 and network.num_addresses <= 2 else str(network.broadcast_address)
