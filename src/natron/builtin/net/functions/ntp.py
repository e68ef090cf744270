"""A NAPALM device's NTP peers and servers. Changes take `test` and `commit` as `net.load_config` does."""

from __future__ import annotations

from typing import Any

from natron.builtin.net.session import Answer, ask, enveloped, on_platform
from natron.builtin.net.templates import load_step
from natron.sdk import Context, function


@function("ntp.peers", read_only=True)
def peers(ctx: Context) -> Answer:
    """The addresses of the peers."""
    return enveloped(lambda: on_platform(ctx, "ntp_peers"))


@function("ntp.servers", read_only=True)
def servers(ctx: Context) -> Answer:
    """The addresses of the servers."""
    return enveloped(lambda: list(ask(ctx, "get_ntp_servers")))


@function("ntp.stats", read_only=True)
def stats(ctx: Context, peer: str | None = None) -> Answer:
    """How each association is synchronised, or that with one peer."""
    return enveloped(lambda: [each for each in ask(ctx, "get_ntp_stats") if peer in (None, each.get("remote"))])


@function("ntp.set_peers")
def set_peers(ctx: Context, *peers: Any, test: bool = False, commit: bool = True) -> Answer:
    """Add peers."""
    return load_step(ctx, "set_ntp_peers", test, commit, peers=peers)


@function("ntp.set_servers")
def set_servers(ctx: Context, *servers: Any, test: bool = False, commit: bool = True) -> Answer:
    """Add servers.

    Example: natron exec core1 ntp.set_servers 192.0.2.1 192.0.2.2 test=True
    """
    return load_step(ctx, "set_ntp_servers", test, commit, servers=servers)


@function("ntp.delete_peers")
def delete_peers(ctx: Context, *peers: Any, test: bool = False, commit: bool = True) -> Answer:
    """Remove peers."""
    return load_step(ctx, "delete_ntp_peers", test, commit, peers=peers)


@function("ntp.delete_servers")
def delete_servers(ctx: Context, *servers: Any, test: bool = False, commit: bool = True) -> Answer:
    """Remove servers."""
    return load_step(ctx, "delete_ntp_servers", test, commit, servers=servers)
