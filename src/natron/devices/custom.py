"""A user's `_proxy` module as a driver. The module keeps its own connection."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.devices.driver import Driver
from natron.errors import CommandError
from natron.ports import RenderScope


class CustomDriver(Driver):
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
