"""Alpine's apk."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cmp_to_key

from natron.errors import CommandError
from natron.system.packages.manager import Installed, Options, PackageManager, with_suffix


class Apk(PackageManager):
    tool = "apk"
    database = ("/lib/apk/db/installed",)
    sources = ("/etc/apk/repositories", "/etc/apk/repositories.d")
    lock_message = r"Unable to lock database: (Resource )?temporar"
    release_is_optional = True

    def _read_installed(self) -> Installed:
        lines = self._lines("list packages", "apk", "info", "--verbose")
        return {name: [version] for name, version in _packages(lines)}

    def compare(self, first: str, second: str) -> int:
        if first == second:
            return 0
        return "<=>".index(self._lines("compare versions", "apk", "version", "--test", first, second)[0].strip()) - 1

    def available(self, names: Sequence[str], options: Options) -> Installed:
        argv = ["apk", "search", "--exact", "--all", *_flags(options), *names]
        lines = self._lines("look up packages", *argv) if names else []
        offers: dict[str, set[str]] = {}
        for name, version in _packages(lines):
            offers.setdefault(name, set()).add(version)
        return {name: sorted(offers[name], key=cmp_to_key(self.compare)) for name in names if name in offers}

    def upgrades(self, options: Options) -> dict[str, str]:
        text = self._query("apk", "upgrade", "--simulate", *_flags(options)).check("list upgrades").stdout
        return dict(re.findall(r"Upgrading (\S+) \(\S+ -> ([^\s)]+)\)", text))

    def describe_file(self, path: str) -> tuple[str, str]:
        import tarfile

        try:
            with tarfile.open(path, ignore_zeros=True) as archive:
                member = archive.extractfile(".PKGINFO")
                fields = dict(re.findall(r"^(\w+) = (.*)$", member.read().decode() if member else "", re.MULTILINE))
            return fields["pkgname"], fields["pkgver"]
        except (tarfile.TarError, KeyError) as error:
            raise CommandError(f"Cannot read the package file {path}: {error}") from None

    def files(self, name: str) -> list[str]:
        lines = self._lines(f"list the files of {name}", "apk", "info", "--quiet", "--contents", name)
        return [f"/{line}" for line in lines if line]

    def owner(self, path: str) -> str:
        text = self._query("apk", "info", "--who-owns", "--", path).stdout
        return next((name for name, _ in _packages(re.findall(r" is owned by (\S+)", text))), "")

    def provider_of(self, name: str) -> str | None:
        return next(iter(self._query("apk", "info", "-e", name).stdout.split()), None)

    def _refresh(self, options: Options) -> bool:
        return self._query("apk", "update").check("refresh the package lists").ok

    def install(self, targets: Mapping[str, str | None], options: Options) -> None:
        if options.downloadonly:
            raise self._cannot("download packages without installing them")
        doing, installed = f"install {', '.join(targets)}", self.installed()
        words = [f"{name}={version}" if version else name for name, version in targets.items()]
        present = [name for name in targets if name in installed]
        self._transact(doing, ["apk", "add", *(["--upgrade"] if present else []), *_flags(options), *words], options)
        if options.reinstall and present:
            self._transact(doing, ["apk", "fix", "--reinstall", *present], options)

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        with with_suffix(paths, ".apk") as links:
            self._transact("install the package files", ["apk", "add", *_flags(options), *links], options)

    def remove(self, names: Sequence[str], options: Options, purge: bool) -> None:
        self._transact(f"remove {', '.join(names)}", ["apk", "del", *(["--purge"] if purge else []), *names], options)

    def upgrade(self, options: Options) -> None:
        self._transact("upgrade", ["apk", "upgrade", *_flags(options)], options)


def _packages(lines: Iterable[str]) -> list[tuple[str, str]]:
    """Split lines such as `py3-yaml-6.0.1-r3`."""
    found = (re.match(r"(\S+)-(\d[^-\s]*-r\d+)(?!\S)", line) for line in lines)
    return [(row[1], row[2]) for row in found if row]


def _flags(options: Options) -> list[str]:
    repository = [f"--repository={options.fromrepo}"] if options.fromrepo else []
    return repository + (["--allow-untrusted"] if options.skip_verify else [])


PROVIDER = Apk
