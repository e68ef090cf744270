"""ifupdown's interfaces file, in which one interface's stanzas are replaced and every other line stays."""

from __future__ import annotations

import contextlib
import ipaddress
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from natron.builtin.ip.interface import BOND_MODES

_OPENERS = re.compile(r"iface|mapping|auto|allow-\S+|source|source-directory|rename|no-auto-down|no-scripts")
_NUMBERED = {"bond-mode": BOND_MODES, "bond-lacp-rate": ("slow", "fast")}


class Block(NamedTuple):
    """A stanza with the lines of its options, or comments and blank lines, which have no `words`."""

    words: list[str]
    lines: list[str]

    @property
    def is_list(self) -> bool:
        """Whether it names the interfaces that start by themselves."""
        return bool(self.words) and self.words[0] in ("auto", "allow-auto", "allow-hotplug")

    def is_about(self, name: str) -> bool:
        return self.words[:2] == ["iface", name] or (self.is_list and name in self.words[1:])

    def options(self) -> Iterator[tuple[str, str]]:
        for line in self.lines[1:]:
            key, *value = line.replace("\\\n", "").split() or ["#"]
            if not key.startswith("#"):
                yield key.replace("_", "-"), " ".join(value)


def blocks(text: str) -> list[Block]:
    found: list[Block] = []
    loose: list[str] = []
    for line in re.split(r"(?<!\\)\n", text.removesuffix("\n")) if text else ():
        words = line.replace("\\\n", "").split()
        if not words or words[0].startswith("#"):
            loose.append(line)
            continue
        if _OPENERS.fullmatch(words[0]) or not found:
            found += [Block([], loose), Block(words, [line])]
        else:
            found[-1].lines.extend([*loose, line])
        loose = []
    return [block for block in (*found, Block([], loose)) if block.lines]


def joined(parts: Sequence[Block]) -> str:
    return "".join(f"{line}\n" for block in parts for line in block.lines)


def replaced(text: str, name: str, stanzas: str) -> str:
    """The file with `stanzas` in the place of an interface's own, or at its end."""
    parts, new = blocks(text), blocks(stanzas)
    kept: list[Block] = []
    for block in parts:
        others = [word for word in block.words if word != name]
        if not block.is_about(name):
            kept.append(block)
        elif block.is_list:
            kept += [Block(others, [" ".join(others)])] if others[1:] else []
        else:
            kept, new = [*kept, *new], []
    gap = [Block([], [""])] if new and kept and kept[-1].lines[-1].strip() else []
    return joined([*kept, *gap, *new])


def meaning(parts: Sequence[Block], name: str) -> object:
    """Equal for two ways of writing an interface that do the same, so that a file from Salt causes no restart."""
    starts, methods, options = set(), set(), []
    for block in (block for block in parts if block.is_about(name)):
        if block.is_list:
            starts.add(block.words[0].removeprefix("allow-"))
            continue
        methods.add(tuple(block.words[2:]))
        netmask = dict(block.options()).get("netmask")
        for key, value in block.options():
            if key == "address":
                with contextlib.suppress(ValueError):
                    value = str(ipaddress.ip_interface(value if "/" in value else f"{value}/{netmask}"))
            elif key in _NUMBERED:
                value = dict(zip("0123456", _NUMBERED[key], strict=False)).get(value, value)
            if key != "netmask":
                options.append((key, value))
    return starts, methods, sorted(dict.fromkeys(options), key=lambda option: option[0])
