"""Colours, and text from minions made safe for a terminal."""

from __future__ import annotations

import re
from typing import Any

from natron.config import Config

_CONTROLS = r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_CONTROLS_BUT_COLOURS = rf"(?!\x1b\[[0-9;]*m)(?:{_CONTROLS})"
_CODES = {
    "red": "0;31",
    "green": "0;32",
    "yellow": "0;33",
    "blue": "0;34",
    "magenta": "0;35",
    "cyan": "0;36",
    "light_red": "0;1;31",
    "light_green": "0;1;32",
    "light_yellow": "0;1;33",
    "light_blue": "0;1;34",
    "light_magenta": "0;1;35",
    "end": "0;0",
}


def printable(text: str, keep_colours: bool = False) -> str:
    """`text` with a question mark for each character that would move the cursor or command the terminal."""
    return text if text.isprintable() else re.sub(_CONTROLS_BUT_COLOURS if keep_colours else _CONTROLS, "?", text)


class Style:
    """What an outputter needs besides the data."""

    def __init__(self, opts: Config, color: bool = False, retcode: int = 0) -> None:
        self.opts = opts
        self.retcode = retcode
        self.codes = {name: f"\x1b[{code}m" if color else "" for name, code in _CODES.items()}
        self._end = self.codes["end"]
        self._keep_colours = not opts.strip_colors

    def with_retcode(self, retcode: int) -> Style:
        return Style(self.opts, bool(self._end), retcode)

    def safe(self, value: Any) -> str:
        return printable(str(value), self._keep_colours)

    def paint(self, colour: str, text: str) -> str:
        return f"{self.codes[colour]}{text}{self._end}"
