"""The hosts file."""

from __future__ import annotations

import functools
import ipaddress
import re
from collections.abc import Iterator, Sequence

from natron.errors import ArgumentError
from natron.system.lines import Line, TextFile
from natron.system.listing import plain_name
from natron.system.settings.assignments import one_line

_ENTRY = re.compile(r"(\s*([^\s#]+)\s+)([^\s#](?:[^#]*[^\s#])?)(\s*(?:#.*)?)")


def _canonical(address: str) -> str:
    try:
        return str(ipaddress.ip_address(address))
    except ValueError:
        return address


@functools.lru_cache(maxsize=1 << 16)
def _parsed(line: str) -> tuple[re.Match[str], str] | None:
    """A line's parts and its address. A tree has a state for each name, and each state reads every line."""
    match = _ENTRY.fullmatch(line)
    return (match, _canonical(match[2])) if match else None


class HostsFile:
    """Addresses and their names. Two spellings of one address are the same address."""

    def __init__(self, data: bytes | None) -> None:
        self._file = TextFile(data)
        self._lines = self._file.lines

    def render(self) -> bytes:
        return self._file.render(self._lines)

    def _entries(self, address: str | None = None) -> Iterator[tuple[int, re.Match[str]]]:
        wanted = address and _canonical(address)
        for at, entry in enumerate(map(_parsed, self._lines)):
            if entry and wanted in (None, entry[1]):
                yield at, entry[0]

    def addresses(self, name: str | None = None) -> list[str]:
        """The addresses that have this name, or all of them."""
        return list(dict.fromkeys(match[2] for _, match in self._entries() if name in (None, *match[3].split())))

    def others(self, name: str, addresses: Sequence[str]) -> list[str]:
        return [address for address in self.addresses(name) if _canonical(address) not in map(_canonical, addresses)]

    def names(self, address: str) -> list[str]:
        return [name for _, match in self._entries(address) for name in match[3].split()]

    def comment(self, address: str) -> str:
        return next((match[4].strip()[1:].strip() for _, match in self._entries(address) if match[4].strip()), "")

    def add(self, address: str, name: str) -> None:
        if "#" in plain_name("host", name):
            raise ArgumentError(f"{name!r} is not a valid host name")
        try:
            ipaddress.ip_address(address)
        except ValueError:
            raise ArgumentError(f"Invalid IP Address for {name} ({address})") from None
        if name in self.names(address):
            return
        for at, match in self._entries(address):
            self._lines[at] = self._lines[at].changed(f"{match[1]}{match[3]} {name}{match[4]}")
            return
        self._lines.append(Line(f"{address}\t\t{name}", self._file.newline))

    def remove(self, address: str, name: str) -> None:
        for at, match in reversed(list(self._entries(address))):
            if name in (names := match[3].split()):
                kept = " ".join(each for each in names if each != name)
                self._lines[at : at + 1] = [self._lines[at].changed(match[1] + kept + match[4])] if kept else []

    def replace(self, address: str, names: Sequence[str]) -> None:
        """Give an address exactly these names, in this order, on its first line."""
        for name in names:
            self.add(address, name)
        entries = list(self._entries(address))
        for at, _ in reversed(entries[1:] if names else entries):
            del self._lines[at]
        if names:
            at, match = entries[0]
            self._lines[at] = self._lines[at].changed(match[1] + " ".join(names) + match[4])

    def set_comment(self, address: str, comment: str) -> None:
        tail = f"\t\t# {one_line('A comment', comment.strip())}" if comment.strip() else ""
        for at, match in list(self._entries(address))[:1]:
            self._lines[at] = self._lines[at].changed(match[1] + match[3] + tail)
