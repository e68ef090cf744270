"""A daemon's checked settings, and the places on disk that follow from them."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from natron.config import table
from natron.config.table import Role as Role


class Paths(NamedTuple):
    """Natron's own places for one master or minion. None of them is ever one of Salt's."""

    config: str
    """The folder that the settings were read from."""
    pki: str
    state: str
    """What must last: the store, spooled returns, schedules, the journal."""
    cache: str
    """What can be made again."""
    socket: str
    """The daemon's Unix socket."""
    extmods: str
    """Synced `_modules` and their kin, one folder per kind."""
    extensions: str
    """Installed extension packages."""
    log: str
    pid: str

    @staticmethod
    def ensure(folder: str) -> str:
        """Create a folder that is private from the start, as are any missing parents below the shared `natron`."""
        parent = os.path.dirname(folder)
        if "/natron/" in parent and not os.path.isdir(parent):
            Paths.ensure(parent)
        os.makedirs(folder, mode=0o700, exist_ok=True)
        return folder


class Config(dict[str, Any]):
    """Salt's `opts`: every key of the role with its default or the user's value.

    Natron's own code reads a key as an attribute, to which `tools/mypy_settings.py` gives the table's type.
    """

    def __init__(self, values: dict[str, Any], role: Role, paths: Paths) -> None:
        super().__init__(values)
        self.role = role
        self.paths = paths
        self.warnings: list[str] = []
        """What loading found doubtful. Copies do not carry it, so it is logged once."""

    def __getattr__(self, name: str) -> Any:
        """A key that this role lacks has the default of the role that has it."""
        if name in self:
            return self[name]
        if name.startswith("_") or not (key := table.find(name, self.role)):
            raise AttributeError(name)
        return key.default_value()

    def copy(self, **changes: Any) -> Config:
        return Config({**self, **changes}, self.role, self.paths)

    def pillarenv_for(self, saltenv: str | None, asked: str | None = None) -> str | None:
        """The pillar's environment for a run in `saltenv`. None merges them all."""
        return asked or (saltenv if self.pillarenv_from_saltenv else None) or self.pillarenv

    def __reduce__(self) -> tuple[Any, ...]:
        return Config, (dict(self), self.role, self.paths)
