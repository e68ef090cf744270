"""The `napalm` proxy type."""

from __future__ import annotations

import contextlib
import inspect
import os
import threading
from collections.abc import Callable, Mapping
from typing import Any

from natron.devices import terminal
from natron.devices.driver import Driver, library, method_of, suggest
from natron.devices.hostkeys import remembering_key
from natron.devices.platforms import platform_of
from natron.devices.settings import Settings, checked, credentials_as_text, is_secret
from natron.errors import CommandError, ConfigError
from natron.ports import RenderScope

_OWN_TEMPLATES = os.path.join(os.path.dirname(__file__), "templates")
_FACTS = {"version": "os_version", "serial": "serial_number", "interfaces": "interface_list"} | {
    name: name for name in ("model", "vendor", "uptime", "hostname")
}
_VERDICTS = (
    "MergeConfigException ReplaceConfigException CommitError CommitConfirmException CommandErrorException LockError "
    "UnlockError SessionLockedException ValidationException CommandError NXAPICommandError RpcError RPCError "
    "ConfigLoadError"
)
"""Errors that hold the device's whole answer."""
_NETMIKO_TYPES = {
    "ios": "cisco_ios",
    "iosxr": "cisco_xr",
    "iosxr_netconf": "cisco_xr",
    "nxos": "cisco_nxos",
    "nxos_ssh": "cisco_nxos",
    "eos": "arista_eos",
    "junos": "juniper_junos",
    "asa": "cisco_asa",
    "fortios": "fortinet",
    "panos": "paloalto_panos",
    "aos": "alcatel_aos",
    "vyos": "vyos",
    "f5": "f5_ltm",
    "ce": "huawei",
    "s350": "cisco_s300",
}


def terminal_of(connection: Any) -> Any:
    """The netmiko connection under a NAPALM driver, if it works through one."""
    return getattr(connection, "_netmiko_device", None)


class NapalmDriver(Driver):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        given = credentials_as_text(settings.values)
        self.name = str(_first(given, "driver", "os"))
        self.host = str(_first(given, "host", "hostname", "fqdn", "ip"))
        self.username = str(_first(given, "username", "user"))
        self._password = _first(given, "passwd", "password", "pass")
        self._timeout = checked(given, "timeout", "int", 60)
        options = credentials_as_text(checked(given, "optional_args", "dict", {}))
        self._options = {"config_lock": False, "keepalive": 5} | options
        if not self.name or not self.host:
            raise ConfigError(f"The napalm settings need a {'host' if self.name else 'driver, such as ios or junos'}")
        self._class = _find_driver(self.name, given.get("provider"))
        self.platform = platform_of(self._class)

    def open(self, scope: RenderScope) -> Any:
        login = (self.host, self.username, self._password)
        with remembering_key(scope.opts, self.host, self._options) as options:
            connection = self._class(*login, timeout=self._timeout, optional_args=options)
            try:
                connection.open()
            except BaseException:
                self.sever(connection)
                raise
        if line := terminal_of(connection):
            terminal.watch(line)
        return connection

    def close(self, scope: RenderScope, connection: Any) -> None:
        connection.close()

    def sever(self, connection: Any) -> None:
        def close() -> None:
            with contextlib.suppress(Exception):
                connection.close()

        if line := terminal_of(connection):
            terminal.sever(line)
        else:  # Other transports can only be closed politely, which may wait on the device.
            threading.Thread(target=close, name="device logout", daemon=True).start()

    def has_dropped(self, scope: RenderScope, connection: Any) -> bool:
        return bool((line := terminal_of(connection)) and terminal.has_dropped(line))

    def is_alive(self, scope: RenderScope, connection: Any) -> bool:
        if line := terminal_of(connection):
            return terminal.is_alive(line)
        if self.name in ("eos", "nxos"):  # Their own checks send nothing, and always say yes.
            return bool(connection.cli(["show clock"]))
        try:
            return bool(connection.is_alive()["is_alive"])
        except NotImplementedError:
            return True

    def survives(self, error: Exception) -> bool:
        """An error raised while handling another may hide a timeout, whose reply is still to come."""
        is_verdict = type(error).__name__ in _VERDICTS.split() or terminal.survives(error)
        return is_verdict and (not isinstance(cause := error.__context__, Exception) or self.survives(cause))

    def facts(self, scope: RenderScope, connection: Any) -> dict[str, Any]:
        facts = connection.get_facts()
        return {grain: facts[key] for grain, key in _FACTS.items() if key in facts}

    def configured_grains(self) -> dict[str, Any]:
        options = {key: value for key, value in self._options.items() if not is_secret(key)}
        return {"os": self.name, "host": self.host, "username": self.username, "optional_args": options}

    def function(self, scope: RenderScope, name: str) -> Callable[..., Any] | None:
        def call(connection: Any, method: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
            return {"out": method_of(connection, method)(*args, **kwargs), "result": True, "comment": ""}

        functions: dict[str, Callable[..., Any]] = {
            "call": call,
            "get_grains": lambda connection: call(connection, "get_facts"),
            "get_device": lambda connection: {
                "DRIVER": connection,
                "DRIVER_NAME": self.name,
                "HOSTNAME": self.host,
                "USERNAME": self.username,
                "UP": True,
            },
        }
        return functions.get(name) or super().function(scope, name)

    def netmiko_arguments(self, more_types: Mapping[str, str]) -> dict[str, Any]:
        from natron.devices.netmiko import connection_keys

        if not (kind := {**_NETMIKO_TYPES, **more_types}.get(self.name)):
            raise CommandError(f"No netmiko device_type is known for {self.name}", hint="Set netmiko_device_type_map")
        options = {key: value for key, value in self._options.items() if key in connection_keys()}
        if self.name in ("eos", "nxos") and self._options.get("transport") != "ssh":
            options.pop("port", None)  # It is that of the HTTP API.
        login = {"host": self.host, "username": self.username, "password": self._password, "timeout": self._timeout}
        return login | options | {"device_type": kind}

    def render(self, template: str, variables: Mapping[str, Any]) -> str:
        """The commands for this platform from one of NAPALM's templates, or from ours where it has none that works."""
        import jinja2

        folders = [os.path.dirname(inspect.getfile(each)) for each in self._class.__mro__[:-1]]
        search = [os.path.join(_OWN_TEMPLATES, self.name), *(os.path.join(each, "templates") for each in folders)]
        environment = jinja2.Environment(loader=jinja2.FileSystemLoader(search))
        environment.filters.update(library("napalm.base.utils.jinja_filters").CustomJinjaFilters.filters())
        try:
            text = environment.get_template(f"{template}.j2").render(variables)
        except jinja2.TemplateNotFound:
            raise CommandError(f"The NAPALM driver {self.name} has no template '{template}'") from None
        return "".join(f"{line}\n" for line in text.splitlines() if line.strip())


def _first(given: Mapping[str, Any], *keys: str) -> Any:
    return next((given[key] for key in keys if given.get(key)), "")


def _find_driver(name: str, provider: Any) -> Any:
    napalm = source = library("napalm")
    if provider and provider != "napalm_base":
        try:
            source = library(str(provider), extra=None)
        except ImportError as error:
            raise ConfigError(f"The NAPALM provider '{provider}' cannot be imported: {error}") from None
    try:
        return source.get_network_driver(name)
    except napalm.base.exceptions.ModuleImportError:
        hint = suggest(name, napalm.SUPPORTED_DRIVERS) or f"A community driver needs its package, napalm-{name}"
        raise ConfigError(f"NAPALM has no driver '{name}'. {hint}") from None
    except ImportError as error:
        raise ConfigError(f"The NAPALM driver '{name}' cannot be imported: {error}") from None
