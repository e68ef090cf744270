"""What dnf and zypper leave to rpm."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from functools import cmp_to_key
from typing import Any

from natron.builtin.pkg.providers.manager import Installed, PackageManager, parse_verification
from natron.builtin.pkg.versions import compare_rpm

_ROW = r"%{NAME}.%{ARCH} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}\n"
_DETAILS = ("name", "version", "release", "arch", "vendor", "license", "url", "summary", "description")


class RpmManager(PackageManager):
    release_is_optional = True
    places: Sequence[str] = ("chroot", "root")

    def _read_installed(self) -> Installed:
        return self._by_name(self._lines("list packages", "rpm", "--query", "--all", "--queryformat", _ROW))

    def _by_name(self, rows: Iterable[str]) -> Installed:
        """Group lines of `name.arch version`."""
        found: dict[str, set[str]] = {}
        for name, _, version in (row.partition(" ") for row in rows):
            if version and not name.startswith("gpg-pubkey."):
                found.setdefault(self.normalize(name), set()).add(version.removeprefix("0:"))
        return {name: sorted(versions, key=cmp_to_key(compare_rpm)) for name, versions in found.items()}

    def normalize(self, name: str) -> str:
        bare, dot, architecture = name.rpartition(".")
        native = ("noarch", os.uname().machine, self.host.grains.get("osarch"))
        return bare if dot and architecture in native else name

    def _split_architecture(self, name: str) -> tuple[str, str]:
        bare, dot, architecture = name.rpartition(".")
        foreign = dot and architecture in ("i386", "i586", "i686", "x86_64", "aarch64", "armv7hl", "ppc64le", "s390x")
        return (bare, f".{architecture}") if foreign else (name, "")

    def compare(self, first: str, second: str) -> int:
        return compare_rpm(first, second)

    def describe_file(self, path: str) -> tuple[str, str]:
        argv = ["rpm", "--query", "--package", "--nosignature", "--nomanifest", "--queryformat", _ROW, "--"]
        with self._within_reach([path]) as reached:
            [(name, [version])] = self._by_name(self._lines("read the package file", *argv, *reached)).items()
        return name, version

    def files(self, name: str) -> list[str]:
        lines = self._lines(f"list the files of {name}", "rpm", "--query", "--list", "--", name)
        return [line for line in lines if line.startswith("/")]

    def owner(self, path: str) -> str:
        return self._first_name("--file", path) or ""

    def provider_of(self, name: str) -> str | None:
        return self._first_name("--whatprovides", name)

    def _first_name(self, selector: str, subject: str) -> str | None:
        done = self._query("rpm", "--query", selector, "--queryformat", _ROW, "--", subject)
        return next(iter(self._by_name(done.stdout.splitlines())), None) if done.ok else None

    def dependents(self, names: Sequence[str]) -> list[str]:
        complaints = self._query("rpm", "--erase", "--test", "--", *names).stderr
        return sorted(set(re.findall(r"is needed by \(installed\) (\S+)-[^-]+-[^-]+$", complaints, re.MULTILINE)))

    def altered_files(self, name: str) -> dict[str, bool]:
        return parse_verification(self._query("rpm", "--verify", "--nodeps", "--", name).stdout.splitlines())

    def details(self, name: str) -> dict[str, Any]:
        form = "".join(f"%{{{tag}}}\x1f" for tag in _DETAILS)
        text = self._query("rpm", "--query", "--queryformat", form, "--", name).check(f"describe {name}").stdout
        return {key: value for key, value in zip(_DETAILS, text.split("\x1f"), strict=False) if value != "(none)"}
