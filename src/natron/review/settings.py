"""Where a setting is written."""

from __future__ import annotations

import contextlib
import os

from natron.config import Config
from natron.config.files import read_layer, read_text
from natron.errors import NatronError, Position


def setting_position(opts: Config, key: str, word: str = "", path: str | None = None) -> Position | None:
    """The first line of a setting that holds `word`. `path` is the file to which the setting refers for its value."""
    position = Position(os.path.abspath(path), 1) if path else None
    for folder in filter(None, (opts.paths.config, opts.inherit)):
        with contextlib.suppress(NatronError):
            layer = read_layer(os.path.join(folder, opts.role), [f"{opts.role}.d/*.conf"])
            position = position or layer.position(key)
    if position is None:
        return None
    lines = enumerate((read_text(position.file) or "").split("\n"), 1)
    later = (number for number, line in lines if number >= (position.line or 1) and word in line.partition("#")[0])
    return Position(os.path.abspath(position.file), next(later, position.line))
