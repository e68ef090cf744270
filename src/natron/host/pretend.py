"""The packages and services of a `dummy` proxy. They are only entries in a file of its cache."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from natron.data.replacing import replacing
from natron.data.stored import StoredJson
from natron.host.host import Host

_STORED = StoredJson("pretend", 1)
_AT_FIRST: dict[str, dict[str, Any]] = {
    "packages": {"coreutils": "1.0", "apache": "2.4", "tinc": "1.4", "redbull": "999.99"},
    "running": {"apache": True, "ntp": True, "samba": False},
    "enabled": {},
}


def _path(host: Host) -> str:
    return os.path.join(host.opts.paths.cache, "dummy.json")


def read(host: Host) -> dict[str, dict[str, Any]]:
    return _STORED.read(_path(host)) or {table: dict(rows) for table, rows in _AT_FIRST.items()}


@contextlib.contextmanager
def editing(host: Host, table: str) -> Iterator[dict[str, Any]]:
    tables = read(host)
    yield tables[table]
    host.opts.paths.ensure(host.opts.paths.cache)
    with replacing(_path(host)) as file:
        file.write(_STORED.encode(tables))
    host.outside_changes += 1
