"""FreeBSD's pkg."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cmp_to_key

from natron.builtin.pkg.providers.manager import Installed, Options, PackageManager, selectors
from natron.errors import ArgumentError


class FreeBsdPkg(PackageManager):
    tool = "pkg"
    places = ("jail", "chroot", "root")
    root_options = {"pkg": "-r"}
    database = ("/var/db/pkg/local.sqlite",)
    sources = ("/etc/pkg", "/usr/local/etc/pkg/repos")
    lock_message = r"Cannot get an? \w+ lock on a database"
    environment = {"ASSUME_ALWAYS_YES": "yes", "BATCH": "yes"}

    def aim(self, argv: Sequence[str]) -> list[str]:
        """This system's pkg enters the place by itself, so that needs no pkg of its own."""
        if not self.is_entered:
            return super().aim(argv)
        return [argv[0], "-j" if self.place.kind == "jail" else "-c", self.place.name, *argv[1:]]

    def _read_installed(self) -> Installed:
        lines = self._lines("list packages", "pkg", "query", "-a", "%n %v")
        return {name: [version] for name, version in map(str.split, lines)}

    def _read_held(self) -> set[str]:
        return set(self._query("pkg", "query", "-e", "%k = 1", "%n").stdout.split())

    def normalize(self, name: str) -> str:
        """An origin such as `www/nginx` stands for the package built from it, unless it has flavors to choose from."""
        if "/" not in name:
            return name
        if len(names := self._built_from(name, "query")) > 1:
            raise _ambiguous(name, names)
        names = names or self._built_from(name, "rquery", "-U")
        return names[0] if len(names) == 1 else name

    def check_name(self, name: str) -> str:
        if "/" in name and len(names := self._built_from(name, "rquery", "-U")) > 1:
            raise _ambiguous(name, names)
        return super().check_name(name)

    def _built_from(self, origin: str, *verb: str) -> list[str]:
        return sorted(set(self._query("pkg", *verb, "%n", origin).stdout.split()))

    def compare(self, first: str, second: str) -> int:
        if first == second:
            return 0
        return "<=>".index(self._lines("compare versions", "pkg", "version", "-t", first, second)[0].strip()) - 1

    def available(self, names: Sequence[str], options: Options) -> Installed:
        offers: dict[str, set[str]] = {}
        text = self._query("pkg", "rquery", "-U", *_repo(options), "%n %v", *names).stdout if names else ""
        for name, version in map(str.split, text.splitlines()):
            offers.setdefault(name, set()).add(version)
        ordered = {name: sorted(versions, key=cmp_to_key(self.compare)) for name, versions in offers.items()}
        return self._preferred_last(
            ordered, lambda doubtful: self._simulate("install", "-U", *_repo(options), *doubtful)
        )

    def _simulate(self, verb: str, *words: str) -> dict[str, str]:
        """The version that a transaction would leave of each package that it touches; empty for a removal."""
        text = self._query("pkg", verb, "-n", *words).stdout
        return {
            name: "" if "REMOVED" in heading else new or only
            for heading, rows in re.findall(r"^(\S.*):\n((?:\t.*\n)+)", text, re.MULTILINE)
            for name, only, new in re.findall(r"^\t(\S+): (\S+)(?: -> (\S+))?", rows, re.MULTILINE)
        }

    def removals(self, names: Sequence[str], purge: bool) -> list[str]:
        return list(self._simulate("delete", *names))

    def side_effects(self, targets: Mapping[str, str | None], options: Options, refreshing: bool) -> dict[str, str]:
        planned = self._simulate("install" if targets else "upgrade", "-U", *_repo(options), *selectors(targets, "-"))
        return {name: new for name, new in planned.items() if not new and not options.downloadonly}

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
        with self._within_reach([path]) as [file]:
            name, version = self._lines("read the package file", "pkg", "query", "-F", file, "%n %v")[0].split()
        return name, version

    def files(self, name: str) -> list[str]:
        return self._lines(f"list the files of {name}", "pkg", "query", "%Fp", name)

    def owner(self, path: str) -> str:
        return self._query("pkg", "which", "-q", "--", path).stdout.strip().rpartition("-")[0]

    def _refresh(self, options: Options) -> bool:
        return self._query("pkg", "update", env=self.environment).check("refresh the package lists").ok

    def install(self, targets: Mapping[str, str | None], options: Options) -> None:
        verb = "upgrade" if options.only_upgrade else "install"
        self._transact(
            f"install {', '.join(targets)}", ["pkg", verb, *_flags(options), *selectors(targets, "-")], options
        )

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        with self._within_reach(paths, ".pkg") as links:
            self._transact("install the package files", ["pkg", "install", *_flags(options), *links], options)

    def remove(self, names: Sequence[str], options: Options, purge: bool) -> None:
        self._transact(f"remove {', '.join(names)}", ["pkg", "delete", "-y", *names], options)

    def upgrade(self, options: Options) -> None:
        self._transact("upgrade", ["pkg", "upgrade", *_flags(options)], options)

    def set_held(self, names: Sequence[str], held: bool) -> None:
        verb = "lock" if held else "unlock"
        for name in names:
            self._transact(f"{verb} {name}", ["pkg", verb, "-y", name])


def _ambiguous(origin: str, names: Sequence[str]) -> ArgumentError:
    return ArgumentError(f"{origin} has several flavors", hint=f"Name one of {', '.join(names)}")


def _repo(options: Options) -> list[str]:
    return ["-r", options.fromrepo] if options.fromrepo else []


def _flags(options: Options) -> list[str]:
    switches = {"-f": options.reinstall or options.force, "-F": options.downloadonly}
    return ["-y", "-U", *_repo(options), *(flag for flag, wanted in switches.items() if wanted)]


PROVIDER = FreeBsdPkg
