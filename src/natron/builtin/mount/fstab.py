"""The table of file systems, and the options of its entries."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from natron.errors import ArgumentError
from natron.host.lines import TextFile, decode, encode
from natron.sdk import ReadContext
from natron.sdk.arguments import as_names

FSTAB = "/etc/fstab"
PASSWORD_OPTIONS = ("password=", "pass=")
_BY_DEVICE = ("swap", "ignore")
_BSD_TYPES = frozenset(["rw", "ro", "rq", "sw", "xx"])


def unescape(field: str) -> str:
    if "\\" not in field:
        return field
    return decode(re.sub(rb"\\([0-3][0-7]{2})", lambda match: bytes([int(match[1], 8)]), encode(field)))


def _escape(field: str) -> str:
    return re.sub(r"[ \t\r\n\\]|^#", lambda match: f"\\{ord(match[0]):03o}", field)


class Entry(NamedTuple):
    device: str
    name: str
    fstype: str
    opts: str = "defaults"
    dump: str = "0"
    pass_num: str = "0"

    @classmethod
    def parse(cls, line: str) -> Entry | None:
        fields = re.findall(r"[^ \t]+", re.split(r"(?:^|[ \t])#", line)[0])
        return cls(*map(unescape, fields[:6])) if len(fields) >= 3 else None

    @classmethod
    def given(
        cls, device: str, name: str, fstype: str, opts: str = "defaults", dump: str = "0", pass_num: str = "0"
    ) -> Entry:
        """From arguments, where a space may be written as it is or as in the file: `\\040`."""
        if not sys.platform.startswith("linux") and _BSD_TYPES.isdisjoint(opts.split(",")):
            # FreeBSD skips a line that has none of these, and knows no `defaults`.
            opts = ",".join(
                ["sw" if fstype == "swap" else "rw", *(each for each in opts.split(",") if each != "defaults")]
            )
        return cls(unescape(device), unescape(name), fstype, unescape(opts), dump, pass_num)

    def key(self, fields: Sequence[str]) -> list[object]:
        """These fields, without what makes no difference: a closing slash, quotes, and the order of options."""
        plain = self._replace(name=os.path.normpath(self.name), device=self.device.replace('"', ""))
        return [sorted(self.opts.split(",")) if field == "opts" else getattr(plain, field) for field in fields]


class Fstab:
    """Entries are edited in place, field by field."""

    def __init__(self, data: bytes | None) -> None:
        self._file = TextFile.for_unix(data)
        self._lines = self._file.lines
        self.entries = {at: entry for at, line in enumerate(self._lines) if (entry := Entry.parse(line))}

    def matching(self, wanted: Entry, match_on: Sequence[str] = ("auto",)) -> dict[int, Entry]:
        """`auto` knows an entry by its mount point or, if it has none, by its device."""
        if list(match_on) == ["auto"]:
            match_on = ["device"] if wanted.fstype in _BY_DEVICE or wanted.name[:1] != "/" else ["name"]
        if not set(match_on) <= set(Entry._fields):
            raise ArgumentError(f"'match_on' must be auto, or some of {', '.join(Entry._fields)}")
        return {at: entry for at, entry in self.entries.items() if entry.key(match_on) == wanted.key(match_on)}

    def with_entry(self, wanted: Entry, match_on: Sequence[str] = ("auto",)) -> tuple[str, bytes]:
        """`new`, `change` or `present`, and the file."""
        if not all(wanted):
            raise ArgumentError("An entry of fstab cannot have an empty field")
        lines: list[str] = [*self._lines]
        if not (found := self.matching(wanted, match_on)):
            lines.insert(self._place(wanted), "\t".join(map(_escape, wanted)))
            return "new", self._file.render(lines)
        if wanted.key(Entry._fields) in [entry.key(Entry._fields) for entry in found.values()]:
            return "present", self._file.render(lines)
        line = self._lines[at := max(found, key=lambda at: (found[at].key(["device"]) == wanted.key(["device"]), at))]
        body, comment = re.split(r"(?=[ \t]#)|$", line, maxsplit=1)
        gaps = [*re.findall(r"(\s*)\S+", body), *"\t" * 6]
        lines[at] = line.changed(
            "".join(gap + _escape(field) for gap, field in zip(gaps, wanted, strict=False)) + comment
        )
        return "change", self._file.render(lines)

    def _place(self, wanted: Entry) -> int:
        """The end of the file, or before any mount point that the new one would cover if it were mounted later."""
        folder = os.path.normpath(wanted.name).rstrip("/") + "/"
        at = min((at for at, entry in self.entries.items() if entry.name.startswith(folder)), default=None)
        if at is None or any(
            wanted.device.startswith(f"{entry.name.rstrip('/')}/")
            for later, entry in self.entries.items()
            if later >= at and entry.name != "/"
        ):
            return len(self._lines)
        while at and self._lines[at - 1].lstrip().startswith("#") and at > min(self.entries):
            at -= 1
        return at

    def without(self, name: str, device: str | None) -> bytes | None:
        """The file without a mount point's entries, or None if it has none."""
        fields, unwanted = ["name", "device"] if device else ["name"], Entry.given(device or "", name, "")
        found = self.matching(unwanted, fields)
        return self._file.render(line for at, line in enumerate(self._lines) if at not in found) if found else None


def _as_options(value: Any) -> str:
    return ",".join(as_names(value)) or "defaults"


Options = Annotated[str, _as_options]


def hide_password(ctx: ReadContext, opts: str) -> str | None:
    found = [option.partition("=")[2] for option in opts.split(",") if option.startswith(PASSWORD_OPTIONS)]
    ctx.secrets.add(*found)
    return found[-1] if found else None
