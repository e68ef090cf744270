"""Text files as editable lines. Whatever is not edited, in any encoding and with any line ends, is kept as it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable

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

    end: str

    def __new__(cls, text: str, end: str = "\n") -> Line:
        line = super().__new__(cls, text)
        line.end = end
        return line

    def changed(self, text: str) -> Line:
        """Other text with this line's end."""
        return Line(text, self.end)


class TextFile:
    """A file's `lines`, without their ends. Pass an edited list of them, and of plain strings, to `render`."""

    def __init__(self, data: bytes | None, encoding: str | None = None) -> None:
        data = data or b""
        wide = _WIDE_MARKS.get(data[:2]) if encoding is None or encoding.lower() in ("utf-16", "utf16") else None
        self._encoding = wide or encoding or "utf-8"
        text = decode(data, self._encoding)
        self._bom = _BOM if text.startswith(_BOM) else ""
        self.text = text.removeprefix(_BOM)
        self.newline = "\r\n" if self.text.count("\r\n") * 2 > self.text.count("\n") else "\n"

    @property
    def lines(self) -> list[Line]:
        *whole, rest = self.text.split("\n")
        lines = [Line(line[:-1], "\r\n") if line.endswith("\r") else Line(line) for line in whole]
        return [*lines, Line(rest, "")] if rest else lines

    def render(self, lines: Iterable[str]) -> bytes:
        """The file with these lines. A plain string gets the file's usual line end."""
        parts: list[str] = []
        for line in lines:
            if parts and not parts[-1]:
                parts[-1] = self.newline
            parts += [line, line.end if isinstance(line, Line) else self.newline]
        return self.render_text("".join(parts))

    def substituted(self, change: Callable[[str], str]) -> bytes:
        """The file with `change` applied to its text, which sees plain line feeds if every line ends in CRLF."""
        if 0 < self.text.count("\n") == self.text.count("\r\n"):
            return self.render_text(change(self.text.replace("\r\n", "\n")).replace("\n", "\r\n"))
        return self.render_text(change(self.text))

    def render_text(self, text: str) -> bytes:
        """The file with this in place of `text`."""
        return encode(self._bom + text, self._encoding)


def unified_diff(old: Iterable[str], new: Iterable[str], names: tuple[str, str] = ("", "")) -> str:
    import difflib

    return printable("".join(difflib.unified_diff(list(old), list(new), *names)))


def diff_bytes(old: bytes, new: bytes, names: tuple[str, str] = ("", "")) -> str:
    """The diff of two files as Salt shows it."""
    was_binary, is_binary = b"\0" in old[:8192], b"\0" in new[:8192]
    if was_binary and is_binary:
        return "Replace binary file"
    if was_binary or is_binary:
        return "Replace binary file with text file" if was_binary else "Replace text file with binary file"
    return unified_diff(split_keeping_ends(decode(old)), split_keeping_ends(decode(new)), names)


def printable(text: str) -> str:
    """Text that any outputter can carry: bytes that are not UTF-8 become escapes."""
    return encode(text).decode(errors="backslashreplace")
