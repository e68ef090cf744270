"""Services through a user's own `service` module."""

from __future__ import annotations

from collections.abc import Sequence

from natron.builtin.service.providers.manager import Service, ServiceManager, Verb
from natron.sdk.replacing import OwnModule


class OwnServices(ServiceManager):
    """With its own `status`, the module is a whole service manager. Otherwise the system's does what it leaves out."""

    def __init__(self, module: OwnModule, system: ServiceManager | None) -> None:
        super().__init__(module.host)
        self._module = module
        self._system = system
        self.tool = system.tool if system else "the module that replaces service"
        if system:
            self.definitions, self.offline = system.definitions, system.offline

    def _instead_of(self, member: str) -> ServiceManager | None:
        return None if member in self._module else self._system

    def _read(self, names: Sequence[str]) -> list[Service]:
        return [*map(self._describe, names)]

    def _describe(self, name: str) -> Service:
        service, module = self._system.inspect(name) if self._system else Service(exists=True), self._module
        if "available" in module:
            service = service._replace(exists=bool(module.ask("available", name)))
        elif "get_all" in module:
            service = service._replace(exists=name in module.ask("get_all"))
        if service.exists and "status" in module:
            service = service._replace(running=bool(module.ask("status", name)))
        if service.exists and "enabled" in module:
            service = service._replace(enabled=bool(module.ask("enabled", name)), fixed=False, partly=False)
        return service

    def names(self) -> list[str]:
        return system.names() if (system := self._instead_of("get_all")) else sorted(self._module.ask("get_all"))

    def _control(self, verb: Verb, name: str, wait: bool) -> None:
        member = verb.replace("-", "_")
        if system := self._instead_of(member):
            return system.control(verb, name, wait)
        return self._module.do(member, name, **({} if wait else {"no_block": True}))

    def _set_enabled(self, name: str, enabled: bool) -> None:
        member = "enable" if enabled else "disable"
        if system := self._instead_of(member):
            return system.set_enabled(name, enabled)
        return self._module.do(member, name)

    def is_masked(self, name: str, runtime: bool) -> bool:
        if system := self._instead_of("masked"):
            return system.is_masked(name, runtime)
        return "masked" in self._module and bool(self._module.ask("masked", name, runtime=runtime))

    def set_masked(self, name: str, masked: bool, runtime: bool) -> None:
        member = "mask" if masked else "unmask"
        if system := self._instead_of(member):
            return system.set_masked(name, masked, runtime)
        return self._module.do(member, name, runtime=runtime)

    def canonical(self, name: str) -> str:
        return self._system.canonical(name) if self._system else name

    def last_words(self, name: str) -> str:
        return self._system.last_words(name) if self._system else ""

    def reload_definitions(self) -> None:
        if self._system:
            self._system.reload_definitions()
        self.forget()

    def forget(self) -> None:
        if self._system:
            self._system.forget()
        super().forget()
