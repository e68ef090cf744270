"""Reach out from the minion to another host."""

from __future__ import annotations

import re
import socket
from typing import Any, Literal

from natron.builtin.network import HostName
from natron.grains.probe import is_linux
from natron.sdk import ArgumentError, CommandError, Context, function


@function("network.ping")
def ping(ctx: Context, host: HostName, timeout: float = 0, return_boolean: bool = False) -> str | bool:
    """Send four pings and give the report, or with `return_boolean` whether any was answered.

    Example: natron exec '*' network.ping gateway.example.com timeout=2 return_boolean=True
    """
    wait = ["-W", f"{timeout:g}" if is_linux() else f"{timeout * 1000:.0f}"] if timeout else []
    done = ctx.query(["ping", *wait, "-c", "4", host], merge_stderr=True)
    if return_boolean:
        return done.ok
    ctx.retcode = int(not done.ok)
    return done.stdout.rstrip()


def parse_traceroute(listing: str) -> list[dict[str, Any]]:
    hops: list[dict[str, Any]] = []
    for count, rest in re.findall(r"^ *(\d+) +(.*)", listing, re.MULTILINE):
        if found := re.search(r"(\S+) \((\S+)\)", rest):
            times = {f"ms{at}": float(time) for at, time in enumerate(re.findall(r"([\d.]+) ms", rest), 1)}
            hops.append({"count": count, "hostname": found[1], "ip": found[2], **times})
        else:
            hops.append({"count": count, "hostname": "*"})
    return hops


@function("network.traceroute")
def traceroute(ctx: Context, host: HostName) -> list[dict[str, Any]]:
    """List the hops on the way to a host, with their round-trip times."""
    return parse_traceroute(ctx.query(["traceroute", host]).check(f"trace the route to {host}").stdout)


@function("network.dig")
def dig(ctx: Context, host: HostName) -> str:
    """Give the full output of `dig` for a name."""
    return ctx.query(["dig", "-q", host]).check(f"look up {host}").stdout.strip()


@function("network.connect")
def connect(
    ctx: Context,
    host: HostName,
    port: int,
    proto: Literal["tcp", "udp"] = "tcp",
    timeout: float = 5,
    family: Literal["ipv4", "ipv6"] | None = None,
) -> dict[str, Any]:
    """Test whether a port accepts a connection, trying each address of the host. A UDP port must answer a datagram.

    Example: natron exec 'web*' network.connect db1.example.com 5432
    """
    if not 0 < port < 65536:
        raise ArgumentError(f"network.connect: {port} is not a port")
    wanted = {"ipv4": socket.AF_INET, "ipv6": socket.AF_INET6, None: socket.AF_UNSPEC}[family]
    try:
        candidates = socket.getaddrinfo(host, port, wanted, socket.SOCK_STREAM if proto == "tcp" else socket.SOCK_DGRAM)
    except (OSError, UnicodeError) as error:
        return {"result": False, "comment": f"Unable to resolve host {host} on {proto} port {port}: {error}"}
    for address_family, kind, _, _, address in candidates:
        where = f"{host} ({address[0]}) on {proto} port {port}"
        try:
            with socket.socket(address_family, kind) as link:
                link.settimeout(timeout)
                link.connect(address)
                if proto == "udp":
                    link.send(b"natron")
                    link.recv(1)
            return {"result": True, "comment": f"Successfully connected to {where}"}
        except OSError as error:
            comment = f"Unable to connect to {where}: {error.strerror or error}"
    return {"result": False, "comment": comment}


@function("network.wol")
def wol(ctx: Context, mac: str, bcast: str = "255.255.255.255", destport: int = 9) -> bool:
    """Send a Wake-on-LAN packet for a hardware address."""
    if not re.fullmatch(r"[0-9a-f]{12}", digits := re.sub(r"[:.-]", "", mac.lower())):
        raise ArgumentError(f"'{mac}' is not a hardware address")
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            link.sendto(bytes.fromhex("ff" * 6 + digits * 16), (bcast, destport))
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot send to {bcast} port {destport}: {error}") from None
    return True
