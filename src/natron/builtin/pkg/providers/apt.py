"""apt and dpkg."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Mapping, Sequence
from functools import cmp_to_key
from typing import Any, NamedTuple

from natron.builtin.pkg.providers.manager import Installed, Options, PackageManager, parse_verification, selectors
from natron.builtin.pkg.versions import compare_debian
from natron.errors import ArgumentError, CommandError
from natron.host.host import Host
from natron.host.listing import Listing
from natron.sdk.places import HERE, Place

_ROW = r"${db:Status-Abbrev}\t${Package}\t${Architecture}\t${Version}\t${Provides}\n"
# Without this, apt takes an unknown name such as `lib.` for a regular expression and installs all that match.
_LITERAL_NAMES = "-oAPT::Cmd::Pattern-Only=true"
_DETAILS = {
    "name": "Package",
    "version": "Version",
    "architecture": "Architecture",
    "packager": "Maintainer",
    "group": "Section",
    "source": "source:Package",
    "url": "Homepage",
    "status": "db:Status-Abbrev",
    "install_date": "db-fsys:Last-Modified",
    "description": "Description",
}


class _Status(NamedTuple):
    native: str
    installed: Installed
    leftovers: Installed
    unfinished: Installed
    held: set[str]
    provided: dict[str, str]


class Apt(PackageManager):
    tool = "apt"
    places = ("chroot", "root")  # Both are entered: with any option for another root, hooks would still run here.
    database = ("/var/lib/dpkg/status", "/var/lib/dpkg/updates")
    sources = ("/etc/apt/sources.list", "/etc/apt/sources.list.d", "/etc/apt/trusted.gpg.d", "/etc/apt/keyrings")
    downloads = ("/var/cache/apt/archives/*_*_*.deb",)
    lock_message = r"Could not get lock|lock was locked by another|is locked by another process"
    environment = {
        "DEBIAN_FRONTEND": "noninteractive",
        "APT_LISTBUGS_FRONTEND": "none",
        "APT_LISTCHANGES_FRONTEND": "none",
        "UCF_FORCE_CONFFOLD": "1",
    }

    def __init__(self, host: Host, place: Place = HERE) -> None:
        super().__init__(host, place)
        self._status = Listing(self._read_status, self._stamp)

    def _read_status(self) -> _Status:
        rows = [line.split("\t") for line in self._lines("list packages", "dpkg-query", "-W", "-f", _ROW)]
        status = _Status(next((row[2] for row in rows if row[1] == "dpkg"), ""), {}, {}, {}, set(), {})
        for letters, name, architecture, version, provides in rows:
            desired, state = letters[0], letters[1]
            if architecture not in ("all", "", status.native):
                name = f"{name}:{architecture}"
            if desired == "h":
                status.held.add(name)
            if state in "iWt":
                status.installed[name] = [version]
                if provides:
                    status.provided.update((each.split()[0], name) for each in provides.split(","))
            elif state != "n":
                status.leftovers[name] = [version]
                if state != "c":
                    status.unfinished[name] = [version]
        return status

    def _read_installed(self) -> Installed:
        return self._status.get().installed

    def _read_held(self) -> set[str]:
        return self._status.get().held

    def leftovers(self) -> Installed:
        return self._status.get().leftovers

    def unfinished(self) -> Installed:
        return self._status.get().unfinished

    def provider_of(self, name: str) -> str | None:
        return self._status.get().provided.get(name)

    def normalize(self, name: str) -> str:
        bare, colon, architecture = name.partition(":")
        return bare if colon and architecture in ("all", "any", self._status.get().native) else name

    def check_name(self, name: str) -> str:
        # To apt, a trailing dash means "remove", and `=`, `/`, `~` and `?` start selectors.
        if not re.fullmatch(r"\w[\w.+:-]*(?<!-)", name):
            hint = "Give the version apart, as `version:` or `- name: version`" if "=" in name else None
            raise ArgumentError(f"{name!r} is not a valid package name", hint=hint)
        return name

    def available(self, names: Sequence[str], options: Options) -> Installed:
        argv = ["apt-cache", "-q", _LITERAL_NAMES, *_release(options), "policy", "--", *names]
        text = self._query(*argv).check("look up packages").stdout if names else ""
        offers = {}
        for name, block in re.findall(r"^(\S+):\n((?: .*\n)*)", text, re.MULTILINE):
            versions = re.findall(r"^ (?:\*\*\*|   ) (\S+) -?\d+$", block, re.MULTILINE)
            candidate = re.search(r"Candidate: ([^(\s]\S*)", block)
            if candidate:
                others = sorted(set(versions) - {candidate[1]}, key=cmp_to_key(compare_debian))
                offers[name] = [*others, candidate[1]]
        return offers

    def upgrades(self, options: Options) -> dict[str, str]:
        action = "dist-upgrade" if options.dist_upgrade else "upgrade"
        lines = self._lines("list upgrades", "apt-get", "--simulate", *_release(options), action)
        found = (re.match(r"Inst (\S+) (?:\[\S+\] )?\((\S+)", line) for line in lines)
        return {row[1]: row[2] for row in found if row}

    def unneeded(self) -> list[str]:
        return self._would_remove("autoremove")

    def dependents(self, names: Sequence[str]) -> list[str]:
        # One that nobody asked for does not count: a package and its own `-common` often need each other.
        asked_for = set(self._lines("list packages", "apt-mark", "showmanual")) - set(names)
        return [name for name in self._would_remove("remove", "--", *names) if name in asked_for]

    def removals(self, names: Sequence[str], purge: bool) -> list[str]:
        return self._would_remove("purge" if purge else "remove", "--", *names)

    def side_effects(self, targets: Mapping[str, str | None], options: Options, refreshing: bool) -> dict[str, str]:
        if options.downloadonly or not (targets or options.dist_upgrade):
            return {}
        recommends = [] if options.install_recommends else ["--no-install-recommends"]
        words = ["install", "--", *selectors(targets)] if targets else ["dist-upgrade"]
        try:
            return dict.fromkeys(self._would_remove(*recommends, *_release(options), *words), "")
        except CommandError:
            return {}  # The install itself says what is wrong, or an earlier state puts it right.

    def _would_remove(self, *words: str) -> list[str]:
        lines = self._lines("simulate a removal", "apt-get", "--simulate", _LITERAL_NAMES, *words)
        return [self.normalize(line.split()[1]) for line in lines if line.startswith(("Remv ", "Purg "))]

    def describe_file(self, path: str) -> tuple[str, str]:
        argv = ["dpkg-deb", "--show", "--showformat=${Package}:${Architecture} ${Version}", "--"]
        with self._within_reach([path]) as reached:
            name, version = self._lines("read the package file", *argv, *reached)[0].split()
        return self.normalize(name), version

    def _describe_download(self, path: str) -> tuple[str, str]:
        from urllib.parse import unquote

        # apt names the files itself, which saves a process for each of hundreds.
        name, version, architecture = map(unquote, os.path.basename(path).removesuffix(".deb").split("_", 2))
        return self.normalize(f"{name}:{architecture}"), version

    def files(self, name: str) -> list[str]:
        lines = self._lines(f"list the files of {name}", "dpkg-query", "--listfiles", "--", name)
        return [line for line in lines if line.startswith("/")]

    def owner(self, path: str) -> str:
        lines = self._query("dpkg-query", "--search", "--", path).stdout.splitlines()
        owners = (line.partition(": ")[0] for line in lines if not line.startswith(("diversion ", "local diversion")))
        return self.normalize(next(owners, ""))

    def altered_files(self, name: str) -> dict[str, bool]:
        return parse_verification(self._query("dpkg", "--verify", "--", name).stdout.splitlines())

    def details(self, name: str) -> dict[str, Any]:
        form = "\x1f".join(f"${{{field}}}" for field in _DETAILS.values())
        text = self._query("dpkg-query", "-W", "-f", form, "--", name).check(f"describe {name}").stdout
        found = {key: value.strip() for key, value in zip(_DETAILS, text.split("\x1f"), strict=False) if value}
        if "install_date" in found:
            found["install_date"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(int(found["install_date"])))
        return found

    def _refresh(self, options: Options) -> dict[str, bool | None]:
        lists = self.path("/var/lib/apt/lists")
        if os.path.isdir(lists) and 0 <= time.time() - os.stat(lists).st_mtime < options.cache_valid_time:
            return {}
        done = self._query("apt-get", "-q", "update", env=options.env).check("refresh the package lists")
        meanings = {"Get": True, "Hit": None, "Ign": False, "Err": False}
        rows = re.findall(r"^(Get|Hit|Ign|Err):\d+ (.*?)(?: \[[\d.,]+ \w?B\])?$", done.stdout, re.MULTILINE)
        self.fetch_problems = [line for line in done.stderr.splitlines() if line.startswith("W: Failed to fetch")]
        return {source: meanings[verb] for verb, source in rows}

    def install(self, targets: Mapping[str, str | None], options: Options) -> None:
        options = options._replace(allow_downgrades=options.allow_downgrades or any(targets.values()))
        self._apt_get(f"install {', '.join(targets)}", options, "install", "--", *selectors(targets))

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        with self._within_reach(paths, ".deb") as links:
            self._apt_get("install the package files", options._replace(allow_downgrades=True), "install", "--", *links)

    def remove(self, names: Sequence[str], options: Options, purge: bool) -> None:
        self._apt_get(f"remove {', '.join(names)}", options, "purge" if purge else "remove", "--", *names)

    def upgrade(self, options: Options) -> None:
        self._apt_get("upgrade", options, "dist-upgrade" if options.dist_upgrade else "upgrade")

    def set_held(self, names: Sequence[str], held: bool) -> None:
        verb = "hold" if held else "unhold"
        self._transact(f"{verb} {', '.join(names)}", ["apt-mark", _LITERAL_NAMES, verb, "--", *names])

    def _apt_get(self, doing: str, options: Options, *words: str) -> None:
        switches = {
            "--allow-unauthenticated": options.skip_verify,
            "--reinstall": options.reinstall,
            "--download-only": options.downloadonly,
            "--only-upgrade": options.only_upgrade,
            "--no-install-recommends": not options.install_recommends,
            "--allow-downgrades": options.allow_downgrades or options.force,
            "--allow-change-held-packages": options.force,
            "-oDPkg::Options::=--force-confnew": options.force_conf_new,
            "-oDPkg::Options::=--force-confold": not options.force_conf_new,
            "-oDPkg::Options::=--force-confdef": not options.force_conf_new,
        }
        flags = [flag for flag, wanted in switches.items() if wanted]
        argv = ["apt-get", "-qy", _LITERAL_NAMES, "-oDpkg::Use-Pty=0", *flags, *_release(options), *words]
        try:
            self._transact(doing, argv, options)
        except CommandError as error:
            raise CommandError(re.sub(r"\n(Reading|Building) .*\.\.\.", "", error.message), hint=error.hint) from None
        finally:
            self._status.forget()


def _release(options: Options) -> list[str]:
    return [f"--target-release={options.fromrepo}"] if options.fromrepo else []


PROVIDER = Apt
