"""Edits of whole runs of lines: marked blocks, and text at either end of a file."""

from __future__ import annotations

import re
from collections.abc import Sequence

from natron.errors import ArgumentError, CommandError
from natron.system.lines import TextFile
from natron.system.textedits.patterns import compile_pattern

START, END = "#-- start managed zone --", "#-- end managed zone --"


def split_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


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
) -> bytes:
    if sum(map(bool, (append, prepend, before_match, after_match))) > 1:
        raise ArgumentError(
            "Choose only one of append_if_not_found, prepend_if_not_found, insert_before_match and insert_after_match"
        )
    if not start or not end or end in content:
        raise ArgumentError("The markers may not be empty, and the content may not hold marker_end")
    if append_newline or (append_newline is None and not content.endswith("\n")):
        content += "\n"
    *body, lead = content.replace("\r\n", "\n").split("\n")

    lines: list[str] = []
    inside: list[str] | None = None
    found = False
    for line in file.lines:
        if inside is None:
            lines.append(line)
            inside = [] if start in line else None
        elif end in line:
            lines += [*(inside if inside == body else body), line.changed(lead + line[line.index(end) :])]
            inside, found = None, True
        else:
            inside.append(line)
    if inside is not None:
        raise CommandError(f"Unterminated marked block: no '{end}' follows line {len(lines)}")
    if not found:
        at = 0 if prepend else len(lines) if append else _place(lines, before_match, after_match)
        lines[at:at] = [start, *body, lead + end]
    return file.render(lines)


def _place(lines: Sequence[str], before_match: str | None, after_match: str | None) -> int:
    if not (regex := before_match or after_match):
        raise CommandError("Cannot edit marked block. Markers were not found in file.", hint="Set append_if_not_found")
    pattern = compile_pattern(regex)
    for number, line in enumerate(lines):
        if pattern.search(line):
            return number if before_match else number + 1
    raise CommandError(f"Cannot edit marked block. Neither the markers nor '{regex}' were found in file.")


def absent_lines(file: TextFile, chunks: Sequence[str], ignore_whitespace: bool = True) -> list[str]:
    """The lines of those chunks that the file does not hold yet."""
    text = file.plain

    def present(chunk: str) -> bool:
        if not ignore_whitespace:
            return "\n".join(split_lines(chunk)) in text
        words = r"\s*".join(map(re.escape, chunk.split()))
        return re.search(rf"^[ \t]*{words}[ \t]*$", text, re.MULTILINE) is not None

    return [line for chunk in chunks if chunk and not present(chunk) for line in split_lines(chunk)]
