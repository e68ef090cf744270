"""Alpine's apk."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cmp_to_key

from natron.builtin.pkg.providers.manager import Installed, Options, PackageManager
from natron.errors import CommandError


class Apk(PackageManager):
    tool = "apk"
    places = ("chroot", "root")
    root_options = {"apk": "--root"}
    database = ("/lib/apk/db/installed",)
    sources = ("/etc/apk/repositories", "/etc/apk/repositories.d")
    world = "/etc/apk/world"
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
        argv = ["apk", "policy", *_flags(options), *names]
        text = self._query(*argv).check("look up packages").stdout if names else ""
        world, offers = self._world(), Installed()
        for name, block in re.findall(r"^(\S+) policy:\n((?: .*\n)*)", text, re.MULTILINE):
            # A repository with a tag counts only for a package that was added with that tag.
            usable = ("", _tag(world.get(name, "")))
            versions = [
                version
                for version, places in re.findall(r"^  (\S+):\n((?:    .*\n)*)", block, re.MULTILINE)
                if any(_tag(place) in usable for place in places.splitlines())
            ]
            if versions:
                offers[name] = sorted(versions, key=cmp_to_key(self.compare))
        return offers

    def _world(self) -> dict[str, str]:
        """What was asked for, by name, as in `nginx@edge>1.2`."""
        try:
            with open(self.path(self.world), encoding="utf-8", errors="replace") as file:
                return {re.split(r"[@<>=~]", word)[0]: word for word in file.read().split()}
        except FileNotFoundError:
            return {}

    def upgrades(self, options: Options) -> dict[str, str]:
        text = self._query("apk", "upgrade", "--simulate", *_flags(options)).check("list upgrades").stdout
        return dict(re.findall(r"Upgrading ([^\s@]+)\S* \(\S+ -> ([^\s)]+)\)", text))

    def removals(self, names: Sequence[str], purge: bool) -> list[str]:
        return re.findall(r"Purging ([^\s@]+)", self._query("apk", "del", "--simulate", *names).stdout)

    def describe_file(self, path: str) -> tuple[str, str]:
        import tarfile

        try:
            with open(path, "rb") as file:
                is_version_3 = file.read(3) == b"ADB"
            if is_version_3:
                with self._within_reach([path]) as reached:
                    text = "\n".join(
                        self._lines("read the package file", "apk", "adbdump", "--allow-untrusted", *reached)
                    )
                fields = dict(reversed(re.findall(r"^  (name|version): (\S+)$", text, re.MULTILINE)))
                return fields["name"], fields["version"]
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
        world = self._world()
        plain = {name: name + _tag(world.get(name, "")) for name in targets}
        words = [f"{plain[name]}={version}" if version else plain[name] for name, version in targets.items()]
        present = [name for name in targets if name in installed]
        self._transact(doing, ["apk", "add", *(["--upgrade"] if present else []), *_flags(options), *words], options)
        if pinned := [plain[name] for name, version in targets.items() if version]:
            # A version would stay in the world as a constraint, and keep the package out of every upgrade.
            self._transact(doing, ["apk", "add", *_flags(options), *pinned], options)
        if options.reinstall and present:
            self._transact(doing, ["apk", "fix", "--reinstall", *present], options)

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        with self._within_reach(paths, ".apk") as links:
            self._transact("install the package files", ["apk", "add", *_flags(options), *links], options)

    def remove(self, names: Sequence[str], options: Options, purge: bool) -> None:
        self._transact(f"remove {', '.join(names)}", ["apk", "del", *(["--purge"] if purge else []), *names], options)

    def upgrade(self, options: Options) -> None:
        self._transact("upgrade", ["apk", "upgrade", *_flags(options)], options)


def _packages(lines: Iterable[str]) -> list[tuple[str, str]]:
    """Split lines such as `py3-yaml-6.0.1-r3`."""
    found = (re.match(r"(\S+)-(\d[^-\s]*-r\d+)(?!\S)", line) for line in lines)
    return [(row[1], row[2]) for row in found if row]


def _tag(text: str) -> str:
    """The `@edge` of a world's `nginx@edge>1.2`, or of a repository's `@edge URL`."""
    return found[1] if (found := re.match(r"\s*[\w.+-]*(@[\w.-]+)", text)) else ""


def _flags(options: Options) -> list[str]:
    repository = [f"--repository={options.fromrepo}"] if options.fromrepo else []
    return repository + (["--allow-untrusted"] if options.skip_verify else [])


PROVIDER = Apk
