"""Interfaces, their routes and the host's name, now and at boot."""

from __future__ import annotations

import socket
from collections.abc import Iterable
from typing import Annotated, Any

from natron.builtin.ip import system as settings
from natron.builtin.ip.backends import backend
from natron.builtin.ip.backends.base import Backend
from natron.builtin.ip.changes import Switchover, diff_of, lacking_routes, start, start_routes, writing
from natron.builtin.ip.interface import KEYWORDS, Interface, InterfaceName, Kind, parse_interface, parse_route
from natron.builtin.ip.kernel import Link, link_of, shortfall
from natron.builtin.network import HostName
from natron.sdk import (
    Action,
    ArgumentError,
    Change,
    Footprint,
    Names,
    Plan,
    ReadContext,
    Report,
    Reversal,
    Thing,
    state,
)
from natron.sdk.keywords import known_only


def _is_as_wanted(system: Backend, interface: Interface, link: Link | None) -> bool:
    if not interface.enabled:
        return not system.active(interface.name)
    return bool(link and not shortfall(system.ctx, interface) and system.is_in_charge(interface.name, link))


@state("network.managed", exclusive=True, manages="interface")
def managed(
    ctx: ReadContext,
    name: InterfaceName,
    enabled: bool = True,
    *,
    type_: Kind = "eth",
    noifupdown: bool = False,
    **kwargs: Annotated[Any, KEYWORDS],
) -> Plan:
    """Keep an interface configured, and up or down. With `noifupdown`, only its files are written.

    The files are checked before they are written. If the interface then fails to start, the old ones come back.
    """
    interface = parse_interface(name, type_, enabled, known_only(ctx, kwargs, KEYWORDS))
    system, link = backend(ctx), link_of(ctx, name)
    files, is_new = system.configure(interface), not system.show(name)
    if files and enabled and link and link.addresses and not (interface.v4.method or interface.v6.method):
        raise ArgumentError(f"This would leave {name} with no address", hint="If that is meant, give proto: manual")
    # A port starts with its bond or bridge, whose state comes later.
    waits = noifupdown or bool(interface.master and not link_of(ctx, interface.master))
    is_running_right = waits or _is_as_wanted(system, interface, link)
    if not files and is_running_right:
        return Plan(settled=f"Interface {name} is up to date.")
    changes: dict[str, str] = {}
    if files:
        changes["interface"] = "Added network interface." if is_new else diff_of(ctx, files)
    if not waits and (enabled or not is_running_right):
        changes["status"] = (
            f"Interface {name} {'restart to validate' if is_running_right else 'is up' if enabled else 'down'}"
        )
    verb = "added" if is_new else "updated"
    would, done = (
        Report(f"Interface {name} is set to be {verb}.", changes),
        Report(f"Interface {name} {verb}.", changes),
    )
    needed = system.packages(interface)
    installing = ctx.find("states", "pkg.installed")(ctx, name, pkgs=needed).changes if needed else ()
    if "status" not in changes:
        return Plan(*installing, writing(ctx, files, would, done))
    system.check_restartable(name)
    before = system.before(interface)
    switchover = Switchover(
        ctx,
        files,
        would,
        done,
        stop=lambda ctx: system.prepare(ctx, interface),
        start=lambda ctx: start(ctx, system, interface) if enabled else system.down(ctx, name),
        revert=lambda ctx: system.revert(ctx, name, before),
        undo=Reversal(f"Run {name} as it ran before", "ip.revert_interface", [name, *before], last=True),
    )
    return Plan(*installing, switchover)


@state("network.routes", exclusive=True, manages="routes")
def routes_(ctx: ReadContext, name: InterfaceName, *, routes: Iterable[Any] = (), require_reboot: bool = False) -> Plan:
    """Keep the static routes of an interface. With `require_reboot`, only its files are written.

    Each route has an `ipaddr`, and may have a `netmask`, a `gateway`, a `metric` and a `name`.
    """
    wanted, system = [*dict.fromkeys(map(parse_route, routes))], backend(ctx)
    files, old = system.configure_routes(name, wanted), system.routes(name)
    is_live = not require_reboot and bool((link := link_of(ctx, name)) and link.is_up and link.addresses)
    lacking = lacking_routes(ctx, name, wanted) if is_live else []
    if not files and not lacking:
        return Plan(settled=f"Interface {name} routes are up to date.")
    changes = {"network_routes": diff_of(ctx, files) if old else f"Added interface {name} routes."}
    if not files:
        changes = {"network_routes": f"Restored the routes to {', '.join(lacking)}."}
    verb = "updated" if old else "added"
    would = Report(f"Interface {name} routes are set to be {verb}.", changes)
    done = Report(f"Interface {name} routes {verb}.", changes)
    if not is_live:
        return Plan(writing(ctx, files, would, done))
    added = [each for each in wanted if each not in old and str(each.to) in lacking]
    stored = [{"ipaddr": str(to), "gateway": via and str(via), "metric": metric or 0} for to, via, metric in added]
    return Plan(
        Switchover(
            ctx,
            files,
            would,
            done,
            start=lambda ctx: start_routes(ctx, system, name, [each for each in old if each not in wanted]),
            revert=lambda ctx: system.apply_routes(ctx, name, added),
            undo=Reversal(f"Give {name} the routes that it had", "ip.revert_routes", [name, stored], last=True),
        )
    )


@state("network.system", exclusive=True, manages="network settings")
def system_(
    ctx: ReadContext,
    name: str,
    *,
    enabled: bool | None = None,
    hostname: HostName | None = None,
    search: Names | None = None,
    apply_hostname: bool = False,
    retain_settings: bool = True,
    require_reboot: bool = False,
    **kwargs: Annotated[Any, settings.REDHAT_ONLY],
) -> Plan:
    """Keep the host's name for the next boot, or with `apply_hostname` now too, and the resolver's `search` domains.

    Other settings always stay and no interface is restarted, so `retain_settings` and `require_reboot` change nothing.
    """
    if "gateway" in known_only(ctx, kwargs, settings.REDHAT_ONLY) and ctx.state:
        ctx.state.warn("'gateway' has no effect here. Give it to the interface's network.managed")
    changes: list[Change] = []
    if files := settings.configure(ctx, enabled, hostname, search):
        shown = {"network_settings": diff_of(ctx, files)}
        would, done = (Report(f"Global network settings {verb} updated.", shown) for verb in ("are set to be", "were"))
        changes.append(writing(ctx, files, would, done))
    if apply_hostname and hostname and not settings.is_named(old := socket.gethostname(), hostname):
        renamed = {"hostname": {"old": old, "new": hostname}}
        changes.append(
            Action(
                lambda ctx: ctx.call("network.mod_hostname", hostname),
                would=Report(f"The host name is set to be {hostname}.", renamed),
                done=Report(f"The host name is now {hostname}.", renamed),
                footprint=Footprint(writes=[Thing("file", "/etc/hostname"), Thing("file", "/etc/hosts")]),
                reversal=Reversal(f"Set the host name to {old}", "cmd.run", [["hostname", old]]),
            )
        )
    return Plan(*changes, settled="Global network settings are up to date.")
