"""Edits of whole runs of lines: marked blocks, and text at either end of a file."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Sequence

from natron.errors import ArgumentError, CommandError
from natron.host.lines import Line, TextFile
from natron.host.textedits.patterns import compile_pattern

START, END = "#-- start managed zone --", "#-- end managed zone --"
_BLANK = r"[^\S\n]"


def split_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


class _Markers:
    """A marker may be part of a line, but not of a longer word, nor of one of the `other` markers of the file."""

    def __init__(self, start: str, end: str, other: Collection[str]) -> None:
        self.start, self.end = start.strip("\r\n"), end.strip("\r\n")
        if not all(marker.strip() and "\n" not in marker for marker in (self.start, self.end)):
            raise ArgumentError("marker_start and marker_end must each be one line, and not empty")
        self._all = {marker.strip() for marker in (start, end, *other)}

    def _holding(self, marker: str, lines: Sequence[str]) -> list[int]:
        marker = marker.strip()
        longer = [each for each in self._all if marker in each and marker != each]
        pattern = re.compile(re.escape(marker) + (r"(?![-./:]?\w)" if re.search(r"\w$", marker) else ""))
        return [
            at
            for at, line in enumerate(lines)
            if marker in line and pattern.search(line) and not any(each in line for each in longer)
        ]

    def blocks(self, lines: Sequence[str]) -> list[tuple[int, int]]:
        """The numbers of each block's two marker lines. Of two starts with no end between them, the later counts."""
        starts, ends = self._holding(self.start, lines), self._holding(self.end, lines)
        opening, closing = {at for at in starts if lines[at].strip() == self.start.strip()} or set(starts), set(ends)
        found, opened = [], None
        for at in sorted(opening | closing):
            if opened is not None and at in closing:
                self._refuse_other_blocks(lines, opened, at)
                found.append((opened, at))
                opened = None
            elif at in opening:
                opened = at
        if opened is not None:
            raise CommandError(f"Unterminated marked block: no '{self.end}' follows line {opened + 1}")
        return found

    def _refuse_other_blocks(self, lines: Sequence[str], first: int, last: int) -> None:
        """If a block has lost its last line, the next block's must not be taken for it."""
        for at in range(first + 1, last):
            text = lines[at].strip()
            if (text in self._all or text.startswith(self.start.strip())) and re.search(r"\w", text):
                raise CommandError(
                    f"Unterminated marked block: line {at + 1} starts another, inside that of line {first + 1}"
                )

    def closing(self, first: str, last: str, lead: str) -> str:
        """A block's last line. Text before its marker is content, unless it is indentation or the start line's too."""
        before, marker, after = last.rpartition(self.end.strip())
        if not lead and before.strip() in ("", first.partition(self.start.strip())[0].strip()):
            return last
        return lead + self.end[: self.end.index(marker)] + marker + after


def replace_block(
    file: TextFile,
    start: str,
    end: str,
    content: str,
    *,
    append_newline: bool | None = None,
    append: bool = False,
    prepend: bool = False,
    before_match: str | None = None,
    after_match: str | None = None,
    other_markers: Collection[str] = (),
) -> bytes:
    if sum(map(bool, (append, prepend, before_match, after_match))) > 1:
        raise ArgumentError(
            "Choose only one of append_if_not_found, prepend_if_not_found, insert_before_match and insert_after_match"
        )
    markers = _Markers(start, end, other_markers)
    if append_newline or (append_newline is None and not content.endswith("\n")):
        content += "\n"
    *body, lead = content.replace("\r\n", "\n").split("\n")

    old = file.lines
    lines: list[str] = []
    written, done = [], 0
    for first, last in markers.blocks(old):
        inside = old[first + 1 : last]
        lines += old[done : first + 1]
        written.append((len(lines) - 1, len(lines) + len(body)))
        lines += inside if inside == body else body
        lines.append(Line(markers.closing(old[first], old[last], lead), old[last].end))
        done = last + 1
    lines += old[done:]
    if not written:
        at = 0 if prepend else len(lines) if append else _place(lines, before_match, after_match)
        lines[at:at] = [markers.start, *body, lead + markers.end]
        written.append((at, at + len(body) + 1))
    try:
        if markers.blocks(lines) == written:
            return file.render(lines)
    except CommandError:
        pass
    raise ArgumentError("The content may not hold marker_start or marker_end, or the block could not be found again")


def _place(lines: Sequence[str], before_match: str | None, after_match: str | None) -> int:
    if not (regex := before_match or after_match):
        raise CommandError("Cannot edit marked block. Markers were not found in file.", hint="Set append_if_not_found")
    pattern = compile_pattern(regex)
    for number, line in enumerate(lines):
        if pattern.search(line):
            return number if before_match else number + 1
    raise CommandError(f"Cannot edit marked block. Neither the markers nor '{regex}' were found in file.")


def absent_lines(file: TextFile, chunks: Sequence[str], ignore_whitespace: bool = True) -> list[str]:
    """The lines of those chunks that the file does not hold yet as whole lines."""
    text = f"\n{file.plain}\n"

    def present(chunk: str) -> bool:
        lines = split_lines(chunk)
        if "\n".join(["", *lines, ""]) in text:
            return True
        if not ignore_whitespace or not all(word in text for word in chunk.split()):
            return False
        body = rf"{_BLANK}*\n\s*".join(_loosely(line.split()) for line in lines if line.strip())
        return re.search(rf"\n{_BLANK}*{body}{_BLANK}*\n", text) is not None

    return [line for chunk in chunks if chunk and not present(chunk) for line in split_lines(chunk)]


def _loosely(words: Sequence[str]) -> str:
    """A pattern for these words with any spacing. Only beside punctuation may there be none: `a = 1` is `a=1`."""
    pattern = re.escape(words[0])
    for left, right in itertools.pairwise(words):
        pattern += _BLANK + ("+" if (left[-1] + right[0]).isalnum() else "*") + re.escape(right)
    return pattern
