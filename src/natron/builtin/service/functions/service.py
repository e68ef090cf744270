"""Services, under systemd, sysvinit, OpenRC or FreeBSD's rc."""

from __future__ import annotations

import fnmatch

from natron.builtin.service.providers import service_manager, services
from natron.builtin.service.providers.manager import Verb
from natron.builtin.service.providers.systemd import as_systemd
from natron.sdk import Context, function
from natron.sdk.groups import DEFAULTS
from natron.sdk.places import HERE, Place


def _control(
    ctx: Context, place: Place, verb: Verb, name: str, no_block: bool, unmask: bool = False, runtime: bool = False
) -> bool:
    services(ctx, place).lift_masks(name, unmask, runtime)
    services(ctx, place).control(verb, name, wait=not no_block)
    return True


@function("service.start")
def start(
    ctx: Context, name: str, no_block: bool = False, unmask: bool = False, unmask_runtime: bool = False, *, place: Place
) -> bool:
    """Start a service. Under systemd, `no_block` does not wait for it, and the `unmask` arguments lift a mask first."""
    return _control(ctx, place, "start", name, no_block, unmask, unmask_runtime)


@function("service.stop")
def stop(ctx: Context, name: str, no_block: bool = False, *, place: Place) -> bool:
    """Stop a service."""
    return _control(ctx, place, "stop", name, no_block)


@function("service.restart")
def restart(
    ctx: Context, name: str, no_block: bool = False, unmask: bool = False, unmask_runtime: bool = False, *, place: Place
) -> bool:
    """Restart a service, or start it if it is stopped.

    Example: natron exec 'web*' service.restart nginx
    """
    return _control(ctx, place, "restart", name, no_block, unmask, unmask_runtime)


@function("service.try_restart")
def try_restart(ctx: Context, name: str, reload: bool = False, *, place: Place) -> str:
    """Restart or reload a service if it is running, and say what was done."""
    if not status(ctx, name, place=place):
        return "not running"
    _control(ctx, place, "reload" if reload else "restart", name, no_block=False)
    return "reloaded" if reload else "restarted"


@function("service.reload")
def reload(
    ctx: Context, name: str, no_block: bool = False, unmask: bool = False, unmask_runtime: bool = False, *, place: Place
) -> bool:
    """Have a service read its config again."""
    return _control(ctx, place, "reload", name, no_block, unmask, unmask_runtime)


@function("service.force_reload")
def force_reload(
    ctx: Context, name: str, no_block: bool = True, unmask: bool = False, unmask_runtime: bool = False, *, place: Place
) -> bool:
    """Reload a service if it can be reloaded, and restart it otherwise. By default, do not wait for that."""
    return _control(ctx, place, "force-reload", name, no_block, unmask, unmask_runtime)


@function("service.enable")
def enable(
    ctx: Context,
    name: str,
    no_block: bool = False,  # This starts no job of systemd's to wait for.
    unmask: bool = False,
    unmask_runtime: bool = False,
    place: Place = DEFAULTS,
) -> bool:
    """Have a service start at boot."""
    services(ctx, place).lift_masks(name, unmask, unmask_runtime)
    services(ctx, place).set_enabled(name, True)
    return True


@function("service.disable")
def disable(
    ctx: Context,
    name: str,
    no_block: bool = False,  # This starts no job of systemd's to wait for.
    place: Place = DEFAULTS,
) -> bool:
    """Keep a service from starting at boot."""
    services(ctx, place).set_enabled(name, False)
    return True


@function("service.status", read_only=True)
def status(ctx: Context, name: str, sig: str | None = None, *, place: Place) -> bool | dict[str, bool]:
    """Whether a service is running; a glob gives a dict. With `sig`, whether a process matches that pattern."""
    manager = services(ctx, place)
    if sig:
        return manager.has_process(sig)
    manager.forget()  # A job may be polling.
    if not set("*?[").intersection(name):
        return manager.inspect(name).running
    names = fnmatch.filter(manager.names(), name)
    return {each: manager.inspect(each, lambda: names).running for each in names}


@function("service.available", read_only=True)
def available(ctx: Context, name: str, *, place: Place) -> bool:
    """Whether there is such a service."""
    return services(ctx, place).inspect(name).exists


@function("service.missing", read_only=True)
def missing(ctx: Context, name: str, *, place: Place) -> bool:
    """Whether there is no such service."""
    return not available(ctx, name, place=place)


@function("service.enabled", read_only=True)
def enabled(ctx: Context, name: str, place: Place) -> bool:
    """Whether a service starts at boot."""
    return services(ctx, place).inspect(name).enabled


@function("service.disabled", read_only=True)
def disabled(ctx: Context, name: str, place: Place) -> bool:
    """Whether a service does not start at boot."""
    return not enabled(ctx, name, place)


@function("service.get_all", read_only=True)
def get_all(ctx: Context, place: Place) -> list[str]:
    """The name of every service."""
    return services(ctx, place).names()


@function("service.get_running", read_only=True)
def get_running(ctx: Context, *, place: Place) -> list[str]:
    """The services that are running."""
    return sorted(name for name, service in services(ctx, place).inspect_all().items() if service.running)


@function("service.get_enabled", read_only=True)
def get_enabled(ctx: Context, place: Place) -> list[str]:
    """The services that are set to start at boot."""
    return sorted(
        name for name, service in services(ctx, place).boot_settings().items() if service.enabled and not service.fixed
    )


@function("service.get_disabled", read_only=True)
def get_disabled(ctx: Context, place: Place) -> list[str]:
    """The services that do not start at boot."""
    return sorted(name for name, service in services(ctx, place).boot_settings().items() if not service.enabled)


@function("service.get_static", read_only=True)
def get_static(ctx: Context, place: Place) -> list[str]:
    """The units that can be neither enabled nor disabled."""
    return sorted(name for name, service in services(ctx, place).boot_settings().items() if service.fixed)


@function("service.masked", read_only=True)
def masked(ctx: Context, name: str, runtime: bool = False, place: Place = DEFAULTS) -> bool:
    """Whether a unit is masked for good or, with `runtime`, until the next boot."""
    return services(ctx, place).is_masked(name, runtime)


@function("service.mask")
def mask(ctx: Context, name: str, runtime: bool = False, place: Place = DEFAULTS) -> bool:
    """Make a unit impossible to start; with `runtime`, until the next boot."""
    services(ctx, place).set_masked(name, True, runtime)
    return True


@function("service.unmask")
def unmask(ctx: Context, name: str, runtime: bool = False, place: Place = DEFAULTS) -> bool:
    """Lift a unit's mask."""
    services(ctx, place).lift_masks(name, not runtime, runtime)
    return True


@function("service.systemctl_reload")
def systemctl_reload(ctx: Context) -> bool:
    """Have systemd read its unit files again."""
    as_systemd(ctx.host.provider(service_manager), "service.systemctl_reload").reload_definitions()
    services(ctx, HERE).forget()
    return True


@function("service.show", read_only=True)
def show(ctx: Context, name: str) -> dict[str, str | list[str]]:
    """A unit's properties, as `systemctl show` gives them."""
    systemd = as_systemd(ctx.host.provider(service_manager), "service.show")
    [properties] = systemd.properties([systemd.check_name(name)])
    return {key: value.split() if key in ("Before", "After", "Wants") else value for key, value in properties.items()}


@function("service.offline", read_only=True)
def offline(ctx: Context, *, place: Place) -> bool:
    """Whether systemd is installed but not running, as in an image that is being built."""
    return services(ctx, place).offline
