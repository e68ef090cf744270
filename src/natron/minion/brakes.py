"""The parts of the last pillar that hold a minion back. They must outlast a reboot with the master down."""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Mapping
from typing import Any

from natron.config import Config
from natron.errors import LinkError
from natron.ports import CompiledPillar
from natron.schedule.book import named
from natron.wire.frames import pack, unpack

log = logging.getLogger(__name__)

_FILE = "pillar-brakes-v1"
_WHOLE = ("minion_blackout", "minion_blackout_whitelist")
_WITHIN = {"schedule": ("enabled", "skip_during_range", "skip_function"), "beacons": ("enabled",)}


def remember(opts: Config, pillar: Mapping[str, Any]) -> None:
    brakes = {key: pillar[key] for key in _WHOLE if key in pillar}
    for section, keys in _WITHIN.items():
        if kept := {key: value for key, value in named(pillar.get(section)).items() if key in keys}:
            brakes[section] = kept
    path = os.path.join(opts.paths.state, _FILE)
    try:
        if brakes != _read(path):
            from natron.system.files import Files

            Files().write_atomically(path, pack(brakes))
    except OSError as error:
        log.error("Cannot write %s: %s", path, error.strerror)


def stand_in(opts: Config) -> CompiledPillar:
    """A pillar of the brakes alone. Its error keeps states from running on it."""
    errors = ["There is no pillar, since the master has not been reached since this minion started"]
    brakes = _read(os.path.join(opts.paths.state, _FILE))
    return CompiledPillar({**({"minion_blackout": True} if brakes is None else brakes), "_errors": errors}, errors, [])


def _read(path: str) -> dict[str, Any] | None:
    """None if the file is damaged."""
    if not os.path.lexists(path):
        return {}
    with contextlib.suppress(OSError, LinkError), open(path, "rb") as file:
        return brakes if isinstance(brakes := unpack(file.read()), dict) else None
    return None
