"""The machine as providers see it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from natron.config import Config
from natron.host.shell import Shell

T = TypeVar("T")


class Host:
    """A way to run programs, the facts that choose a provider, and the providers of one job."""

    def __init__(self, opts: Config, grains: Mapping[str, Any], shell: Shell) -> None:
        self.opts = opts
        self.grains = grains
        self.shell = shell
        self.outside_changes = 0
        """Counts commands whose effect is unknown. A provider that caches a listing checks it again when this moves."""
        self._providers: dict[Callable[[Host], Any], Any] = {}

    def provider(self, factory: Callable[[Host], T]) -> T:
        """The job's one instance of what `factory` makes, so that it reads its listings once per run."""
        if factory not in self._providers:
            self._providers[factory] = factory(self)
        return self._providers[factory]

    def forget_providers(self) -> None:
        """Choose providers afresh, after `reload_modules`."""
        self._providers.clear()
