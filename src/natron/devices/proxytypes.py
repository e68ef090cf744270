"""Chooses the driver for a `proxytype`, and holds those that need no library."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.devices.driver import Driver, suggest
from natron.devices.settings import Settings
from natron.errors import CommandError, ConfigError
from natron.ports import RenderScope


class ControlDriver(Driver):
    """`deltaproxy`: the minion whose `ids` name the devices of its process."""

    def open(self, scope: RenderScope) -> Any:
        return self


class DummyDriver(ControlDriver):
    """`dummy`: for trying out targeting, schedules and load."""

    def configured_grains(self) -> dict[str, Any]:
        return {"dummy_grain_1": "one", "dummy_grain_2": "two", "dummy_grain_3": "three"}


class CustomDriver(Driver):
    """A user's `_proxy` module as a driver. The module keeps its own connection."""

    def open(self, scope: RenderScope) -> Any:
        if self._ask(scope, "init", self._opts(scope)) is False or not self._ask(scope, "initialized"):
            raise CommandError(f"{self.settings.proxytype}.init did not succeed")
        return self._module(scope)

    def close(self, scope: RenderScope, connection: Any) -> None:
        self._ask(scope, "shutdown", self._opts(scope))

    def has_dropped(self, scope: RenderScope, connection: Any) -> bool:
        """A module that is synced again starts with empty globals, so it needs another `init`."""
        return connection is not self._module(scope)

    def is_alive(self, scope: RenderScope, connection: Any) -> bool:
        return bool(self._ask(scope, "alive", self._opts(scope)))

    def ping(self, scope: RenderScope, connection: Any) -> bool:
        return bool(self._ask(scope, "ping"))

    def facts(self, scope: RenderScope, connection: Any) -> dict[str, Any]:
        facts = scope.opts.proxy_merge_grains_in_module and self._ask(scope, "grains")
        return facts if isinstance(facts, dict) else {}

    def function(self, scope: RenderScope, name: str) -> Callable[..., Any] | None:
        found = scope.plugin("proxy", f"{self.settings.proxytype}.{name}")
        return found and (lambda _, /, *args, **kwargs: found(*args, **kwargs))

    def _ask(self, scope: RenderScope, name: str, *args: Any) -> Any:
        """True if the module leaves the function out."""
        found = scope.plugin("proxy", f"{self.settings.proxytype}.{name}")
        return found(*args) if found else True

    def _opts(self, scope: RenderScope) -> dict[str, Any]:
        return {**scope.opts, "proxy": self.settings.values, "pillar": scope.pillar}

    def _module(self, scope: RenderScope) -> Any:
        init: Any = scope.plugin("proxy", f"{self.settings.proxytype}.init")
        return init and init.func.module


BUILT_IN = {
    "napalm": "natron.devices.napalm:NapalmDriver",
    "netmiko": "natron.devices.netmiko:NetmikoDriver",
    "dummy": "natron.devices.proxytypes:DummyDriver",
    "deltaproxy": "natron.devices.proxytypes:ControlDriver",
}


def make_driver(scope: RenderScope, settings: Settings) -> Driver:
    """A user's `_proxy` module wins over the built-in type of the same name."""
    import pkgutil

    if scope.plugin("proxy", f"{settings.proxytype}.init"):
        return CustomDriver(settings)
    if settings.proxytype not in BUILT_IN:
        message = (
            f"Unknown proxytype '{settings.proxytype}': it is not one of {', '.join(BUILT_IN)}, and no module "
            "of that name with an init function loaded from salt://_proxy."
        )
        raise ConfigError(f"{message} {suggest(settings.proxytype, BUILT_IN)}".strip())
    return pkgutil.resolve_name(BUILT_IN[settings.proxytype])(settings)
