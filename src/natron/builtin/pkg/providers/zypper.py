"""zypper."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

from natron.builtin.pkg.providers.manager import DEFAULTS, Installed, Options, selectors
from natron.builtin.pkg.providers.rpm import RpmManager
from natron.errors import CommandError

_ADVICE = (100, 101, 102, 103, 106)
"""Exit statuses that only announce patches, a reboot, a restart, or a repository that was skipped."""
_NOTHING_FOUND = 104


class Zypper(RpmManager):
    tool = "zypper"
    root_options = {"zypper": "--root", "rpm": "--root"}
    sources = ("/etc/zypp/repos.d",)
    downloads = ("/var/cache/zypp/packages/**/*.rpm",)
    lock_message = r"System management is locked"

    def _zypper(self, options: Options, *words: str) -> list[str]:
        unchecked = ["--no-gpg-checks"] if options.skip_verify else []
        return ["zypper", "--non-interactive", "--quiet", "--no-refresh", *unchecked, *words]

    def _elements(self, tag: str, options: Options, *words: str) -> list[dict[str, str]]:
        done = self._query(*self._zypper(options, "--xmlout", *words))
        document = ElementTree.fromstring(done.stdout or "<none/>")
        if not done.ok and done.retcode not in (*_ADVICE, _NOTHING_FOUND):
            reasons = [message.text or "" for message in document.iter("message")]
            raise CommandError(f"Cannot look up packages: {' '.join(reasons) or done.stderr.strip()}")
        return [element.attrib for element in document.iter(tag)]

    def available(self, names: Sequence[str], options: Options) -> Installed:
        if not names:
            return {}
        bare = [self._split_architecture(name)[0] for name in names]
        search = ["search", "--details", "--match-exact", "--type=package", *_repo(options), "--", *bare]
        rows = self._elements("solvable", options, *search)
        offers = self._by_name(f"{row['name']}.{row['arch']} {row['edition']}" for row in rows)
        return self._preferred_last(offers, lambda doubtful: self._candidates(doubtful, options))

    def _candidates(self, names: Sequence[str], options: Options) -> dict[str, str]:
        """`info` describes the version that priorities and the vendor rule choose."""
        bare = [self._split_architecture(name)[0] for name in names]
        text = self._query(*self._zypper(options, "info", "--type=package", *_repo(options), "--", *bare)).stdout
        found = dict(re.findall(r"^Name +: (\S+)\nVersion +: (?:0:)?(\S+)", text, re.MULTILINE))
        return {name: found[each] for name, each in zip(names, bare, strict=True) if each in found}

    def removals(self, names: Sequence[str], purge: bool) -> list[str]:
        rows = self._elements("solvable", DEFAULTS, "remove", "--dry-run", *names)
        return [self.normalize(f"{row['name']}.{row['arch']}") for row in rows if row.get("type") == "package"]

    def upgrades(self, options: Options) -> dict[str, str]:
        rows = self._elements("update", options, "list-updates", *_repo(options))
        return {row["name"]: row["edition"] for row in rows}

    def _refresh(self, options: Options) -> bool:
        done = self._query(*(word for word in self._zypper(options, "refresh") if word != "--no-refresh"))
        no_repositories = 6
        return done.retcode != no_repositories and done.check("refresh the package lists").ok

    def trust_keys(self, alias: str) -> None:
        """Accept the signing key that a repository offers."""
        argv = ["zypper", "--non-interactive", "--gpg-auto-import-keys", "refresh", "--", alias]
        self._query(*argv).check(f"import the key of {alias}")

    def install(self, targets: Mapping[str, str | None], options: Options) -> None:
        verb = ["update"] if options.only_upgrade else ["install", *(["--oldpackage"] if any(targets.values()) else [])]
        self._change(f"install {', '.join(targets)}", options, verb, selectors(targets))

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        with self._within_reach(paths, ".rpm") as links:
            self._change("install the package files", options, ["install", "--oldpackage"], links)

    def upgrade(self, options: Options) -> None:
        self._change("upgrade", options, ["dist-upgrade" if options.dist_upgrade else "update"], [])

    def _change(self, doing: str, options: Options, verb: Sequence[str], subjects: Sequence[str]) -> None:
        switches = {
            "--auto-agree-with-licenses": True,
            "--force": options.reinstall,
            "--download-only": options.downloadonly,
            "--no-recommends": not options.install_recommends,
        }
        flags = [flag for flag, wanted in switches.items() if wanted]
        # --repo would also hide the other repositories from dependencies.
        source = [f"--from={options.fromrepo}"] if options.fromrepo and verb[0] != "update" else _repo(options)
        self._transact(doing, self._zypper(options, *verb, *flags, *source, *subjects), options, _ADVICE)

    def remove(self, names: Sequence[str], options: Options, purge: bool) -> None:
        self._transact(f"remove {', '.join(names)}", self._zypper(options, "remove", *names), options, _ADVICE)

    def _read_held(self) -> set[str]:
        rows = (line.split("|") for line in self._lines("list locks", "zypper", "--quiet", "locks"))
        return {row[1].strip() for row in rows if len(row) > 1 and row[0].strip().isdecimal()}

    def set_held(self, names: Sequence[str], held: bool) -> None:
        self._transact("change locks", ["zypper", "--non-interactive", "addlock" if held else "removelock", *names])


def _repo(options: Options) -> list[str]:
    return [f"--repo={options.fromrepo}"] if options.fromrepo else []


PROVIDER = Zypper
