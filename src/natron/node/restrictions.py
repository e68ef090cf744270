"""The parts of the last pillar that hold a minion back. They must outlast a restart with no good pillar."""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Mapping
from typing import Any

from natron.config import Config
from natron.errors import LinkError
from natron.node.blackout import RESTRICTIONS, RESTRICTIONS_FILE
from natron.ports import CompiledPillar
from natron.schedule.book import named
from natron.wire.frames import pack, unpack

log = logging.getLogger(__name__)

_WITHIN = {"schedule": ("enabled", "skip_during_range", "skip_function"), "beacons": ("enabled",)}


def remember(opts: Config, pillar: Mapping[str, Any]) -> None:
    restrictions = {key: pillar[key] for key in RESTRICTIONS if key in pillar}
    for section, keys in _WITHIN.items():
        if kept := {key: value for key, value in named(pillar.get(section)).items() if key in keys}:
            restrictions[section] = kept
    path = os.path.join(opts.paths.state, RESTRICTIONS_FILE)
    try:
        if not restrictions:
            if os.path.lexists(path):
                os.unlink(path)
        elif restrictions != _read(path):
            from natron.host.files import Files

            opts.paths.ensure(opts.paths.state)
            Files().write_atomically(path, pack(restrictions))
    except OSError as error:
        log.error("Cannot write %s: %s", path, error.strerror)


def stand_in(opts: Config) -> CompiledPillar:
    """A pillar of the restrictions alone. Its error keeps states from running on it."""
    errors = ["There is no pillar, since the master has not been reached since this minion started"]
    return reapplied(opts, CompiledPillar({"_errors": errors}, errors, []))


def reapplied(opts: Config, pillar: CompiledPillar) -> CompiledPillar:
    """A pillar that has errors, with the restrictions of the last good one. The file at fault may have set them."""
    path = os.path.join(opts.paths.state, RESTRICTIONS_FILE)
    if (restrictions := _read(path)) is None:
        log.error("%s is damaged, so this minion is in blackout until its pillar renders", path)
        restrictions = {"minion_blackout": True}
    for key, value in restrictions.items():
        if key in _WITHIN:
            pillar.data[key] = named(pillar.data.get(key)) | named(value)
        elif value:
            pillar.data[key] = value
    return pillar


def _read(path: str) -> dict[str, Any] | None:
    """None if the file is damaged."""
    if not os.path.lexists(path):
        return {}
    with contextlib.suppress(OSError, LinkError), open(path, "rb") as file:
        return restrictions if isinstance(restrictions := unpack(file.read()), dict) else None
    return None
