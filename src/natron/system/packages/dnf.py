"""dnf, versions 4 and 5."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from natron.system.packages.manager import DEFAULTS, Installed, Options, with_suffix
from natron.system.packages.rpm import RpmManager

_ROW = "--queryformat=%{name}.%{arch} %{epoch}:%{version}-%{release}\n"


class Dnf(RpmManager):
    tool = "dnf"
    sources = ("/etc/yum.repos.d",)
    downloads = ("/var/cache/dnf/*/packages/*.rpm", "/var/cache/libdnf5/*/packages/*.rpm")
    lock_message = r"already locked by|Failed to obtain rpm transaction lock|can't create transaction lock"

    def _dnf(self, options: Options, *words: str) -> list[str]:
        flags = [f"--setopt={setting}" for setting in ("exit_on_lock=True", *options.setopt)]
        if options.fromrepo:
            flags += ["--disablerepo=*", f"--enablerepo={options.fromrepo}"]
        else:
            flags += [f"--disablerepo={repo}" for repo in options.disablerepo]
            flags += [f"--enablerepo={repo}" for repo in options.enablerepo]
        if options.disableexcludes:
            flags.append(f"--setopt=disable_excludes={options.disableexcludes}")
        if options.skip_verify:
            flags.append("--nogpgcheck")
        if not options.install_recommends:
            flags.append("--setopt=install_weak_deps=False")
        return ["dnf", "--quiet", "--assumeyes", *flags, *words]

    def _repoquery(self, options: Options, *words: str) -> Installed:
        return self._by_name(self._lines("look up packages", *self._dnf(options, "repoquery", _ROW, *words)))

    def available(self, names: Sequence[str], options: Options) -> Installed:
        return self._repoquery(options, *names) if names else {}

    def upgrades(self, options: Options) -> dict[str, str]:
        return {name: versions[-1] for name, versions in self._repoquery(options, "--upgrades").items()}

    def unneeded(self) -> list[str]:
        return list(self._repoquery(DEFAULTS, "--unneeded"))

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
        with with_suffix(paths, ".rpm") as links:
            by_verb: dict[str, list[str]] = {}
            for link in links:
                name, version = self.describe_file(link)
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


PROVIDER = Dnf
