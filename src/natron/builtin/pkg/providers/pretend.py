"""The packages of a `dummy` proxy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from natron.builtin.pkg.providers.manager import Installed, Options, PackageManager
from natron.host.pretend import editing, read

_FIRST_VERSION = "1.0"


class PretendPackages(PackageManager):
    """Any name can be installed, and an upgrade raises every major version."""

    tool = "a dummy proxy"

    def _read_installed(self) -> Installed:
        return {name: [version] for name, version in read(self.host)["packages"].items()}

    def available(self, names: Sequence[str], options: Options) -> Installed:
        return {name: self.installed().get(name, [_FIRST_VERSION]) for name in names}

    def upgrades(self, options: Options) -> dict[str, str]:
        return {name: _next_major(versions[-1]) for name, versions in self.installed().items()}

    def files(self, name: str) -> list[str]:
        return []

    def owner(self, path: str) -> str:
        return ""

    def _refresh(self, options: Options) -> bool:
        return True

    def install(self, targets: Mapping[str, str | None], options: Options) -> None:
        with editing(self.host, "packages") as packages:
            packages |= {name: version or packages.get(name, _FIRST_VERSION) for name, version in targets.items()}

    def remove(self, names: Sequence[str], options: Options, purge: bool) -> None:
        with editing(self.host, "packages") as packages:
            for name in names:
                packages.pop(name, None)

    def upgrade(self, options: Options) -> None:
        self.install(self.upgrades(options), options)


def _next_major(version: str) -> str:
    major, dot, rest = version.partition(".")
    return f"{int(major) + 1}{dot}{rest}" if major.isdecimal() else version
