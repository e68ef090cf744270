"""Text files as editable lines. Whatever is not edited, in any encoding and with any line ends, is kept as it is."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from natron.errors import CommandError

_BOM = "\ufeff"
_WIDE_MARKS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


def decode(data: bytes, encoding: str = "utf-8") -> str:
    try:
        return data.decode(encoding, "surrogateescape")
    except (LookupError, UnicodeError) as error:
        raise CommandError(f"Cannot read the text as {encoding}: {error}") from None


def encode(text: str, encoding: str = "utf-8", errors: str = "surrogateescape") -> bytes:
    try:
        return text.encode(encoding, errors)
    except (LookupError, UnicodeError) as error:
        raise CommandError(f"Cannot write the text as {encoding}: {error}") from None


def split_keeping_ends(text: str) -> list[str]:
    """Split at line feeds only, unlike `str.splitlines`."""
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + ([rest] if rest else [])


class Line(str):
    """A line without its end, which it remembers."""

    __slots__ = ()  # A file may have millions, so the end is kept in the class.
    end = "\n"

    def __new__(cls, text: str, end: str = "\n") -> Line:
        return str.__new__(_LINE_TYPES[end], text)

    def changed(self, text: str) -> Line:
        """Other text with this line's end."""
        return Line(text, self.end)


_LINE_TYPES: dict[str, type[Line]] = {
    end: type("Line", (Line,), {"__slots__": (), "__new__": str.__new__, "end": end})
    for end in ("\n", "\r\n", "\r", "")
}


class TextFile:
    """A file's `lines`, without their ends. Pass an edited list of them, and of plain strings, to `render`.

    A carriage return alone ends a line only in a file that has no line feed.
    """

    def __init__(self, data: bytes | None, encoding: str | None = None) -> None:
        data = data or b""
        wide = _WIDE_MARKS.get(data[:2]) if encoding is None or encoding.lower() in ("utf-16", "utf16") else None
        self._encoding = wide or encoding or "utf-8"
        text = decode(data, self._encoding)
        self._bom = _BOM if text.startswith(_BOM) else ""
        self.text = text.removeprefix(_BOM)
        if feeds := self.text.count("\n"):
            self.newline = "\r\n" if self.text.count("\r\n") * 2 > feeds else "\n"
        else:
            self.newline = "\r" if "\r" in self.text else "\n"

    @classmethod
    def for_unix(cls, data: bytes | None) -> TextFile:
        """A file whose reader ends lines at line feeds only, so that an edit turns lone carriage returns into those."""
        return cls(data.replace(b"\r", b"\n") if data and b"\n" not in data else data)

    @property
    def lines(self) -> list[Line]:
        end = "\r" if self.newline == "\r" else "\n"
        lines: list[Any] = self.text.split(end)
        rest, usual, crlf = lines.pop(), _LINE_TYPES[end], _LINE_TYPES["\r\n"]
        for at, line in enumerate(lines):
            lines[at] = crlf(line[:-1]) if line[-1:] == "\r" else usual(line)
        return [*lines, Line(rest, "")] if rest else lines

    @property
    def plain(self) -> str:
        """The text with a line feed for each line end."""
        return self.text.replace("\r" if self.newline == "\r" else "\r\n", "\n")

    def render(self, lines: Iterable[str]) -> bytes:
        """The file with these lines. A plain string gets the file's usual line end."""
        parts: list[str] = []
        for line in lines:
            if parts and not parts[-1]:
                parts[-1] = self.newline
            parts += (line, line.end) if isinstance(line, Line) else (self._with_own_ends(line), self.newline)
        return self.render_text("".join(parts))

    def ending(self, lines: Iterable[str]) -> bytes:
        """The bytes that add these lines when they are written after the file's own."""
        added = "".join(self._with_own_ends(line) + self.newline for line in lines)
        is_open = added and self.text and not self.text.endswith("\r" if self.newline == "\r" else "\n")
        return encode(self.newline + added if is_open else added, self._encoding)

    def _with_own_ends(self, text: str) -> str:
        return text if self.newline == "\n" else text.replace("\r\n", "\n").replace("\n", self.newline)

    def substituted(self, change: Callable[[str], str]) -> bytes:
        """The file with `change` applied to its text, which sees plain line feeds if every line ends alike."""
        if self.newline == "\r" or 0 < self.text.count("\n") == self.text.count("\r\n"):
            return self.render_text(change(self.plain).replace("\n", self.newline))
        return self.render_text(change(self.text))

    def render_text(self, text: str) -> bytes:
        """The file with this in place of `text`."""
        return encode(self._bom + text, self._encoding)


def unified_diff(old: Iterable[str], new: Iterable[str], names: tuple[str, str] = ("", "")) -> str:
    from natron.host.diffs import diff_lines

    return printable("".join(diff_lines(list(old), list(new), names)))


def diff_texts(old: str, new: str, names: tuple[str, str] = ("", "")) -> str:
    from natron.host.diffs import changed_part, diff_lines

    old, new, skipped = changed_part(old, new)
    return printable("".join(diff_lines(split_keeping_ends(old), split_keeping_ends(new), names, skipped)))


def diff_files(old: TextFile, new: TextFile) -> str:
    before, after = (file.plain if file.newline == "\r" else file.text for file in (old, new))
    return diff_texts(before, after)


def diff_bytes(old: bytes, new: bytes, names: tuple[str, str] = ("", "")) -> str:
    """The diff of two files as Salt shows it."""
    was_binary, is_binary = b"\0" in old[:8192], b"\0" in new[:8192]
    if was_binary and is_binary:
        return "Replace binary file"
    if was_binary or is_binary:
        return "Replace binary file with text file" if was_binary else "Replace text file with binary file"
    return diff_texts(decode(old), decode(new), names)


def printable(text: str) -> str:
    """Text that any outputter can carry. Bytes that are not UTF-8 are shown as Latin-1, or else as escapes."""
    text = re.sub("[\udca0-\udcff]", lambda match: chr(ord(match[0]) - 0xDC00), text)
    return encode(text).decode(errors="backslashreplace")
