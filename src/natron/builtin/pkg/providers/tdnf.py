"""Photon's tdnf, which takes dnf's options but has no query formats and no version locks."""

from __future__ import annotations

import re
from collections.abc import Sequence

from natron.builtin.pkg.providers.dnf import Dnf
from natron.builtin.pkg.providers.manager import DEFAULTS, Installed, Options, PackageManager


class Tdnf(Dnf):
    tool = "tdnf"
    places = ("chroot",)
    config = "/etc/tdnf/tdnf.conf"
    sources = repository_folders = ("/etc/yum.repos.d",)
    downloads = ("/var/cache/tdnf/*/rpms/**/*.rpm",)
    lock_message = r"Failed to acquire tdnf_instance lock"
    _program = "tdnf"

    def _dnf(self, options: Options, *words: str) -> list[str]:
        everything = ["--disableexcludes"] if options.disableexcludes else []
        return super()._dnf(options._replace(disableexcludes=""), *everything, *words)

    def _simulate(self, options: Options, *words: str) -> Installed:
        """The packages of a transaction. Only that knows the repositories' priorities."""
        argv = [word for word in self._dnf(options, "--assumeno", *words) if word not in ("--quiet", "--assumeyes")]
        done = self._query(*argv)
        if "Operation aborted" not in done.stderr:
            done.check("look up packages")
        rows = re.findall(r"^(\S+) +(\w+) +(\S+-\S+) +\S+ +\d", done.stdout, re.MULTILINE)
        return self._by_name(f"{name}.{architecture} {version}" for name, architecture, version in rows)

    def available(self, names: Sequence[str], options: Options) -> Installed:
        def choose(doubtful: list[str]) -> dict[str, str]:
            return {name: versions[-1] for name, versions in self._simulate(options, "install", *doubtful).items()}

        return self._preferred_last(self._list(options, "available", *names), choose) if names else {}

    def upgrades(self, options: Options) -> dict[str, str]:
        return {name: versions[-1] for name, versions in self._simulate(options, "upgrade").items()}

    def removals(self, names: Sequence[str], purge: bool) -> list[str]:
        return list(self._simulate(DEFAULTS, "remove", *names))

    def unneeded(self) -> list[str]:
        return list(self._simulate(DEFAULTS, "autoremove"))

    _read_held = PackageManager._read_held
    set_held = PackageManager.set_held
    groups = PackageManager.groups


PROVIDER = Tdnf
