"""A server's interfaces, routes and sockets, and the reading of addresses and host names."""

from __future__ import annotations

import ipaddress
import re
from typing import Annotated, Any

from natron.sdk import ArgumentError

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network


def as_address(text: str) -> Address:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        raise ArgumentError(f"'{text}' is not an IP address") from None


def as_network(text: str) -> Network:
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        raise ArgumentError(f"'{text}' is not a network such as 10.0.0.0/8") from None


def as_host(value: Any) -> str:
    if not re.fullmatch(r"[\w:.*][\w.:%*-]*", str(value)):
        raise ValueError("a host name or an address")
    return str(value)


HostName = Annotated[str, as_host]
"""Text that no program can take for an option."""
