"""Package managers behind one interface: `packages(ctx, place)`."""

from __future__ import annotations

import importlib

from natron.builtin.pkg.providers.manager import Options, PackageManager
from natron.errors import CommandError
from natron.host.host import Host
from natron.host.listing import chosen_provider
from natron.sdk import ReadContext
from natron.sdk.places import HERE, Place, provider_in
from natron.sdk.replacing import OwnModule, provider

__all__ = ["Options", "PackageManager", "package_manager", "packages"]

_BY_FAMILY = {
    "Debian": "apt",
    "RedHat": "dnf",
    "Suse": "zypper",
    "Alpine": "apk",
    "Arch": "pacman",
    "FreeBSD": "freebsd",
}
_SALT_NAMES = {"aptpkg": "apt", "yumpkg": "dnf", "zypperpkg": "zypper", "apkpkg": "apk", "pacmanpkg": "pacman"}
_NAMES = {name: name for name in _BY_FAMILY.values()} | _SALT_NAMES | {"pkgng": "freebsd", "tdnf": "tdnf"}


def package_manager(host: Host, place: Place = HERE) -> PackageManager:
    if host.opts.role == "proxy":
        from natron.builtin.pkg.providers.pretend import PretendPackages

        return PretendPackages(host, place)
    name = chosen_provider(host, "pkg", _NAMES) or _BY_FAMILY.get(family := host.grains.get("os_family", ""))
    if name is None:
        raise CommandError(
            f"No package manager is known for the OS family '{family}'",
            hint=f"Name one in the minion's config, as `providers: {{pkg: apt}}`: {', '.join(_BY_FAMILY.values())}",
        )
    if name == "dnf" and not host.shell.which("dnf") and host.shell.which("tdnf"):
        name = "tdnf"
    return importlib.import_module(f"{__name__}.{name}").PROVIDER(host, place)


def packages(ctx: ReadContext, place: Place) -> PackageManager:
    return provider_in(ctx, place, package_manager, "pkg") if place else provider(ctx, _choose)


def _choose(ctx: ReadContext) -> PackageManager:
    if module := OwnModule(ctx, "pkg"):
        from natron.builtin.pkg.providers.own import OwnPackages

        return OwnPackages(module, None if "list_pkgs" in module else ctx.host.provider(package_manager))
    return ctx.host.provider(package_manager)
