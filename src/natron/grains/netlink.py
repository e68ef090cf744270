"""Linux's links and addresses, asked of the kernel directly. The layouts are those of rtnetlink(7)."""

from __future__ import annotations

import socket
import struct
import sys
from collections.abc import Iterator
from typing import NamedTuple

_HEADER = struct.Struct("=IHHII")
_LINK = struct.Struct("=BxHiII")
_ADDRESS = struct.Struct("=BBBBI")
_ATTRIBUTE = struct.Struct("=HH")
_NLMSG_ERROR, _NLMSG_DONE, _RTM_GETLINK, _RTM_GETADDR = 2, 3, 18, 22
_DUMP_REQUEST = 0x301
_IFLA_ADDRESS, _IFLA_IFNAME, _IFLA_LINK, _IFLA_LINK_NETNSID = 1, 3, 5, 37
_IFA_ADDRESS, _IFA_LOCAL, _IFA_LABEL, _IFA_BROADCAST = 1, 2, 3, 4
_IFF_UP = _IFA_F_SECONDARY = 1
_LINK_NUMBERS = {
    "mtu": 4,
    "txqlen": 13,
    "operstate": 16,
    "linkmode": 17,
    "group": 27,
    "promiscuity": 30,
    "num_tx_queues": 31,
    "num_rx_queues": 32,
    "carrier": 33,
    "carrier_changes": 35,
}
_OPERATIONAL_STATES = ("UNKNOWN", "NOTPRESENT", "DOWN", "LOWERLAYERDOWN", "TESTING", "DORMANT", "UP")
_SCOPES = {0: "global", 200: "site", 253: "link", 254: "host"}


class Link(NamedTuple):
    name: str
    up: bool
    hwaddr: str
    parent: int | None
    parent_is_local: bool


class Address(NamedTuple):
    link: int
    version: int
    address: str
    prefix: int
    broadcast: str | None
    label: str
    scope: str
    secondary: bool


def links() -> dict[int, Link]:
    """The links by their index."""
    found = {}
    for (_, _, index, flags, _), attributes in _dump(_RTM_GETLINK, _LINK):
        raw, parent = attributes.get(_IFLA_ADDRESS, b""), attributes.get(_IFLA_LINK)
        family = {4: socket.AF_INET, 16: socket.AF_INET6}.get(len(raw))  # A tunnel's address is its endpoint.
        found[index] = Link(
            _text(attributes[_IFLA_IFNAME]),
            bool(flags & _IFF_UP),
            socket.inet_ntop(family, raw) if family else raw.hex(":"),
            struct.unpack("=I", parent)[0] if parent else None,
            _IFLA_LINK_NETNSID not in attributes,
        )
    return found


def link_settings() -> dict[int, dict[str, int | str]]:
    """Each link's attributes by its index, under the names that `ip link` and pyroute2 give them."""
    found = {}
    for (family, kind, index, flags, _), attributes in _dump(_RTM_GETLINK, _LINK):
        settings: dict[str, int | str] = {"family": family, "ifi_type": kind, "index": index, "flags": flags}
        for name, number in _LINK_NUMBERS.items():
            settings[name] = int.from_bytes(attributes.get(number, b""), sys.byteorder)
        settings["operstate"] = _OPERATIONAL_STATES[int(settings["operstate"])]
        settings |= {name: _text(attributes.get(number, b"")) for name, number in (("ifname", 3), ("qdisc", 6))}
        settings |= {name: attributes.get(number, b"").hex(":") for name, number in (("address", 1), ("broadcast", 2))}
        found[index] = settings
    return found


def addresses() -> list[Address]:
    found = []
    for (family, prefix, flags, scope, index), attributes in _dump(_RTM_GETADDR, _ADDRESS):
        if family in (socket.AF_INET, socket.AF_INET6):
            broadcast = attributes.get(_IFA_BROADCAST)
            found.append(
                Address(
                    index,
                    4 if family == socket.AF_INET else 6,
                    socket.inet_ntop(family, attributes.get(_IFA_LOCAL) or attributes[_IFA_ADDRESS]),
                    prefix,
                    socket.inet_ntop(family, broadcast) if broadcast else None,
                    _text(attributes.get(_IFA_LABEL, b"")),
                    _SCOPES.get(scope, str(scope)),
                    family == socket.AF_INET and bool(flags & _IFA_F_SECONDARY),
                )
            )
    return found


def _text(raw: bytes) -> str:
    return raw.rstrip(b"\0").decode(errors="replace")


def _aligned(length: int) -> int:
    return (length + 3) & ~3


def _dump(request: int, layout: struct.Struct) -> Iterator[tuple[tuple[int, ...], dict[int, bytes]]]:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(_HEADER.pack(_HEADER.size + layout.size, request, _DUMP_REQUEST, 1, 0) + bytes(layout.size))
        while data := kernel.recv(1 << 16):
            start = 0
            while start < len(data):
                length, kind, *_ = _HEADER.unpack_from(data, start)
                body = start + _HEADER.size
                if kind == _NLMSG_DONE:
                    return
                if kind == _NLMSG_ERROR:
                    raise OSError(-struct.unpack_from("=i", data, body)[0], "The kernel refused to list interfaces")
                yield layout.unpack_from(data, body), _attributes(data, body + layout.size, start + length)
                start += _aligned(length)


def _attributes(data: bytes, start: int, end: int) -> dict[int, bytes]:
    found = {}
    while start < end:
        length, kind = _ATTRIBUTE.unpack_from(data, start)
        found[kind] = data[start + _ATTRIBUTE.size : start + length]
        start += _aligned(length)
    return found
