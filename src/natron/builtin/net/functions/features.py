"""A NAPALM device's routes, BGP sessions, NTP, SNMP and local accounts.

Changes take `test` and `commit` as `net.load_config` does.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from natron.builtin.net.loading import load
from natron.builtin.net.session import Answer, answer, ask, enveloped, on_platform
from natron.builtin.net.templates import as_accounts, as_communities, commands_for, load_step, removal_steps
from natron.builtin.net.text import single_lines
from natron.sdk import Context, function
from natron.sdk.groups import argument_group


@function("route.show", read_only=True)
def show(ctx: Context, destination: str, protocol: str | None = None) -> Answer:
    """The routes to a prefix, from every protocol or from one.

    Example: natron exec core1 route.show 198.51.100.0/24 bgp
    """
    single_lines(destination, protocol)
    return answer(ctx, "get_route_to", destination=destination, protocol=protocol)


@function("bgp.config", read_only=True)
def bgp_config(ctx: Context, group: str | None = None, neighbor: str | None = None) -> Answer:
    """The configuration of every group, or of one group or neighbour."""
    single_lines(group, neighbor)
    return answer(ctx, "get_bgp_config", group=group, neighbor=neighbor)


@function("bgp.neighbors", read_only=True)
def bgp_neighbors(ctx: Context, neighbor: str | None = None) -> Answer:
    """The state of every session, or of one, by routing instance and AS number.

    Example: natron exec core1 bgp.neighbors 192.0.2.7
    """
    single_lines(neighbor)
    return answer(ctx, "get_bgp_neighbors_detail", neighbor_address=neighbor)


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


@function("snmp.config", read_only=True)
def snmp_config(ctx: Context) -> Answer:
    """The chassis id, contact, location and communities."""
    found = answer(ctx, "get_snmp_information")
    ctx.secrets.add(*found["out"].get("community") or ())
    return found


@argument_group
class _Snmp(NamedTuple):
    chassis_id: str | None = None
    community: Any = None
    contact: str | None = None
    location: str | None = None

    def variables(self) -> dict[str, Any]:
        return self._asdict() | {"community": as_communities(self.community)}


@function("snmp.update_config")
def update_config(ctx: Context, settings: _Snmp, test: bool = False, commit: bool = True) -> Answer:
    """Set what is given, and leave the rest.

    Example: natron exec core1 snmp.update_config location='Hall 2' community='{monitor: {mode: ro}}'
    """
    return load_step(ctx, "snmp_config", test, commit, **settings.variables())


@function("snmp.remove_config")
def remove_config(ctx: Context, settings: _Snmp, test: bool = False, commit: bool = True) -> Answer:
    """Remove what is given."""
    return load_step(ctx, "delete_snmp_config", test, commit, **settings.variables())


@function("users.config", read_only=True)
def users_config(ctx: Context) -> Answer:
    """Each account's level, password hash and SSH keys."""
    return answer(ctx, "get_users")


@function("users.set_users")
def set_users(ctx: Context, users: Any, test: bool = False, commit: bool = True) -> Answer:
    """Add or change accounts.

    Example: natron exec core1 users.set_users '{backup: {level: 5}}' test=True
    """
    return ctx.secrets.redact(load_step(ctx, "set_users", test, commit, users=as_accounts(ctx, users)))


@function("users.delete_users")
def delete_users(ctx: Context, users: Any, test: bool = False, commit: bool = True) -> Answer:
    """Remove accounts, as in `{backup: {}}`, or only the details given for them."""
    text = commands_for(ctx, *removal_steps(ctx, as_accounts(ctx, users)))
    return ctx.secrets.redact(load(ctx, text, test=test, commit=commit))
