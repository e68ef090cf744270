"""pacman."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from natron.builtin.pkg.providers.manager import Group, Installed, Options, PackageManager, selectors
from natron.errors import CommandError

_QUIETLY = ("--noconfirm", "--noprogressbar")


class Pacman(PackageManager):
    tool = "pacman"
    places = ("chroot", "root")  # Both are entered: with --root, pacman.conf could still name this system's database.
    group_statuses = ("installed", "partially_installed", "available")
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

    def groups(self, options: Options) -> list[Group]:
        members: dict[str, list[str]] = {}
        done = self._query("pacman", "--sync", "--groups", "--groups")
        if "error:" in done.stderr:  # Finding none also gives status 1.
            done.check("look up groups")
        for group, name in map(str.split, done.stdout.splitlines()):
            members.setdefault(group, []).append(name)

        def status(names: list[str]) -> str:
            has = [name in self.installed() for name in names]
            return "installed" if all(has) else "partially_installed" if any(has) else "available"

        return [Group(group, group, {"default": names}, status(names)) for group, names in members.items()]

    def removals(self, names: Sequence[str], purge: bool) -> list[str]:
        argv = ["pacman", "--remove", *["--recursive"] * purge, "--print", "--print-format=%n", "--", *names]
        return done.stdout.split() if (done := self._query(*argv)).ok else list(names)

    def provider_of(self, name: str) -> str | None:
        return next(iter(self._query("pacman", "--query", "--quiet", "--", name).stdout.split()), None)

    def describe_file(self, path: str) -> tuple[str, str]:
        with self._within_reach([path]) as [file]:
            name, version = self._lines("read the package file", "pacman", "--query", "--file", "--", file)[0].split()
        return name, version

    def files(self, name: str) -> list[str]:
        return self._lines(f"list the files of {name}", "pacman", "--query", "--list", "--quiet", "--", name)

    def owner(self, path: str) -> str:
        return self._query("pacman", "--query", "--owns", "--quiet", "--", path).stdout.strip()

    def _refresh(self, options: Options) -> bool:
        return self._query("pacman", "--sync", "--refresh", *_QUIETLY).check("refresh the package lists").ok

    def install(self, targets: Mapping[str, str | None], options: Options) -> None:
        prefix = f"{options.fromrepo}/" if options.fromrepo else ""
        words = [prefix + word for word in selectors(targets)]
        flags = [*_flags(options), *["--sysupgrade"] * self.upgrades_all(options, refreshing=False)]
        self.side_effects(targets, options, refreshing=False)
        self._transact(f"install {', '.join(targets)}", ["pacman", "--sync", *flags, "--", *words], options)

    def refresh_for_install(self, wanted: bool | None) -> bool | None:
        """Newer lists would force a system upgrade, so they are fetched unasked only if one is missing."""
        if wanted is not None:
            return wanted
        return "does not exist" in self._query("pacman", "--sync", "--list", "--quiet").stderr

    def side_effects(self, targets: Mapping[str, str | None], options: Options, refreshing: bool) -> dict[str, str]:
        """Arch's packages are built against each other's newest versions, so upgrading only some can break the rest."""
        if not targets or options.downloadonly or options.sysupgrade is False:
            return {}
        if not (others := {name: new for name, new in self.upgrades(options).items() if name not in targets}):
            return {}
        if self.upgrades_all(options, refreshing):
            return others
        planned = self._query("pacman", "--sync", "--needed", "--print", "--print-format=%n", "--", *targets)
        if moved := sorted(self.installed().keys() & planned.stdout.split()):
            raise CommandError(
                f"Upgrading {', '.join(moved)} without {', '.join(others)} is a partial upgrade, which can break Arch",
                hint="Set sysupgrade: True to upgrade them all, or sysupgrade: False to go ahead",
            )
        return {}

    def upgrades_all(self, options: Options, refreshing: bool) -> bool:
        return (refreshing or self._refreshed_for is not None) if options.sysupgrade is None else options.sysupgrade

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        with self._within_reach(paths) as files:
            argv = ["pacman", "--upgrade", *_flags(options), "--", *files]
            self._transact("install the package files", argv, options)

    def remove(self, names: Sequence[str], options: Options, purge: bool) -> None:
        flags = ["--recursive", "--nosave"] if purge else []
        self._transact(f"remove {', '.join(names)}", ["pacman", "--remove", *_QUIETLY, *flags, "--", *names], options)

    def upgrade(self, options: Options) -> None:
        self._transact("upgrade", ["pacman", "--sync", "--sysupgrade", *_flags(options)], options)


def _flags(options: Options) -> list[str]:
    switches = {"--needed": not options.reinstall, "--downloadonly": options.downloadonly}
    return [*_QUIETLY, *(flag for flag, wanted in switches.items() if wanted)]


PROVIDER = Pacman
