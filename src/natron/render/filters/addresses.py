"""Filters on IP and MAC addresses."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from natron.errors import ArgumentError, CommandError, LimitError, did_you_mean
from natron.render.filters import FILTERS, jinja_filter

MAX_HOSTS = 1 << 20
_CONNECT_SECONDS = 2
_KINDS = {
    **dict.fromkeys(("global", "public"), "is_global"),
    **dict.fromkeys(("link-local", "link_local", "ll"), "is_link_local"),
    **dict.fromkeys(("loopback", "lo"), "is_loopback"),
    **dict.fromkeys(("site-local", "site_local", "sl"), "is_site_local"),
    **dict.fromkeys(("sixtofour", "6to4"), "sixtofour"),
    **{kind: f"is_{kind}" for kind in ("multicast", "private", "reserved", "unspecified")},
    "teredo": "teredo",
}


def _parse(value: Any, options: Any = None, version: int | None = None) -> Any:
    """The address with its prefix, if it is one of that version and of every kind in `options`."""
    import ipaddress

    try:
        address = ipaddress.ip_interface(value)
    except ValueError:
        return None
    for kind in (each.strip() for each in (options.split(",") if isinstance(options, str) else options or ()) if each):
        if kind not in _KINDS:
            raise ArgumentError(f"Unknown kind of address '{kind}'", hint=did_you_mean(kind, _KINDS))
        if not getattr(address.ip, _KINDS[kind], None):
            return None
    return address if version in (None, address.version) else None


def _each(value: Any, options: Any, version: int | None, describe: Callable[[Any, str], Any]) -> Any:
    """Describe one address, giving None if it is not valid, or the valid ones of a list."""
    if isinstance(value, str):
        address = _parse(value, options, version)
        return None if address is None else describe(address, value)
    if not isinstance(value, Iterable):
        return None
    parsed = ((_parse(item, options, version), str(item)) for item in value)
    return [describe(address, text) for address, text in parsed if address is not None]


def _is_address(version: int | None, ip_addr: Any, options: Any = None) -> bool:
    """Whether the value is an address, with or without a prefix."""
    return _parse(ip_addr, options, version) is not None


def _addresses(version: int | None, value: Any, options: Any = None) -> Any:
    """The valid addresses, in their normal spelling, IPv4 before IPv6."""
    found = _each(value, options, version, lambda address, text: str(address if "/" in text else address.ip))
    return sorted(found, key=lambda address: ":" in address) if isinstance(found, list) else found


FILTERS.update(
    is_ip=functools.partial(_is_address, None),
    is_ipv4=functools.partial(_is_address, 4),
    is_ipv6=functools.partial(_is_address, 6),
    ipaddr=functools.partial(_addresses, None),
    ipv4=functools.partial(_addresses, 4),
    ipv6=functools.partial(_addresses, 6),
)


@jinja_filter("ip_host")
def ip_host(value: Any, options: Any = None, version: int | None = None) -> Any:
    """The address with its prefix length."""
    return _each(value, options, version, lambda address, _: str(address))


@jinja_filter("network_size")
def network_size(value: Any, options: Any = None, version: int | None = None) -> Any:
    """How many addresses a network has."""
    return _each(value, options, version, lambda address, _: address.network.num_addresses)


@jinja_filter("network_hosts")
def network_hosts(value: Any, options: Any = None, version: int | None = None) -> Any:
    """The usable addresses of a network."""
    return _each(value, options, version, _hosts)


def _hosts(address: Any, text: str) -> list[str]:
    if address.network.num_addresses > MAX_HOSTS:
        raise LimitError(f"{text} has more than {MAX_HOSTS:,} addresses to list")
    return [str(host) for host in address.network.hosts()]


@jinja_filter("ipwrap")
def ipwrap(data: Any) -> Any:
    """Put brackets around IPv6 addresses, and leave all else alone."""
    if isinstance(data, list | tuple):
        return [ipwrap(item) for item in data]
    if not isinstance(data, str) or _parse(data, version=6) is None:
        return data
    address, slash, prefix = data.partition("/")
    return f"[{address}]{slash}{prefix}"


@jinja_filter("filter_by_networks")
def filter_by_networks(values: Any, networks: Iterable[str] | None) -> Any:
    """The addresses that are in one of the networks, from a list or from each list of a mapping."""
    import ipaddress

    if networks is None:
        return values
    parsed = [ipaddress.ip_network(network, strict=False) for network in networks]

    def within(addresses: Iterable[str]) -> list[str]:
        return [each for each in addresses if any(ipaddress.ip_address(each) in network for network in parsed)]

    return {key: within(each) for key, each in values.items()} if isinstance(values, Mapping) else within(values)


@jinja_filter("gen_mac")
def gen_mac(prefix: str = "AC:DE:48") -> str:
    """A prefix followed by three random bytes."""
    import os

    return f"{prefix}:{os.urandom(3).hex(':').upper()}"


@jinja_filter("mac_str_to_bytes")
def mac_str_to_bytes(mac_str: str) -> bytes:
    """The six bytes of a MAC address."""
    packed = bytes.fromhex(mac_str.translate(str.maketrans("", "", ":-.")))
    if len(packed) != 6:
        raise ArgumentError(f"'{mac_str}' is not a MAC address")
    return packed


@jinja_filter("dns_check")
def dns_check(addr: str, port: int = 80, safe: bool = False, ipv6: bool | None = None) -> str:
    """A name's address as a URL spells it. Of several, the first that accepts a connection on the port."""
    import socket

    family = socket.AF_UNSPEC if ipv6 is None else socket.AF_INET6 if ipv6 else socket.AF_INET
    try:
        found = [str(info[4][0]) for info in socket.getaddrinfo(addr, port, family, socket.SOCK_STREAM)]
    except OSError as error:
        raise CommandError(f"Cannot resolve '{addr}': {error.strerror}") from None
    for address in found if len(found) > 1 else ():
        try:
            socket.create_connection((address, int(port)), _CONNECT_SECONDS).close()
        except OSError:
            continue
        return ipwrap(address)
    return ipwrap(found[0])
