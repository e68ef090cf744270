"""Log records as text or as JSON lines, with secrets masked."""

from __future__ import annotations

import json
import logging
import re
import time
from collections.abc import Callable

from natron.data.secret_names import mentions
from natron.data.secret_search import with_masks

Masker = Callable[[str], str]
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Masking(logging.Formatter):
    def __init__(self, mask: Masker, layout: str | None = None, dates: str | None = None) -> None:
        super().__init__(layout, dates, defaults={"jid": ""})
        self._mask = mask

    def _masked(self, text: str) -> str:
        text = self._mask(text)
        return with_masks(text, [(start, end) for start, end, is_certain in mentions(text) if is_certain])


class TextFormat(_Masking):
    """Salt's layouts. Later lines of a message are indented, so that no message can pose as another record."""

    def format(self, record: logging.LogRecord) -> str:
        level, name, process = f"[{record.levelname:<8}]", f"[{record.name:<17}]", f"[{record.process:>5}]"
        vars(record).update(bracketlevel=level, bracketname=name, bracketprocess=process)
        vars(record).update(colorlevel=level, colorname=name, colorprocess=process, colormsg=record.getMessage())
        return _CONTROLS.sub("?", self._masked(super().format(record))).replace("\n", "\n    ")


class JsonFormat(_Masking):
    """One object per line."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(record.created))}.{int(record.msecs):03d}Z",
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": self._masked(record.getMessage()),
        }
        entry |= {key: vars(record)[key] for key in ("jid", "minion", "repeated") if key in vars(record)}
        if record.exc_info:
            entry["exception"] = self._masked(self.formatException(record.exc_info))
        return json.dumps(entry, default=str)
