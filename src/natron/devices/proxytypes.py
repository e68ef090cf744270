"""Chooses the driver for a `proxytype`."""

from __future__ import annotations

from natron.devices.driver import Driver, suggest
from natron.devices.settings import Settings
from natron.errors import ConfigError
from natron.ports import RenderScope

BUILT_IN = {
    "napalm": "natron.devices.napalm:NapalmDriver",
    "netmiko": "natron.devices.netmiko:NetmikoDriver",
    "dummy": "natron.devices.dummy:DummyDriver",
    "deltaproxy": "natron.devices.dummy:ControlDriver",
}


def make_driver(scope: RenderScope, settings: Settings) -> Driver:
    """A user's `_proxy` module wins over the built-in type of the same name."""
    import pkgutil

    if scope.plugin("proxy", f"{settings.proxytype}.init"):
        from natron.devices.custom import CustomDriver

        return CustomDriver(settings)
    if settings.proxytype not in BUILT_IN:
        message = (
            f"Unknown proxytype '{settings.proxytype}': it is not one of {', '.join(BUILT_IN)}, and no module "
            "of that name with an init function loaded from salt://_proxy."
        )
        raise ConfigError(f"{message} {suggest(settings.proxytype, BUILT_IN)}".strip())
    return pkgutil.resolve_name(BUILT_IN[settings.proxytype])(settings)
