"""Commits and reverts that wait for their time. Each is a file, so it outlasts the proxy and an outage."""

from __future__ import annotations

import logging
import os
from typing import NamedTuple

from natron.config import Config
from natron.devices.records import read_record, write_record
from natron.errors import ConfigError

log = logging.getLogger(__name__)


class Timed(NamedTuple):
    jid: str
    kind: str
    """`commit`, `revert`, `confirm` for a revert that the device times itself, or `verify` once that one is due."""
    at: float
    text: str = ""
    replace: bool = False
    revert_in: float | None = None
    """For a commit: the seconds from it to its revert."""
    taken: float = 0
    """For a revert: when `text` was the running configuration."""
    failures: int = 0
    digest: str = ""
    """Of the configuration that the device is to revert to by itself."""
    session: str = ""


def add(opts: Config, entry: Timed) -> None:
    write_record(_path(opts, entry), entry._asdict())


def remove(opts: Config, entry: Timed) -> None:
    os.unlink(_path(opts, entry))


def pending(opts: Config) -> list[Timed]:
    """The earliest first."""
    folder, entries = _folder(opts), []
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        try:
            if name.endswith(".json") and (record := read_record(os.path.join(folder, name))):
                entries.append(Timed(**record))
        except ConfigError as error:
            log.error("A timed change of %s cannot be read: %s", opts.id, error)
    return sorted(entries, key=lambda entry: entry.at)


def next_due(opts: Config) -> float | None:
    return next((entry.at for entry in pending(opts)), None)


def _folder(opts: Config) -> str:
    return os.path.join(opts.paths.state, "timed")


def _path(opts: Config, entry: Timed) -> str:
    return os.path.join(_folder(opts), f"{entry.jid}-{entry.kind}-{entry.at:.6f}.json")
