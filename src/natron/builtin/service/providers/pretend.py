"""The services of a `dummy` proxy."""

from __future__ import annotations

from collections.abc import Sequence

from natron.builtin.service.providers.manager import Service, ServiceManager, Verb
from natron.host.pretend import editing, read


class PretendServices(ServiceManager):
    """Any name is a service."""

    tool = "a dummy proxy"

    def _read(self, names: Sequence[str]) -> list[Service]:
        tables = read(self.host)
        return [Service(True, tables["running"].get(name, False), tables["enabled"].get(name, False)) for name in names]

    def names(self) -> list[str]:
        return sorted(read(self.host)["running"])

    def _control(self, verb: Verb, name: str, wait: bool) -> None:
        with editing(self.host, "running") as running:
            running[name] = verb != "stop"

    def _set_enabled(self, name: str, enabled: bool) -> None:
        with editing(self.host, "enabled") as table:
            table[name] = enabled
