"""Read, write and take up the configuration of interfaces. What is read comes as a list of lines."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from natron.builtin.ip import system
from natron.builtin.ip.backends import backend
from natron.builtin.ip.backends.base import Before, Files
from natron.builtin.ip.changes import start_routes, writing
from natron.builtin.ip.interface import KEYWORDS, InterfaceName, Kind, Route, parse_interface, parse_route
from natron.builtin.network import HostName
from natron.engine.changes import apply_change
from natron.sdk import Context, Names, ReadContext, Report, function
from natron.sdk.keywords import known_only


def _write(ctx: Context, files: Files) -> None:
    apply_change(ctx, writing(ctx, files, Report(), Report()))


def _lines(iface: str, routes: Sequence[Route]) -> list[str]:
    return [f"{' '.join(route.words(iface))}\n" for route in routes]


@function("ip.get_interface", read_only=True)
def get_interface(ctx: ReadContext, iface: InterfaceName) -> list[str]:
    """The configuration of an interface.

    Example: natron exec '*' ip.get_interface eth0
    """
    return backend(ctx).show(iface).splitlines(keepends=True)


@function("ip.build_interface", exclusive=True)
def build_interface(
    ctx: Context,
    iface: InterfaceName,
    iface_type: Kind,
    enabled: bool,
    *,
    test: bool = False,
    **settings: Annotated[Any, KEYWORDS],
) -> list[str]:
    """Write an interface's configuration, from the settings of `network.managed`. With `test`, only give it."""
    files = backend(ctx).configure(parse_interface(iface, iface_type, enabled, known_only(ctx, settings, KEYWORDS)))
    if not test:
        _write(ctx, files)
        return get_interface(ctx, iface)
    with ctx.files.rehearsal():
        writing(ctx, files, Report(), Report()).preview(ctx)
        return get_interface(ctx, iface)


@function("ip.get_routes", read_only=True)
def get_routes(ctx: ReadContext, iface: InterfaceName) -> list[str]:
    """The static routes that are written for an interface, in the words of `ip route`."""
    return _lines(iface, backend(ctx).routes(iface))


@function("ip.build_routes", exclusive=True)
def build_routes(ctx: Context, iface: InterfaceName, *, routes: Iterable[Any] = (), test: bool = False) -> list[str]:
    """Write an interface's static routes, as `network.routes` takes them. With `test`, only give them."""
    files = backend(ctx).configure_routes(iface, wanted := [*map(parse_route, routes)])
    if not test:
        _write(ctx, files)
    return _lines(iface, wanted)


@function("ip.get_network_settings", read_only=True)
def get_network_settings(ctx: ReadContext) -> list[str]:
    """The host's name, its search domains, and whether its interfaces start at boot."""
    return system.show(ctx)


@function("ip.build_network_settings", exclusive=True)
def build_network_settings(
    ctx: Context, *, enabled: bool | None = None, hostname: HostName | None = None, search: Names | None = None
) -> list[str]:
    """Write the settings that `network.system` keeps."""
    _write(ctx, system.configure(ctx, enabled, hostname, search))
    return system.show(ctx)


@function("ip.apply_network_settings")
def apply_network_settings(
    ctx: Context, *, hostname: HostName | None = None, apply_hostname: bool = False, require_reboot: bool = False
) -> bool:
    """Take up all the network files, unless `require_reboot` is given. On ifupdown this restarts every interface."""
    if apply_hostname and hostname:
        ctx.call("network.mod_hostname", hostname)
    if not require_reboot:
        backend(ctx).reload(ctx)
    return True


@function("ip.up")
def up(ctx: Context, iface: InterfaceName, iface_type: str | None = None) -> bool:
    """Bring an interface up, as it is configured. `iface_type` is not needed."""
    backend(ctx).up(ctx, iface)
    return True


@function("ip.down")
def down(ctx: Context, iface: InterfaceName, iface_type: str | None = None) -> bool:
    """Take an interface down. `iface_type` is not needed."""
    backend(ctx).down(ctx, iface)
    return True


@function("ip.revert_interface")
def revert_interface(
    ctx: Context, iface: InterfaceName, existed: bool, active: str, applied: str, ports: list[list[str]]
) -> bool:
    """Run an interface as it ran before `network.managed` changed it. Undo calls this once the files are back."""
    backend(ctx).revert(ctx, iface, Before(existed, active, applied, ports))
    return True


@function("ip.revert_routes")
def revert_routes(ctx: Context, iface: InterfaceName, added: Iterable[Any]) -> bool:
    """Give an interface the routes that are written, without those `added`. Undo calls this once the files are back."""
    start_routes(ctx, backend(ctx), iface, [*map(parse_route, added)])
    return True
