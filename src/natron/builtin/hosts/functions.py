"""The hosts file: /etc/hosts, or the one that the setting `hosts.file` names."""

from __future__ import annotations

from typing import Any

from natron.builtin.hosts.table import HostsFile, open_hosts
from natron.sdk import Context, Names, function


def _save(ctx: Context, path: str, hosts: HostsFile) -> bool:
    if (data := hosts.render()) != (ctx.files.read_bytes(path) or b""):
        ctx.files.write_atomically(path, data, keep_links=True)
    return True


@function("hosts.list_hosts", read_only=True)
def list_hosts(ctx: Context) -> dict[str, dict[str, Any]]:
    """Each address with its `aliases`, and its `comment` if it has one."""
    _, hosts = open_hosts(ctx)
    return {
        ip: {"aliases": names, **({"comment": comment} if comment else {})}
        for ip, (names, comment) in hosts.table().items()
    }


@function("hosts.get_ip", read_only=True)
def get_ip(ctx: Context, host: str) -> str:
    """A name's first address; empty if it has none."""
    return next(iter(open_hosts(ctx)[1].addresses(host)), "")


@function("hosts.get_alias", read_only=True)
def get_alias(ctx: Context, ip: str) -> list[str]:
    """An address's names."""
    return open_hosts(ctx)[1].names(ip)


@function("hosts.has_pair", read_only=True)
def has_pair(ctx: Context, ip: str, alias: Names) -> bool:
    """Whether an address has this name, or each of these."""
    _, hosts = open_hosts(ctx)
    return all(hosts.has(ip, name) for name in alias)


@function("hosts.add_host", exclusive=True)
def add_host(ctx: Context, ip: str, alias: str) -> bool:
    """Add a name to an address."""
    path, hosts = open_hosts(ctx)
    hosts.add(ip, *alias.split())
    return _save(ctx, path, hosts)


@function("hosts.set_host", exclusive=True)
def set_host(ctx: Context, ip: str, alias: str, comment: str | None = None) -> bool:
    """Give an address exactly these names, separated by spaces. With none, it is removed."""
    path, hosts = open_hosts(ctx)
    hosts.replace(ip, alias.split())
    if comment is not None:
        hosts.set_comment(ip, comment)
    return _save(ctx, path, hosts)


@function("hosts.rm_host", exclusive=True)
def rm_host(ctx: Context, ip: str, alias: str) -> bool:
    """Remove a name from an address."""
    path, hosts = open_hosts(ctx)
    hosts.remove(ip, *alias.split())
    return _save(ctx, path, hosts)


@function("hosts.set_comment", exclusive=True)
def set_comment(ctx: Context, ip: str, comment: str) -> bool:
    """Set the comment on an address's line. False if there is no such address."""
    path, hosts = open_hosts(ctx)
    hosts.set_comment(ip, comment)
    return bool(hosts.names(ip)) and _save(ctx, path, hosts)
