"""`salt.utils.network` and `salt.utils.validate.net`, beyond what the filters and `network.*` already do."""

from __future__ import annotations

import contextlib
import ipaddress
import re
import socket
from typing import Any

from natron.compat.shims.runtime import calling

_CONNECT_SECONDS = 10


def _version(parse: Any, text: Any) -> int | None:
    try:
        return parse(text).version
    except ValueError:
        return None


def is_ip(ip_addr: Any) -> bool:
    return _version(ipaddress.ip_address, ip_addr) is not None


def is_ipv4(ip_addr: Any) -> bool:
    return _version(ipaddress.ip_address, ip_addr) == 4


def is_ipv6(ip_addr: Any) -> bool:
    return _version(ipaddress.ip_address, ip_addr) == 6


def is_loopback(ip_addr: Any) -> bool:
    return is_ip(ip_addr) and ipaddress.ip_address(ip_addr).is_loopback


def is_subnet(cidr: Any) -> bool:
    return is_ipv4_subnet(cidr) or is_ipv6_subnet(cidr)


def is_ipv4_subnet(cidr: Any) -> bool:
    return "/" in str(cidr) and _version(ipaddress.ip_network, cidr) == 4


def is_ipv6_subnet(cidr: Any) -> bool:
    return "/" in str(cidr) and _version(ipaddress.ip_network, cidr) == 6


def ip_addr(addr: Any) -> bool:
    """With or without a prefix."""
    return ipv4_addr(addr) or ipv6_addr(addr)


def ipv4_addr(addr: Any) -> bool:
    return isinstance(addr, str) and _version(ipaddress.ip_interface, addr) == 4


def ipv6_addr(addr: Any) -> bool:
    return isinstance(addr, str) and _version(ipaddress.ip_interface, addr) == 6


def mac(addr: str) -> bool:
    return bool(re.fullmatch(r"(?i)[0-9a-f]{2}([-:.]?)[0-9a-f]{2}(\1[0-9a-f]{2}){4}", addr))


def netmask(mask: Any) -> bool:
    return mask in map(cidr_to_ipv4_netmask, range(33))


def cidr_to_ipv4_netmask(cidr_bits: Any) -> str:
    """Empty if there is no such prefix length."""
    try:
        return str(ipaddress.IPv4Network((0, int(cidr_bits))).netmask) if int(cidr_bits) else ""
    except ValueError:
        return ""


def get_net_size(mask: str) -> int:
    return int(ipaddress.IPv4Address(mask)).bit_count()


def get_net_start(ipaddr: str, netmask: Any) -> str:
    return str(ipaddress.ip_network(f"{ipaddr}/{netmask}", strict=False).network_address)


def natural_ipv4_netmask(ip_addr: str, fmt: str = "prefixlen") -> str:
    first = int(ip_addr.partition(".")[0])
    bits = 8 if first < 128 else 16 if first < 192 else 24
    return cidr_to_ipv4_netmask(bits) if fmt == "netmask" else f"/{bits}"


def rpad_ipv4_network(ip_addr: str) -> str:
    return ".".join([*ip_addr.split("."), "0", "0", "0"][:4])


def in_subnet(cidr: str, addr: Any = None) -> bool:
    """Whether any of the addresses, or else of this machine's, is in the network."""
    try:
        network = ipaddress.ip_network(cidr)
    except ValueError:
        return False
    if addr is None:
        return calling("network.in_subnet")(cidr)
    return any(ipaddress.ip_address(each) in network for each in (addr if isinstance(addr, list | tuple) else [addr]))


def hex2ip(hex_ip: str, invert: bool = False) -> str:
    """An address as /proc/net spells it, where each 32-bit word of IPv6 is reversed."""
    try:
        packed = bytes.fromhex(hex_ip.zfill(8))
    except ValueError:
        return hex_ip
    if invert:
        packed = b"".join(packed[start : start + 4][::-1] for start in range(0, len(packed), 4))
    address = ipaddress.ip_address(packed)
    return str(getattr(address, "ipv4_mapped", None) or address)


def mac2eui64(mac: str, prefix: str | None = None) -> str | None:
    packed = bytes.fromhex(re.sub(r"[-:.]", "", mac))
    # The standard flips this bit. Salt sets it, and sites have numbered their hosts by that.
    identifier = bytes([packed[0] | 2]) + packed[1:3] + b"\xff\xfe" + packed[3:]
    if prefix is None:
        return identifier.hex(":", 2)
    try:
        network = ipaddress.IPv6Network(prefix, strict=False)
        return f"{network[int.from_bytes(identifier)]}/{network.prefixlen}"
    except (ValueError, IndexError):
        return None


def ip_bracket(addr: Any, strip: bool = False) -> str:
    address = ipaddress.ip_address(str(addr).strip("[]"))
    return f"[{address}]" if address.version == 6 and not strip else str(address)


def parse_host_port(host_port: str) -> tuple[str, int | None]:
    text = host_port.strip()
    if is_ip(text):
        return text, None
    if not (found := re.fullmatch(r"(?:\[(.+)\]|([^:\[\]]+))(?::(\d+))?", text)):
        raise ValueError(f"'{host_port}' is not a host, with or without a port")
    return found[1] or found[2], int(found[3]) if found[3] else None


def sanitize_host(host: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]", "", host[:255])


def host_to_ips(host: str) -> list[str] | None:
    try:
        return [str(each[4][0]) for each in socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        return None


def ip_to_host(ip: str) -> str | None:
    try:
        return socket.gethostbyaddr(ip)[0]
    except OSError:
        return None


def is_reachable_host(entity_name: str) -> bool:
    """Whether the name resolves."""
    return host_to_ips(entity_name) is not None


def isportopen(host: str, port: Any) -> int:
    """0 if it is open, or else the error's number."""
    if not 1 <= int(port) <= 65535:
        raise ValueError(f"{port} is not a port")
    with contextlib.closing(socket.socket()) as probe:
        probe.settimeout(_CONNECT_SECONDS)
        return probe.connect_ex((host, int(port)))


def _peers(port: int, side: str) -> set[str]:
    import psutil

    established = (each for each in psutil.net_connections("tcp") if each.status == psutil.CONN_ESTABLISHED)
    return {
        each.raddr.ip.removeprefix("::ffff:") for each in established if each.raddr and getattr(each, side).port == port
    }


def local_port_tcp(port: Any) -> set[str]:
    """The addresses that are connected to a port of this machine."""
    return _peers(int(port), "laddr")


def remote_port_tcp(port: Any) -> set[str]:
    """The addresses at which this machine is connected to a port."""
    return _peers(int(port), "raddr")
