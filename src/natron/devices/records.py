"""A device's small files: JSON with a format version, private, and replaced atomically."""

from __future__ import annotations

import json
import os
from typing import Any

from natron.config import Paths
from natron.data.replacing import replacing
from natron.errors import ConfigError

FORMAT = 1


def write_record(path: str, record: dict[str, Any]) -> None:
    Paths.ensure(os.path.dirname(path))
    with replacing(path, durable=True) as file:
        file.write(json.dumps({"version": FORMAT, **record}, default=str).encode())


def read_record(path: str) -> dict[str, Any] | None:
    try:
        with open(path, "rb") as file:
            record = json.load(file)
        version = record.pop("version")
        if not isinstance(version, int) or version < FORMAT:
            raise ValueError(version)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ConfigError(f"{path} is damaged", hint="Remove it") from None
    if version != FORMAT:
        raise ConfigError(f"{path} was written by a later Natron", hint="Upgrade Natron")
    return record
