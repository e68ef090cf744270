"""Service managers behind one interface: `services(ctx, place)`."""

from __future__ import annotations

import os

from natron.builtin.service.providers.manager import Service, ServiceManager
from natron.builtin.service.providers.scripts import FreeBsdRc, OpenRc, SysVInit
from natron.builtin.service.providers.systemd import BOOTED, Systemd
from natron.host.host import Host
from natron.host.listing import chosen_provider
from natron.sdk import ReadContext
from natron.sdk.places import HERE, Place, find_program, provider_in
from natron.sdk.replacing import OwnModule, provider

__all__ = ["Service", "ServiceManager", "service_manager", "services"]

_PROVIDERS: dict[str, type[ServiceManager]] = {
    "systemd": Systemd,
    "sysvinit": SysVInit,
    "openrc": OpenRc,
    "freebsd": FreeBsdRc,
}
_SALT_NAMES = {
    "systemd_service": "systemd",
    "debian_service": "sysvinit",
    "rh_service": "sysvinit",
    "linux_service": "sysvinit",
    "gentoo_service": "openrc",
    "freebsdservice": "freebsd",
}
_NAMES = {name: name for name in _PROVIDERS} | _SALT_NAMES


def service_manager(host: Host, place: Place = HERE) -> ServiceManager:
    if host.opts.role == "proxy":
        from natron.builtin.service.providers.pretend import PretendServices

        return PretendServices(host, place)
    name = chosen_provider(host, "service", _NAMES) or (_detect_in(host, place) if place else _detect(host))
    return _PROVIDERS[name](host, place)


def _detect(host: Host) -> str:
    if os.path.isdir(BOOTED):
        return "systemd"
    if host.grains.get("kernel") == "FreeBSD":
        return "freebsd"
    if host.shell.which("rc-service"):
        return "openrc"
    # An image that is being built, or a container, has units but no systemd to ask.
    if host.shell.which("systemctl") and host.grains.get("init") != "sysvinit":
        return "systemd"
    return "sysvinit"


def _detect_in(host: Host, place: Place) -> str:
    if host.grains.get("kernel") == "FreeBSD":
        return "freebsd"
    folder = place.locate(host.shell)
    if find_program(folder, "rc-service"):
        return "openrc"
    return "systemd" if place.kind == "root" or find_program(folder, "systemctl") else "sysvinit"


def services(ctx: ReadContext, place: Place) -> ServiceManager:
    return provider_in(ctx, place, service_manager, "service") if place else provider(ctx, _choose)


def _choose(ctx: ReadContext) -> ServiceManager:
    if module := OwnModule(ctx, "service"):
        from natron.builtin.service.providers.own import OwnServices

        return OwnServices(module, None if "status" in module else ctx.host.provider(service_manager))
    return ctx.host.provider(service_manager)
