"""Services, under systemd, sysvinit, OpenRC or FreeBSD's rc."""

from __future__ import annotations

import fnmatch

from natron.builtin.service.providers import service_manager, services
from natron.builtin.service.providers.manager import Verb
from natron.builtin.service.providers.systemd import as_systemd
from natron.sdk import Context, function


def _control(ctx: Context, verb: Verb, name: str, no_block: bool, unmask: bool = False, runtime: bool = False) -> bool:
    services(ctx).lift_masks(name, unmask, runtime)
    services(ctx).control(verb, name, wait=not no_block)
    return True


@function("service.start")
def start(ctx: Context, name: str, no_block: bool = False, unmask: bool = False, unmask_runtime: bool = False) -> bool:
    """Start a service. Under systemd, `no_block` does not wait for it, and the `unmask` arguments lift a mask first."""
    return _control(ctx, "start", name, no_block, unmask, unmask_runtime)


@function("service.stop")
def stop(ctx: Context, name: str, no_block: bool = False) -> bool:
    """Stop a service."""
    return _control(ctx, "stop", name, no_block)


@function("service.restart")
def restart(
    ctx: Context, name: str, no_block: bool = False, unmask: bool = False, unmask_runtime: bool = False
) -> bool:
    """Restart a service, or start it if it is stopped.

    Example: natron exec 'web*' service.restart nginx
    """
    return _control(ctx, "restart", name, no_block, unmask, unmask_runtime)


@function("service.try_restart")
def try_restart(ctx: Context, name: str, reload: bool = False) -> str:
    """Restart or reload a service if it is running, and say what was done."""
    if not status(ctx, name):
        return "not running"
    _control(ctx, "reload" if reload else "restart", name, no_block=False)
    return "reloaded" if reload else "restarted"


@function("service.reload")
def reload(ctx: Context, name: str, no_block: bool = False, unmask: bool = False, unmask_runtime: bool = False) -> bool:
    """Have a service read its config again."""
    return _control(ctx, "reload", name, no_block, unmask, unmask_runtime)


@function("service.force_reload")
def force_reload(
    ctx: Context, name: str, no_block: bool = True, unmask: bool = False, unmask_runtime: bool = False
) -> bool:
    """Reload a service if it can be reloaded, and restart it otherwise. By default, do not wait for that."""
    return _control(ctx, "force-reload", name, no_block, unmask, unmask_runtime)


@function("service.enable")
def enable(
    ctx: Context,
    name: str,
    no_block: bool = False,  # This starts no job of systemd's to wait for.
    unmask: bool = False,
    unmask_runtime: bool = False,
) -> bool:
    """Have a service start at boot."""
    services(ctx).lift_masks(name, unmask, unmask_runtime)
    services(ctx).set_enabled(name, True)
    return True


@function("service.disable")
def disable(
    ctx: Context,
    name: str,
    no_block: bool = False,  # This starts no job of systemd's to wait for.
) -> bool:
    """Keep a service from starting at boot."""
    services(ctx).set_enabled(name, False)
    return True


@function("service.status", read_only=True)
def status(ctx: Context, name: str, sig: str | None = None) -> bool | dict[str, bool]:
    """Whether a service is running; a glob gives a dict. With `sig`, whether a process matches that pattern."""
    manager = services(ctx)
    if sig:
        return manager.has_process(sig)
    manager.forget()  # A job may be polling.
    if not set("*?[").intersection(name):
        return manager.inspect(name).running
    names = fnmatch.filter(manager.names(), name)
    return {each: manager.inspect(each, lambda: names).running for each in names}


@function("service.available", read_only=True)
def available(ctx: Context, name: str) -> bool:
    """Whether there is such a service."""
    return services(ctx).inspect(name).exists


@function("service.missing", read_only=True)
def missing(ctx: Context, name: str) -> bool:
    """Whether there is no such service."""
    return not available(ctx, name)


@function("service.enabled", read_only=True)
def enabled(ctx: Context, name: str) -> bool:
    """Whether a service starts at boot."""
    return services(ctx).inspect(name).enabled


@function("service.disabled", read_only=True)
def disabled(ctx: Context, name: str) -> bool:
    """Whether a service does not start at boot."""
    return not enabled(ctx, name)


@function("service.get_all", read_only=True)
def get_all(ctx: Context) -> list[str]:
    """The name of every service."""
    return services(ctx).names()


@function("service.get_running", read_only=True)
def get_running(ctx: Context) -> list[str]:
    """The services that are running."""
    return sorted(name for name, service in services(ctx).inspect_all().items() if service.running)


@function("service.get_enabled", read_only=True)
def get_enabled(ctx: Context) -> list[str]:
    """The services that are set to start at boot."""
    return sorted(
        name for name, service in services(ctx).boot_settings().items() if service.enabled and not service.fixed
    )


@function("service.get_disabled", read_only=True)
def get_disabled(ctx: Context) -> list[str]:
    """The services that do not start at boot."""
    return sorted(name for name, service in services(ctx).boot_settings().items() if not service.enabled)


@function("service.get_static", read_only=True)
def get_static(ctx: Context) -> list[str]:
    """The units that can be neither enabled nor disabled."""
    return sorted(name for name, service in services(ctx).boot_settings().items() if service.fixed)


@function("service.masked", read_only=True)
def masked(ctx: Context, name: str, runtime: bool = False) -> bool:
    """Whether a unit is masked for good or, with `runtime`, until the next boot."""
    return services(ctx).is_masked(name, runtime)


@function("service.mask")
def mask(ctx: Context, name: str, runtime: bool = False) -> bool:
    """Make a unit impossible to start; with `runtime`, until the next boot."""
    services(ctx).set_masked(name, True, runtime)
    return True


@function("service.unmask")
def unmask(ctx: Context, name: str, runtime: bool = False) -> bool:
    """Lift a unit's mask."""
    services(ctx).lift_masks(name, not runtime, runtime)
    return True


@function("service.systemctl_reload")
def systemctl_reload(ctx: Context) -> bool:
    """Have systemd read its unit files again."""
    as_systemd(ctx.host.provider(service_manager), "service.systemctl_reload").reload_definitions()
    services(ctx).forget()
    return True


@function("service.show", read_only=True)
def show(ctx: Context, name: str) -> dict[str, str | list[str]]:
    """A unit's properties, as `systemctl show` gives them."""
    systemd = as_systemd(ctx.host.provider(service_manager), "service.show")
    [properties] = systemd.properties([systemd.check_name(name)])
    return {key: value.split() if key in ("Before", "After", "Wants") else value for key, value in properties.items()}


@function("service.offline", read_only=True)
def offline(ctx: Context) -> bool:
    """Whether systemd is installed but not running, as in an image that is being built."""
    return services(ctx).offline
