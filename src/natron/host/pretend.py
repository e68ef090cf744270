"""The packages and services of a `dummy` proxy. They are only entries in a file of its cache."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from natron.builtin.pkg.providers.manager import Installed, Options, PackageManager
from natron.builtin.pkg.versions import compare_debian
from natron.builtin.service.providers.manager import Service, ServiceManager, Verb
from natron.data.replacing import replacing
from natron.data.stored import StoredJson
from natron.host.host import Host

_STORED = StoredJson("pretend", 1)
_AT_FIRST: dict[str, dict[str, Any]] = {
    "packages": {"coreutils": "1.0", "apache": "2.4", "tinc": "1.4", "redbull": "999.99"},
    "running": {"apache": True, "ntp": True, "samba": False},
    "enabled": {},
}
_FIRST_VERSION = "1.0"


def _path(host: Host) -> str:
    return os.path.join(host.opts.paths.cache, "dummy.json")


def _read(host: Host) -> dict[str, dict[str, Any]]:
    return _STORED.read(_path(host)) or {table: dict(rows) for table, rows in _AT_FIRST.items()}


@contextlib.contextmanager
def _editing(host: Host, table: str) -> Iterator[dict[str, Any]]:
    tables = _read(host)
    yield tables[table]
    host.opts.paths.ensure(host.opts.paths.cache)
    with replacing(_path(host)) as file:
        file.write(_STORED.encode(tables))
    host.outside_changes += 1


class PretendPackages(PackageManager):
    """Any name can be installed, and an upgrade raises every major version."""

    tool = "a dummy proxy"

    def _read_installed(self) -> Installed:
        return {name: [version] for name, version in _read(self.host)["packages"].items()}

    def compare(self, first: str, second: str) -> int:
        return compare_debian(first, second)

    def available(self, names: Sequence[str], options: Options) -> Installed:
        return {name: self.installed().get(name, [_FIRST_VERSION]) for name in names}

    def upgrades(self, options: Options) -> dict[str, str]:
        return {name: _next_major(versions[-1]) for name, versions in self.installed().items()}

    def describe_file(self, path: str) -> tuple[str, str]:
        raise self._cannot("read package files")

    def files(self, name: str) -> list[str]:
        return []

    def owner(self, path: str) -> str:
        return ""

    def _refresh(self, options: Options) -> bool:
        return True

    def install(self, targets: Mapping[str, str | None], options: Options) -> None:
        with _editing(self.host, "packages") as packages:
            packages |= {name: version or packages.get(name, _FIRST_VERSION) for name, version in targets.items()}

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        raise self._cannot("install package files")

    def remove(self, names: Sequence[str], options: Options, purge: bool) -> None:
        with _editing(self.host, "packages") as packages:
            for name in names:
                packages.pop(name, None)

    def upgrade(self, options: Options) -> None:
        self.install(self.upgrades(options), options)


def _next_major(version: str) -> str:
    major, dot, rest = version.partition(".")
    return f"{int(major) + 1}{dot}{rest}" if major.isdecimal() else version


class PretendServices(ServiceManager):
    """Any name is a service."""

    tool = "a dummy proxy"

    def _read(self, names: Sequence[str]) -> list[Service]:
        tables = _read(self.host)
        return [Service(True, tables["running"].get(name, False), tables["enabled"].get(name, False)) for name in names]

    def names(self) -> list[str]:
        return sorted(_read(self.host)["running"])

    def _control(self, verb: Verb, name: str, wait: bool) -> None:
        with _editing(self.host, "running") as running:
            running[name] = verb != "stop"

    def _set_enabled(self, name: str, enabled: bool) -> None:
        with _editing(self.host, "enabled") as table:
            table[name] = enabled
