"""Entries of the hosts file. Comments, order and other lines stay as they are."""

from __future__ import annotations

from typing import Any

from natron.builtin.hosts.table import open_hosts
from natron.sdk import ArgumentError, Names, Plan, ReadContext, Report, state
from natron.sdk.edits import Rewrite


def _split(name: str) -> list[str]:
    if not name.split():
        raise ArgumentError("A host name may not be empty")
    return name.split()


@state("host.present", manages="host name")
def present(ctx: ReadContext, name: str, ip: Names, comment: str = "", clean: bool = False) -> Plan:
    """Keep a name on one or more addresses. `clean` takes it off all others.

    Example:
        db1:
          host.present:
            - ip: 192.0.2.10
    """
    path, hosts = open_hosts(ctx)
    changes: dict[str, dict[str, Any]] = {}
    would, done = [], []
    names = _split(name)
    for address in ip:
        if not all(hosts.has(address, each) for each in names):
            hosts.add(address, *names, comment=comment.strip())
            changes.setdefault("added", {})[address] = [name]
            would.append(f"Host {name} ({address}) would be added")
            done.append(f"Added host {name} ({address})")
        if comment.strip() not in ("", hosts.comment(address, names[0])):
            hosts.set_comment(address, comment, names[0])
            changes.setdefault("comment_added", {})[address] = [comment]
            would.append(f"Comment for {address} ({comment}) would be added")
            done.append(f"Set comment for host {address} ({comment})")
    for address in dict.fromkeys(other for each in names for other in hosts.others(each, ip)):
        if clean:
            hosts.remove(address, *names)
            changes.setdefault("removed", {})[address] = [name]
            would.append(f"Host {name} ({address}) would be removed")
            done.append(f"Removed host {name} ({address})")
        elif ctx.state:
            ctx.state.warn(f"Host {name} also has the address {address}. Add it to 'ip', or set 'clean' to remove it.")
    if not changes:
        return Plan(settled="\n".join(f"Host {name} ({address}) already present" for address in ip))
    return Plan(
        Rewrite(
            ctx, path, hosts.render(), would=Report("\n".join(would), changes), done=Report("\n".join(done), changes)
        )
    )


@state("host.absent", manages="host name")
def absent(ctx: ReadContext, name: str, ip: Names) -> Plan:
    """Keep a name off one or more addresses."""
    path, hosts = open_hosts(ctx)
    names = _split(name)
    if not (found := [address for address in ip if any(hosts.has(address, each) for each in names)]):
        return Plan(settled="\n".join(f"Host {name} ({address}) already absent" for address in ip))
    for address in found:
        hosts.remove(address, *names)
    subject = f"{name} ({', '.join(found)})"
    would, done = Report(f"Host {subject} needs to be removed"), Report(f"Removed host {subject}", {"host": name})
    return Plan(Rewrite(ctx, path, hosts.render(), would=would, done=done))


@state("host.only", manages="host name")
def only(ctx: ReadContext, name: str, hostnames: Names) -> Plan:
    """Keep exactly these names on the address `name`. With none, the address is removed."""
    path, hosts = open_hosts(ctx)
    old, new = " ".join(hosts.names(name)), " ".join(" ".join(hostnames).split())
    if old == new:
        return Plan(settled=f'IP address {name} already set to "{new}"')
    hosts.replace(name, new.split())
    change = f'{name} from "{old}" to "{new}"'
    done = Report(f"successfully changed {change}", {name: {"old": old, "new": new}})
    return Plan(Rewrite(ctx, path, hosts.render(), would=Report(f"Would change {change}"), done=done))
