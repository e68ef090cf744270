"""The `netmiko` proxy type: a terminal session over SSH or telnet."""

from __future__ import annotations

import functools
import inspect
import logging
from collections.abc import Callable
from typing import Any

from natron.devices import terminal
from natron.devices.driver import Driver, library, method_of, suggest
from natron.devices.hostkeys import remembering_key
from natron.devices.settings import Settings, credentials_as_text
from natron.errors import ConfigError
from natron.ports import RenderScope

log = logging.getLogger(__name__)


@functools.cache
def connection_keys() -> frozenset[str]:
    return frozenset(inspect.signature(library("netmiko").BaseConnection).parameters)


class NetmikoDriver(Driver):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        given = credentials_as_text(settings.for_driver())
        if seconds := given.pop("connection_timeout", None):
            given.setdefault("conn_timeout", seconds)
        kind, kinds = given.get("device_type"), library("netmiko.ssh_dispatcher").CLASS_MAPPER
        if not kind:
            raise ConfigError("The netmiko settings need a device_type, such as cisco_ios or linux")
        if not isinstance(kind, str) or kind not in kinds:
            raise ConfigError(f"netmiko has no device_type '{kind}'. {suggest(kind, kinds)}".strip())
        if not (given.get("host") or given.get("ip") or kind.endswith("_serial")):
            raise ConfigError("The netmiko settings need a host")
        for key in given.keys() - connection_keys():
            log.warning("netmiko has no setting '%s', so it is ignored. %s", key, suggest(key, connection_keys()))
        self.arguments = {key: value for key, value in given.items() if key in connection_keys()}

    def open(self, scope: RenderScope) -> Any:
        host = self.arguments.get("host") or self.arguments.get("ip") or ""
        with remembering_key(scope.opts, str(host), self.arguments) as arguments:
            connection = library("netmiko").ConnectHandler(**arguments)
        terminal.watch(connection)
        return connection

    def close(self, scope: RenderScope, connection: Any) -> None:
        connection.disconnect()

    def sever(self, connection: Any) -> None:
        terminal.sever(connection)

    def has_dropped(self, scope: RenderScope, connection: Any) -> bool:
        return terminal.has_dropped(connection)

    def is_alive(self, scope: RenderScope, connection: Any) -> bool:
        return terminal.is_alive(connection)

    def survives(self, error: Exception) -> bool:
        return terminal.survives(error)

    def function(self, scope: RenderScope, name: str) -> Callable[..., Any] | None:
        functions: dict[str, Callable[..., Any]] = {
            "call": lambda connection, method, *args, **kwargs: method_of(connection, method)(*args, **kwargs),
            "conn": lambda connection: connection,
            "args": lambda _: dict(self.arguments),
        }
        return functions.get(name) or super().function(scope, name)
