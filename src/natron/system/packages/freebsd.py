"""FreeBSD's pkg."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cmp_to_key

from natron.system.packages.manager import Installed, Options, PackageManager, with_suffix


class FreeBsdPkg(PackageManager):
    tool = "pkg"
    database = ("/var/db/pkg/local.sqlite",)
    sources = ("/etc/pkg", "/usr/local/etc/pkg/repos")
    lock_message = r"Cannot get an? \w+ lock on a database"
    environment = {"ASSUME_ALWAYS_YES": "yes", "BATCH": "yes"}

    def _read_installed(self) -> Installed:
        lines = self._lines("list packages", "pkg", "query", "-a", "%n %v")
        return {name: [version] for name, version in map(str.split, lines)}

    def _read_held(self) -> set[str]:
        return set(self._query("pkg", "query", "-e", "%k = 1", "%n").stdout.split())

    def normalize(self, name: str) -> str:
        """An origin such as `www/nginx` stands for the package built from it."""
        if "/" not in name:
            return name
        found = (self._query("pkg", *verb, "%n", name).stdout.split() for verb in (["query"], ["rquery", "-U"]))
        return next((names[0] for names in found if names), name)

    def compare(self, first: str, second: str) -> int:
        if first == second:
            return 0
        return "<=>".index(self._lines("compare versions", "pkg", "version", "-t", first, second)[0].strip()) - 1

    def available(self, names: Sequence[str], options: Options) -> Installed:
        offers: dict[str, set[str]] = {}
        text = self._query("pkg", "rquery", "-U", *_repo(options), "%n %v", *names).stdout if names else ""
        for name, version in map(str.split, text.splitlines()):
            offers.setdefault(name, set()).add(version)
        return {name: sorted(versions, key=cmp_to_key(self.compare)) for name, versions in offers.items()}

    def upgrades(self, options: Options) -> dict[str, str]:
        done = self._query("pkg", "upgrade", "-U", "-n", *_repo(options))
        if done.retcode != 1 or not done.stdout:  # In older versions, a dry run with work to do gives status 1.
            done.check("list upgrades")
        return dict(re.findall(r"^\s+(\S+): \S+ -> (\S+)", done.stdout, re.MULTILINE))

    def unneeded(self) -> list[str]:
        return re.findall(r"^\t(\S+): ", self._query("pkg", "autoremove", "-n").stdout, re.MULTILINE)

    def dependents(self, names: Sequence[str]) -> list[str]:
        return sorted(set(self._query("pkg", "query", "%rn", *names).stdout.split()) - set(names))

    def describe_file(self, path: str) -> tuple[str, str]:
        name, version = self._lines("read the package file", "pkg", "query", "-F", path, "%n %v")[0].split()
        return name, version

    def files(self, name: str) -> list[str]:
        return self._lines(f"list the files of {name}", "pkg", "query", "%Fp", name)

    def owner(self, path: str) -> str:
        return self._query("pkg", "which", "-q", "--", path).stdout.strip().rpartition("-")[0]

    def _refresh(self, options: Options) -> bool:
        return self._query("pkg", "update", env=self.environment).check("refresh the package lists").ok

    def install(self, targets: Mapping[str, str | None], options: Options) -> None:
        words = [f"{name}-{version}" if version else name for name, version in targets.items()]
        verb = "upgrade" if options.only_upgrade else "install"
        self._transact(f"install {', '.join(targets)}", ["pkg", verb, *_flags(options), *words], options)

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        with with_suffix(paths, ".pkg") as links:
            self._transact("install the package files", ["pkg", "install", *_flags(options), *links], options)

    def remove(self, names: Sequence[str], options: Options, purge: bool) -> None:
        self._transact(f"remove {', '.join(names)}", ["pkg", "delete", "-y", *names], options)

    def upgrade(self, options: Options) -> None:
        self._transact("upgrade", ["pkg", "upgrade", *_flags(options)], options)

    def set_held(self, names: Sequence[str], held: bool) -> None:
        verb = "lock" if held else "unlock"
        for name in names:
            self._transact(f"{verb} {name}", ["pkg", verb, "-y", name])


def _repo(options: Options) -> list[str]:
    return ["-r", options.fromrepo] if options.fromrepo else []


def _flags(options: Options) -> list[str]:
    switches = {"-f": options.reinstall or options.force, "-F": options.downloadonly}
    return ["-y", "-U", *_repo(options), *(flag for flag, wanted in switches.items() if wanted)]


PROVIDER = FreeBsdPkg
