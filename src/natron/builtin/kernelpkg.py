"""Kernel packages, on the Debian and RedHat families. A release is what `uname -r` would print."""

from __future__ import annotations

import re
from typing import Any

from natron.builtin.pkg import package_manager
from natron.data.versions import version_key
from natron.sdk import CommandError, Context, Irreversible, Plan, ReadContext, Resource, function, state
from natron.sdk.onestep import one_step

_IMAGE = "linux-image-"
_DEBIAN_RELEASE = re.compile(r"\d[^-]*(?:-\d+)?-(?P<flavour>[a-z].*|686.*)")
_RUNNING = Resource("running kernel", drift="never")


def _is_debian(ctx: ReadContext) -> bool:
    if (family := ctx.grains["os_family"]) not in ("Debian", "RedHat"):
        raise CommandError(f"kernelpkg is for the Debian and RedHat families, not {family}")
    return bool(family == "Debian")


def _flavour(release: str) -> str | None:
    return found["flavour"] if (found := _DEBIAN_RELEASE.fullmatch(release.removesuffix("-unsigned"))) else None


def _releases(ctx: ReadContext, packages: list[str]) -> list[str]:
    """Those of the running kernel's flavour, such as `cloud-amd64`, oldest first."""
    releases = {name.removeprefix(_IMAGE).removeprefix("unsigned-") for name in packages if name.startswith(_IMAGE)}
    own = [each.removesuffix("-unsigned") for each in releases if _flavour(each) == (_flavour(active(ctx)) or "")]
    return sorted(own, key=version_key)


def _leading_packages(ctx: ReadContext) -> list[str]:
    """The packages that bring the newest kernel, with the modules that go with it."""
    if not _is_debian(ctx):
        return ["kernel"]
    if not (flavour := _flavour(active(ctx))):
        raise CommandError(f"The running kernel, {active(ctx)}, is not from a package")
    usual = f"{_IMAGE}{flavour}"
    installed = ctx.host.provider(package_manager).installed()
    return [name for name in installed if name == usual or name.startswith(f"{usual}-hwe-")] or [usual]


@function("kernelpkg.active", read_only=True)
def active(ctx: ReadContext) -> str:
    """The release of the running kernel."""
    return str(ctx.grains["kernelrelease"])


@function("kernelpkg.list_installed", read_only=True)
def list_installed(ctx: ReadContext) -> list[str]:
    """The installed releases, oldest first."""
    installed = ctx.host.provider(package_manager).installed()
    if _is_debian(ctx):
        return _releases(ctx, list(installed))
    versions = {*installed.get("kernel", ()), *installed.get("kernel-core", ())}
    return sorted((f"{version}.{ctx.grains['osarch']}" for version in versions), key=version_key)


@function("kernelpkg.latest_installed", read_only=True)
def latest_installed(ctx: ReadContext) -> str | None:
    """The newest installed release."""
    return max(list_installed(ctx), key=version_key, default=None)


@function("kernelpkg.latest_available")
def latest_available(ctx: Context) -> str | None:
    """The newest release that is installed or that the repositories offer."""
    packages = _leading_packages(ctx)
    newer = ctx.call("pkg.latest_version", packages[0])  # It also refreshes the package lists.
    if _is_debian(ctx):
        listing = ctx.query(["apt-cache", "depends", *packages]).check("look up the kernel").stdout
        offered = _releases(ctx, re.findall(r"Depends: (\S+)", listing))
    else:
        offered = [f"{newer}.{ctx.grains['osarch']}"] if newer else []
    return max([*offered, *list_installed(ctx)], key=version_key, default=None)


@function("kernelpkg.needs_reboot", read_only=True)
def needs_reboot(ctx: ReadContext) -> bool:
    """Whether a newer kernel is installed than the one that is running."""
    return version_key(latest_installed(ctx) or "") > version_key(active(ctx))


@function("kernelpkg.upgrade_available")
def upgrade_available(ctx: Context) -> bool:
    """Whether the repositories offer a newer kernel than any that is installed."""
    return latest_available(ctx) != latest_installed(ctx)


@function("kernelpkg.upgrade")
def upgrade(ctx: Context, reboot: bool = False, at_time: str | None = None) -> dict[str, Any]:
    """Install the newest kernel, and with `reboot` restart into it, now or in `at_time` minutes.

    Example: natron exec 'web*' kernelpkg.upgrade reboot=True at_time=1
    """
    upgrades = ctx.call("pkg.install", pkgs=_leading_packages(ctx), refresh=True)
    result = {"upgrades": upgrades, "active": active(ctx), "latest_installed": latest_installed(ctx)}
    if (is_due := needs_reboot(ctx)) and reboot:
        ctx.call("system.reboot", at_time)
    return result | {"reboot_requested": reboot, "reboot_required": is_due}


@function("kernelpkg.remove")
def remove(ctx: Context, release: str) -> dict[str, list[str]]:
    """Remove an installed kernel that is not the running one."""
    if release not in list_installed(ctx):
        raise CommandError(f"The kernel {release} is not installed")
    if release == active(ctx):
        raise CommandError(f"The kernel {release} is running, so it cannot be removed")
    if _is_debian(ctx):
        names = [f"{_IMAGE}{release}", f"{_IMAGE}{release}-unsigned", f"{_IMAGE}unsigned-{release}"]
        removed = [name for name in names if name in ctx.host.provider(package_manager).installed()]
        ctx.call("pkg.purge", pkgs=removed)
    else:
        ctx.run(["dnf", "-y", "remove", *(removed := [f"kernel-core-{release}"])]).check(f"remove {release}")
    return {"removed": removed}


@function("kernelpkg.cleanup")
def cleanup(ctx: Context, keep_latest: bool = True) -> dict[str, list[str]]:
    """Remove every kernel but the running one and, with `keep_latest`, the newest."""
    installed = list_installed(ctx)
    kept = [active(ctx), *(installed[-1:] if keep_latest or active(ctx) not in installed else ())]
    return {"removed": [name for each in installed if each not in kept for name in remove(ctx, each)["removed"]]}


@state("kernelpkg.latest_installed", manages=Resource("kernel", drift="never"))
def installed_latest(ctx: ReadContext, name: str) -> Plan:
    """Keep the newest kernel installed, as `pkg.latest` does for the package that brings it. This does not reboot."""
    plan: Plan = ctx.find("states", "pkg.latest")(ctx, name, pkgs=_leading_packages(ctx))
    return plan


@state("kernelpkg.latest_active", manages=_RUNNING)
def latest_active(ctx: ReadContext, name: str, at_time: str | None = None) -> Plan:
    """Reboot, now or in `at_time` minutes, if a newer kernel is installed than the one that is running."""
    if not needs_reboot(ctx):
        return Plan(settled=f"The latest installed kernel package is active: {active(ctx)}")
    return one_step(
        lambda ctx: ctx.call("system.reboot", at_time),
        "The system will be booted to activate kernel",
        "The system is booting to activate kernel",
        {"kernel": {"old": active(ctx), "new": latest_installed(ctx)}},
        Irreversible("A reboot cannot be taken back"),
    )


@state("kernelpkg.latest_wait", manages=_RUNNING)
def latest_wait(ctx: ReadContext, name: str, at_time: str | None = None) -> Plan:
    """As `kernelpkg.latest_active`, but only when a state that it watches or listens to has changed."""
    return Plan(on_watch=next(iter(latest_active(ctx, name, at_time).changes), None))
