"""dnf, versions 4 and 5."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from natron.builtin.pkg.providers.manager import DEFAULTS, Group, Installed, Options
from natron.builtin.pkg.providers.rpm import RpmManager

_ROW = "--queryformat=%{name}.%{arch} %{epoch}:%{version}-%{release}\n"
# dnf 4 breaks a row after a long name.
_LISTED = re.compile(r"^(\S+\.\w+)\s+(\S+-\S+)\s+\S+ *$", re.MULTILINE)
_IN_TRANSACTION = re.compile(r"^ (\S+)\s+(\w+)\s+\S+-\S+\s", re.MULTILINE)
_LOCKS = ("/var/lib/dnf/system-repo.lock", "/usr/lib/sysimage/libdnf5/system-repo.lock")


class Dnf(RpmManager):
    tool = "dnf"
    root_options = {"dnf": "--installroot", "dnf5": "--installroot", "rpm": "--root"}
    group_statuses = ("installed", "available", "installed environments", "available environments")
    config = "/etc/dnf/dnf.conf"
    sources: Sequence[str] = ("/etc/yum.repos.d", "/etc/distro.repos.d", "/etc/dnf/repos.override.d")
    downloads: Sequence[str] = ("/var/cache/dnf/*/packages/*.rpm", "/var/cache/libdnf5/*/packages/*.rpm")
    lock_message = r"already locked by|Failed to obtain rpm transaction lock|can't create transaction lock"

    @cached_property
    def _program(self) -> str:
        which = self.shell.which
        return "dnf5" if not which("dnf") and which("dnf5") else "dnf"

    @cached_property
    def _is_dnf5(self) -> bool:
        return os.path.basename(os.path.realpath(self.shell.which(self._program) or "dnf")) == "dnf5"

    @property
    def repository_folders(self) -> Sequence[str]:
        """Where repositories are defined, unless `reposdir` says otherwise."""
        if self._is_dnf5:
            return "/etc/yum.repos.d", "/etc/distro.repos.d", "/usr/share/dnf5/repos.d"
        return "/etc/yum.repos.d", "/etc/yum/repos.d", "/etc/distro.repos.d"

    @property
    def override_folders(self) -> Sequence[str]:
        return ("/usr/share/dnf5/repos.override.d", "/etc/dnf/repos.override.d") if self._is_dnf5 else ()

    def _dnf(self, options: Options, *words: str) -> list[str]:
        flags = [f"--setopt={setting}" for setting in ("exit_on_lock=True", *options.setopt)]
        if options.fromrepo:
            flags += ["--disablerepo=*", f"--enablerepo={options.fromrepo}"]
        else:
            flags += [f"--disablerepo={repo}" for repo in options.disablerepo]
            flags += [f"--enablerepo={repo}" for repo in options.enablerepo]
        if excludes := options.disableexcludes:
            flags.append(f"--setopt=disable_excludes={'*' if excludes == 'all' and self._is_dnf5 else excludes}")
        if options.skip_verify:
            flags.append("--nogpgcheck")
        if not options.install_recommends:
            flags.append("--setopt=install_weak_deps=False")
        return [self._program, "--quiet", "--assumeyes", *flags, *words]

    def _would_block(self, argv: Sequence[str]) -> str | None:
        held = filter(_is_locked, map(self.path, _LOCKS) if self._program in argv and self._is_dnf5 else ())
        return next((f"another process holds {path}" for path in held), None)

    def _repoquery(self, options: Options, *words: str) -> Installed:
        return self._by_name(self._lines("look up packages", *self._dnf(options, "repoquery", _ROW, *words)))

    def _list(self, options: Options, *words: str) -> Installed:
        """Unlike `repoquery`, `list` knows the repositories' priorities."""
        done = self._query(*self._dnf(options, "list", *words))
        # Finding nothing is a failure, for dnf5 a silent one.
        if done.stderr.strip() and "No match" not in done.stderr:
            done.check("look up packages")
        return self._by_name(map(" ".join, _LISTED.findall(done.stdout)))

    def available(self, names: Sequence[str], options: Options) -> Installed:
        def choose(doubtful: list[str]) -> dict[str, str]:
            chosen: Installed = {}
            for selector, is_installed in (("--upgrades", True), ("--available", False)):
                if some := [name for name in doubtful if (name in self.installed()) == is_installed]:
                    chosen |= self._list(options, selector, *some)
            return {name: versions[-1] for name, versions in chosen.items()}

        return self._preferred_last(self._repoquery(options, *names), choose) if names else {}

    def upgrades(self, options: Options) -> dict[str, str]:
        return {name: versions[-1] for name, versions in self._list(options, "--upgrades").items()}

    def removals(self, names: Sequence[str], purge: bool) -> list[str]:
        table = self._query(self._program, "--assumeno", "--setopt=exit_on_lock=True", "remove", *names).stdout
        return [self.normalize(".".join(row)) for row in _IN_TRANSACTION.findall(table)]

    def unneeded(self) -> list[str]:
        return list(self._repoquery(DEFAULTS, "--unneeded"))

    def groups(self, options: Options) -> list[Group]:
        from natron.builtin.pkg.providers import comps

        def ask(*words: str) -> str:
            # With --quiet, dnf 4 leaves out a part of its answer.
            argv = [word for word in self._dnf(options, *words) if word != "--quiet"]
            return self._query(*argv).check("look up groups").stdout

        if self._is_dnf5:
            return comps.from_dnf5(ask("group", "info", "--hidden"), ask("environment", "info"))
        listing = ask("group", "list", "--ids", "hidden")  # It refuses --hidden beside --ids.
        return comps.from_dnf4(listing, lambda: ask("group", "info", "*"))

    def _refresh(self, options: Options) -> bool:
        return self._query(*self._dnf(options, "makecache", "--refresh")).check("refresh the package lists").ok

    def install(self, targets: Mapping[str, str | None], options: Options) -> None:
        installed = self.installed()
        by_verb: dict[str, list[str]] = {}
        for name, version in targets.items():
            if name not in installed:
                verb = "upgrade" if options.only_upgrade else "install"
            elif options.reinstall and version in (None, *installed[name]):
                verb = "reinstall"
            else:
                verb = "install" if version else "upgrade"  # Given a version, `install` also moves down.
            bare, architecture = self._split_architecture(name)
            by_verb.setdefault(verb, []).append(f"{bare}-{version}{architecture}" if version else name)
        for verb in sorted(by_verb):
            self._change(verb, by_verb[verb], options)

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        installed = self.installed()
        with self._within_reach(paths, ".rpm") as links:
            by_verb: dict[str, list[str]] = {}
            for path, link in zip(paths, links, strict=True):
                name, version = self.describe_file(path)
                again = options.reinstall and version in installed.get(name, ())
                by_verb.setdefault("reinstall" if again else "install", []).append(link)
            for verb, files in by_verb.items():
                self._change(verb, files, options)

    def remove(self, names: Sequence[str], options: Options, purge: bool) -> None:
        self._change("remove", names, options)

    def upgrade(self, options: Options) -> None:
        self._change("upgrade", [], options)

    def _change(self, verb: str, subjects: Sequence[str], options: Options) -> None:
        flags = ["--downloadonly"] if options.downloadonly else []
        self._transact(" ".join([verb, *subjects]), self._dnf(options, verb, *flags, *subjects), options)

    def _read_held(self) -> set[str]:
        # Without the versionlock plugin the command fails, and nothing is held.
        text = self._query(*self._dnf(DEFAULTS, "versionlock", "list")).stdout
        found = re.findall(r"^(?:Package name: (\S+)|([^!\s]\S*)-\d+:\S+)$", text, re.MULTILINE)
        return {new_style or old_style for new_style, old_style in found}

    def set_held(self, names: Sequence[str], held: bool) -> None:
        doing = "change version locks, which needs dnf's versionlock plugin"
        self._transact(doing, self._dnf(DEFAULTS, "versionlock", "add" if held else "delete", *names))


def _is_locked(path: str) -> bool:
    import fcntl

    try:
        with open(path, "r+b") as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


PROVIDER = Dnf
