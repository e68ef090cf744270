"""Write to the minion's log, usually from a template."""

from __future__ import annotations

import logging
from typing import Any

from natron.sdk import Context, function


def _offer(name: str, level: int) -> None:
    def write(ctx: Context, message: Any) -> bool:
        log = logging.getLogger(__name__)
        if log.isEnabledFor(level):
            log.log(level, "%s", ctx.secrets.redact(str(message)))
        return True

    write.__doc__ = (
        f"Log a message at the level {logging.getLevelName(level).lower()}, with known secrets masked.\n\n"
        f"Example: {{% do salt['log.{name}']('Chose ' ~ package) %}}"
    )
    function(f"log.{name}", read_only=True)(write)


for _name in ("debug", "info", "warning", "error", "critical"):
    _offer(_name, getattr(logging, _name.upper()))
_offer("exception", logging.ERROR)
