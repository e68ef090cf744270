"""New entries of systemd's journal."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from typing import Any

from natron.builtin.beacons.offering import Event, mapping, offer, only
from natron.sdk import Context

_NUMBERS = ("PRIORITY", "SYSLOG_FACILITY", "SYSLOG_PID", "_PID", "_UID", "_GID", "CODE_LINE", "ERRNO", "EXIT_STATUS")
_JOURNALCTL = ("journalctl", "--output=json", "--all", "--quiet", "--no-pager")
_SECONDS = 60


def _read(given: dict[str, Any]) -> dict[str, dict[str, str]]:
    only(given, "services")
    services = mapping(given, "services")
    for name, fields in services.items():
        if not isinstance(fields, Mapping):
            raise ValueError(f"{name} must be a mapping of fields, such as 'SYSLOG_IDENTIFIER: sshd'")
    return {name: {str(key): str(value) for key, value in fields.items()} for name, fields in services.items()}


@offer("journald", _read)
def poll(ctx: Context, services: dict[str, dict[str, str]]) -> list[Event]:
    """Report each new entry that has all the fields of one of `services`."""
    began, start = time.time(), ctx.memo.get("beacon.journald")
    printed = ctx.query([*_JOURNALCTL, start or "--lines=1"], timeout=_SECONDS).check("read the journal").stdout
    entries = [json.loads(line) for line in printed.split("\n") if line]
    ctx.memo["beacon.journald"] = (
        f"--after-cursor={entries[-1]['__CURSOR']}" if entries else start or f"--since=@{began:.6f}"
    )
    return [
        entry | {"tag": name}
        for entry in map(_readable, entries if start else ())
        for name, fields in services.items()
        if all(key in entry and str(entry[key]) == value for key, value in fields.items())
    ]


def _readable(entry: dict[str, Any]) -> Event:
    """journalctl prints numbers as text, and text that has control characters as a list of bytes."""
    for key, value in entry.items():
        if isinstance(value, list) and all(isinstance(each, int) for each in value):
            entry[key] = bytes(value).decode(errors="replace")
        elif key in _NUMBERS and isinstance(value, str) and value.isdecimal() and len(value) < 19:
            entry[key] = int(value)
    return entry
