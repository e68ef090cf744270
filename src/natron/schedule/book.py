"""What was changed at run time in a minion's schedule or beacons. It is kept in the state folder, never the config."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import msgspec

from natron.config import Config
from natron.config.files import read_text
from natron.data.sealing import Sealer
from natron.data.secrets import Secrets
from natron.data.yamlio import dump_yaml, load_yaml, outline_yaml
from natron.errors import CommandError, ConfigError, NatronError, Position

FORMAT = 1
Origin = Literal["pillar", "config", "run time"]
Sources = Mapping[str, Mapping[str, str]]
"""Those of a compiled pillar."""


class Edits(msgspec.Struct, forbid_unknown_fields=True):
    format: int = FORMAT
    enabled: bool | None = None
    entries: dict[str, Any] = {}
    amendments: dict[str, dict[str, Any]] = {}
    """Keys such as `enabled` that are laid over an entry from any origin."""
    deleted: dict[str, Any] = {}
    """Entries of the config, as they were when deleted. One comes back when the config changes it."""
    imported: dict[str, list[str]] = {}
    """Salt's files that have been read, and the entries that each gave."""

    def put(self, name: str, entry: Any) -> None:
        self.entries[name] = entry
        self.amendments.pop(name, None)

    def amend(self, name: str, **keys: Any) -> None:
        self.amendments.setdefault(name, {}).update(keys)

    def delete(self, name: str, configured: Mapping[str, Any]) -> None:
        self.entries.pop(name, None)
        self.amendments.pop(name, None)
        if name in configured:
            self.deleted[name] = configured[name]

    def clear(self) -> None:
        self.enabled, self.entries, self.amendments, self.deleted = None, {}, {}, {}

    def over(self, pillar: Mapping[str, Any], configured: Mapping[str, Any]) -> dict[str, Entry]:
        """Every entry in force: the config's win over the pillar's, and these over both."""
        kept = {name: each for name, each in configured.items() if (name, each) not in self.deleted.items()}
        layers: dict[Origin, Mapping[str, Any]] = {"pillar": pillar, "config": kept, "run time": self.entries}
        return {name: Entry(each, origin) for origin, layer in layers.items() for name, each in layer.items()}


class Entry(NamedTuple):
    given: Any
    origin: Origin


class Book:
    """`KEY.yaml` lasts. `KEY.unsaved.yaml` stands in for it while some edits are to end with the daemon."""

    def __init__(self, opts: Config, key: str, sources: Sources | None = None) -> None:
        self.path = os.path.join(opts.paths.state, f"{key}.yaml")
        self._unsaved = os.path.join(opts.paths.state, f"{key}.unsaved.yaml")
        self.files = self.path, self._unsaved
        self._opts = opts
        self._key = key
        self._sealer = Sealer(opts.paths.pki)
        self.secrets = Secrets()
        """Values that are sealed when written, beside those under secret names."""
        self._in_pillar = (sources or {}).get(key, {})

    def read(self) -> Edits:
        return self._read(self._unsaved) or self._read(self.path) or Edits()

    def edit(self, change: Callable[[Edits], object], *, persist: bool = True) -> None:
        with self._locked():
            unsaved = self.read() if os.path.exists(self._unsaved) or not persist else None
            if persist:
                change(saved := self._read(self.path) or Edits())
                self._write(self.path, saved)
            if unsaved:
                change(unsaved)
                self._write(self._unsaved, unsaved)

    def save(self) -> None:
        with self._locked(), contextlib.suppress(FileNotFoundError):
            os.replace(self._unsaved, self.path)

    def drop_unsaved(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._unsaved)

    def source(self, name: str, origin: Origin) -> str:
        """Where an entry is written. Config files are read again, since only a fault needs this."""
        if origin == "pillar":
            position = self._in_pillar.get(name) or self._in_pillar.get("")
            return f"the pillar ({position})" if position else "the pillar"
        if origin == "run time":
            return self.path
        for path in reversed(self._config_files()):
            with contextlib.suppress(NatronError):
                text = read_text(path) or ""
                values = load_yaml(text, path)
                if isinstance(values, dict) and name in named(values.get(self._key)):
                    return str(Position(path, outline_yaml(text).line_of([self._key, name])))
        return "the config"

    def _read(self, path: str) -> Edits | None:
        return _read(path, lambda stored: self._sealer.unseal_values(stored, self.secrets))

    def _write(self, path: str, edits: Edits) -> None:
        from natron.host.access import Access
        from natron.host.files import Files

        real = msgspec.structs.asdict(edits)
        stored = self._sealer.seal_values(real, self.secrets.learn(real).redact(real))
        Files().write_atomically(path, dump_yaml(stored).encode(), Access(mode=0o600))

    def _config_files(self) -> list[str]:
        import glob

        files = []
        for folder in filter(None, (self._opts.inherit, self._opts.paths.config)):
            main = os.path.join(folder, self._opts.role)
            own = os.path.join(f"{main}.d", self._opts.id)
            files += [main, *(path for each in (f"{main}.d", own) for path in sorted(glob.glob(f"{each}/[!_]*.conf")))]
        return files

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        folder = self._opts.paths.ensure(self._opts.paths.state)
        with open(os.open(os.path.join(folder, f"{self._key}.lock"), os.O_CREAT | os.O_RDWR, 0o600)) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def named(section: Any) -> dict[str, Any]:
    """The entries of a config or pillar key, which may be a mapping or a list of mappings."""
    parts = section if isinstance(section, list) else [section]
    return {str(name): each for part in parts if isinstance(part, Mapping) for name, each in part.items()}


def awaits_handover(opts: Config) -> bool:
    """Whether Salt still runs here, and so acts on the same pillar and states."""
    return opts.get("held_until_handover") is not None


def _read(path: str, unseal: Callable[[Any], Any]) -> Edits | None:
    def damaged(reason: object) -> ConfigError:
        return ConfigError(f"{path} is damaged: {reason}", hint="Mend it, or remove it to start afresh")

    try:
        if (text := read_text(path)) is None:
            return None
        stored = load_yaml(text, path)
    except NatronError as error:
        if not os.access(path, os.R_OK):
            raise
        raise damaged(error.message) from None
    if isinstance(stored, dict) and isinstance(stored.get("format"), int) and stored["format"] > FORMAT:
        raise ConfigError(f"{path} was written by a later Natron", hint="Upgrade Natron")
    try:
        return msgspec.convert(unseal(stored), Edits)
    except (msgspec.ValidationError, CommandError) as error:
        raise damaged(error) from None
