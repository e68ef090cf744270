"""The hosts file."""

from __future__ import annotations

import functools
import ipaddress
import re
from collections.abc import Iterator, Sequence

from natron.errors import ArgumentError
from natron.host.assignments import one_line
from natron.host.lines import Line, TextFile
from natron.host.listing import plain_name
from natron.sdk import ReadContext

_ENTRY = re.compile(r"(\s*([^\s#]+)\s+)([^\s#](?:[^#]*[^\s#])?)(\s*(?:#.*)?)", re.ASCII)


def _canonical(address: str) -> str:
    try:
        return str(ipaddress.ip_address(address)) if ":" in address else address
    except ValueError:
        return address


@functools.lru_cache(maxsize=1 << 16)
def _parsed(line: str) -> tuple[re.Match[str], str] | None:
    """A line's parts and its address. A tree has a state for each name, and each state reads every line."""
    match = _ENTRY.fullmatch(line)
    return (match, _canonical(match[2])) if match else None


def _has(match: re.Match[str], name: str) -> bool:
    return name.lower() in match[3].lower().split()


def _comment(match: re.Match[str]) -> str:
    return match[4].strip()[1:].strip()


class HostsFile:
    """Addresses and their names. Two spellings of one address are the same address, and names have no case."""

    def __init__(self, data: bytes | None) -> None:
        self._file = TextFile.for_unix(data)
        self._lines = self._file.lines

    def render(self) -> bytes:
        return self._file.render(self._lines)

    def _entries(self, address: str | None = None) -> Iterator[tuple[int, re.Match[str]]]:
        wanted = address and _canonical(address)
        for at, entry in enumerate(map(_parsed, self._lines)):
            if entry and wanted in (None, entry[1]):
                yield at, entry[0]

    def table(self) -> dict[str, tuple[list[str], str]]:
        """Each address, as it is first spelled, with its names and its first comment."""
        spelled: dict[str, str] = {}
        found: dict[str, tuple[list[str], str]] = {}
        for match, canonical in filter(None, map(_parsed, self._lines)):
            names, comment = found.get(address := spelled.setdefault(canonical, match[2]), ([], ""))
            names += match[3].split()
            found[address] = names, comment or _comment(match)
        return found

    def addresses(self, name: str) -> list[str]:
        return list(dict.fromkeys(match[2] for _, match in self._entries() if _has(match, name)))

    def has(self, address: str, name: str) -> bool:
        return any(_has(match, name) for _, match in self._entries(address))

    def others(self, name: str, addresses: Sequence[str]) -> list[str]:
        return [address for address in self.addresses(name) if _canonical(address) not in map(_canonical, addresses)]

    def names(self, address: str) -> list[str]:
        return [name for _, match in self._entries(address) for name in match[3].split()]

    def comment(self, address: str, name: str) -> str:
        """The comment on the line that gives an address this name."""
        return next((_comment(match) for _, match in self._entries(address) if _has(match, name)), "")

    def add(self, address: str, *names: str, comment: str = "") -> None:
        """A name that is to get a `comment` does not join a line that has another."""
        for name in names:
            self._add(address, name, comment)

    def _add(self, address: str, name: str, comment: str) -> None:
        if "#" in plain_name("host", name):
            raise ArgumentError(f"{name!r} is not a valid host name")
        try:
            ipaddress.ip_address(address)
        except ValueError:
            raise ArgumentError(f"Invalid IP Address for {name} ({address})") from None
        if self.has(address, name):
            return
        for at, match in self._entries(address):
            if not comment or _comment(match) in ("", comment):
                self._lines[at] = self._lines[at].changed(f"{match[1]}{match[3]} {name}{match[4]}")
                return
        self._lines.append(Line(f"{address}\t\t{name}", self._file.newline))

    def remove(self, address: str, *names: str) -> None:
        for at, match in reversed(list(self._entries(address))):
            if any(_has(match, name) for name in names):
                kept = " ".join(each for each in match[3].split() if each.lower() not in map(str.lower, names))
                self._lines[at : at + 1] = [self._lines[at].changed(match[1] + kept + match[4])] if kept else []

    def replace(self, address: str, names: Sequence[str]) -> None:
        """Give an address exactly these names, in this order, on its first line."""
        self.add(address, *names)
        entries = list(self._entries(address))
        for at, _ in reversed(entries[1:] if names else entries):
            del self._lines[at]
        if names:
            at, match = entries[0]
            self._lines[at] = self._lines[at].changed(match[1] + " ".join(names) + match[4])

    def set_comment(self, address: str, comment: str, name: str | None = None) -> None:
        tail = f"\t\t# {one_line('A comment', comment.strip())}" if comment.strip() else ""
        for at, match in [each for each in self._entries(address) if name is None or _has(each[1], name)][:1]:
            self._lines[at] = self._lines[at].changed(match[1] + match[3] + tail)


def open_hosts(ctx: ReadContext) -> tuple[str, HostsFile]:
    path = str(ctx.opts.get("hosts.file") or ctx.pillar.get("hosts.file") or "/etc/hosts")
    return path, HostsFile(ctx.files.read_bytes(path))
