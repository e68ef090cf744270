"""Writes each return or event to syslog, as JSON."""

from __future__ import annotations

import errno
import os
import socket
import time
from logging.handlers import SysLogHandler
from typing import Any

from natron.builtin.returners.offering import Record, Verdicts, as_json, offer, public, settings
from natron.sdk import CommandError, Context

_SOCKETS = ("/dev/log", "/var/run/log")
_PATIENCE = 10


def _log(ctx: Context, records: list[Record]) -> Verdicts:
    """It writes to the socket itself: syslog(3) hides every failure, and its settings belong to the whole process."""
    chosen = settings(ctx, records[0], "syslog")
    level = _number(chosen, "level", "info", SysLogHandler.priority_names)
    priority = _number(chosen, "facility", "user", SysLogHandler.facility_names) << 3 | level
    tag = "_".join(str(chosen.get("tag") or f"salt-{ctx.opts['__role']}").split())
    tag += f"[{os.getpid()}]" if "LOG_PID" in (chosen.get("options") or ()) else ""
    path = str(chosen.get("socket") or next(filter(os.path.exists, _SOCKETS), _SOCKETS[0]))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.settimeout(_PATIENCE)
        for record in records:
            try:
                line.sendto(f"<{priority}>{time.asctime()[4:19]} {tag}: {as_json(public(record))}".encode(), path)
            except OSError as error:
                if error.errno != errno.EMSGSIZE:
                    raise CommandError(f"Cannot write to syslog at {path}: {error.strerror or error}") from None
                yield "It is too long for a syslog message"
            else:
                yield None


def _number(chosen: dict[str, Any], key: str, default: str, known: dict[str, int]) -> int:
    if (name := str(chosen.get(key) or default).lower().removeprefix("log_")) not in known:
        raise CommandError(f"syslog.{key} must be a name such as LOG_{default.upper()}, not {chosen[key]!r}")
    return known[name]


offer("syslog", "Write JSON to the local syslog daemon.", _log, _log)
