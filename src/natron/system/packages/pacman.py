"""pacman."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from natron.system.packages.manager import Installed, Options, PackageManager

_QUIETLY = ("--noconfirm", "--noprogressbar")


class Pacman(PackageManager):
    tool = "pacman"
    sources = ("/etc/pacman.conf", "/etc/pacman.d")
    lock_message = r"unable to lock database"
    release_is_optional = True

    def _read_installed(self) -> Installed:
        done = self._query("pacman", "--query")
        if "error:" in done.stderr:  # An empty database alone also gives status 1.
            done.check("list packages")
        return {name: [version] for name, version in map(str.split, done.stdout.splitlines())}

    def compare(self, first: str, second: str) -> int:
        order = 0 if first == second else int(self._lines("compare versions", "vercmp", first, second)[0])
        return (order > 0) - (order < 0)

    def available(self, names: Sequence[str], options: Options) -> Installed:
        repositories = [options.fromrepo] if options.fromrepo else []
        wanted, offers = set(names), Installed()
        for line in self._lines("look up packages", "pacman", "--sync", "--list", "--", *repositories):
            _, name, version, *_ = line.split()
            if name in wanted:
                offers.setdefault(name, [version])  # The first repository that has a package wins.
        return offers

    def upgrades(self, options: Options) -> dict[str, str]:
        text = self._query("pacman", "--query", "--upgrades").stdout
        return dict(re.findall(r"^(\S+) \S+ -> (\S+)$", text, re.MULTILINE))

    def unneeded(self) -> list[str]:
        return self._query("pacman", "--query", "--deps", "--unrequired", "--quiet").stdout.split()

    def provider_of(self, name: str) -> str | None:
        return next(iter(self._query("pacman", "--query", "--quiet", "--", name).stdout.split()), None)

    def describe_file(self, path: str) -> tuple[str, str]:
        name, version = self._lines("read the package file", "pacman", "--query", "--file", "--", path)[0].split()
        return name, version

    def files(self, name: str) -> list[str]:
        return self._lines(f"list the files of {name}", "pacman", "--query", "--list", "--quiet", "--", name)

    def owner(self, path: str) -> str:
        return self._query("pacman", "--query", "--owns", "--quiet", "--", path).stdout.strip()

    def _refresh(self, options: Options) -> bool:
        return self._query("pacman", "--sync", "--refresh", *_QUIETLY).check("refresh the package lists").ok

    def install(self, targets: Mapping[str, str | None], options: Options) -> None:
        prefix = f"{options.fromrepo}/" if options.fromrepo else ""
        words = [f"{prefix}{name}={version}" if version else prefix + name for name, version in targets.items()]
        self._transact(f"install {', '.join(targets)}", ["pacman", "--sync", *_flags(options), "--", *words], options)

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        self._transact("install the package files", ["pacman", "--upgrade", *_flags(options), "--", *paths], options)

    def remove(self, names: Sequence[str], options: Options, purge: bool) -> None:
        flags = ["--recursive", "--nosave"] if purge else []
        self._transact(f"remove {', '.join(names)}", ["pacman", "--remove", *_QUIETLY, *flags, "--", *names], options)

    def upgrade(self, options: Options) -> None:
        self._transact("upgrade", ["pacman", "--sync", "--sysupgrade", *_flags(options)], options)


def _flags(options: Options) -> list[str]:
    switches = {"--needed": not options.reinstall, "--downloadonly": options.downloadonly}
    return [*_QUIETLY, *(flag for flag, wanted in switches.items() if wanted)]


PROVIDER = Pacman
