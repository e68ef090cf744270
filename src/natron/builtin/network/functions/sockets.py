"""Open sockets."""

from __future__ import annotations

import contextlib
import os
import socket
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from natron.grains.probe import entries, is_linux, read
from natron.sdk import Context, function

_STATES = "- ESTABLISHED SYN_SENT SYN_RECV FIN_WAIT1 FIN_WAIT2 TIME_WAIT CLOSE CLOSE_WAIT LAST_ACK LISTEN CLOSING"


class _Socket(NamedTuple):
    proto: str
    local: tuple[str, int]
    remote: tuple[str, int]
    state: str
    details: dict[str, str]


def _endpoint(text: str) -> tuple[str, int]:
    digits, _, port = text.partition(":")
    words = [int(digits[at : at + 8], 16) for at in range(0, len(digits), 8)]
    family = socket.AF_INET if len(words) == 1 else socket.AF_INET6
    return socket.inet_ntop(family, struct.pack(f"={len(words)}I", *words)), int(port, 16)


def _linux_sockets() -> Iterator[_Socket]:
    states = dict(enumerate(_STATES.split()))
    for proto in ("tcp", "tcp6", "udp", "udp6"):
        for _, local, remote, state, queues, _, _, user, _, inode, *_ in map(
            str.split, read(f"/proc/net/{proto}").splitlines()[1:]
        ):
            sending, received = (str(int(size, 16)) for size in queues.split(":"))
            details = {"recv-q": received, "send-q": sending, "user": user, "inode": inode}
            yield _Socket(proto, _endpoint(local), _endpoint(remote), states.get(int(state, 16), state), details)


def _linux_programs() -> dict[str, str]:
    """`PID/name` by socket inode, for the processes that this user may look into."""
    programs: dict[str, str] = {}
    for pid in filter(str.isdecimal, entries("/proc")):
        program = f"{pid}/{read(f'/proc/{pid}/comm')}"
        for descriptor in entries(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                if (target := os.readlink(f"/proc/{pid}/fd/{descriptor}")).startswith("socket:["):
                    programs.setdefault(target[8:-1], program)
    return programs


def _portable_sockets() -> Iterator[_Socket]:
    import psutil

    for each in psutil.net_connections("inet"):
        is_v6, details = each.family == socket.AF_INET6, {}
        with contextlib.suppress(psutil.Error):
            if each.pid:
                process = psutil.Process(each.pid)
                details = {"user": process.username(), "program": f"{each.pid}/{process.name()}"}
        local, remote = (end or ("::" if is_v6 else "0.0.0.0", 0) for end in (each.laddr, each.raddr))
        proto = ("tcp" if each.type == socket.SOCK_STREAM else "udp") + "6" * is_v6
        yield _Socket(proto, local, remote, each.status, details)


def _sockets() -> Iterator[_Socket]:
    return _linux_sockets() if is_linux() else _portable_sockets()


@function("network.netstat", read_only=True)
def netstat(ctx: Context) -> list[dict[str, str]]:
    """List the TCP and UDP sockets, with their states and programs."""
    programs = _linux_programs() if is_linux() else {}
    return [
        {
            "proto": each.proto,
            "local-address": f"{each.local[0]}:{each.local[1] or '*'}",
            "remote-address": f"{each.remote[0]}:{each.remote[1] or '*'}",
            **({"state": each.state} if each.proto.startswith("tcp") else {}),
            "program": programs.get(each.details.get("inode", ""), "-"),
            **each.details,
        }
        for each in _sockets()
    ]


@function("network.active_tcp", read_only=True)
def active_tcp(ctx: Context) -> dict[int, dict[str, Any]]:
    """Give both ends of each established TCP connection."""
    established = (each for each in _sockets() if each.proto.startswith("tcp") and each.state == "ESTABLISHED")
    keys = ("local_addr", "local_port", "remote_addr", "remote_port")
    return {at: dict(zip(keys, (*each.local, *each.remote), strict=True)) for at, each in enumerate(established)}
