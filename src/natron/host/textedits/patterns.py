"""Edits driven by a regular expression: replacing, commenting and uncommenting."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from natron.errors import ArgumentError
from natron.host.lines import Line, TextFile

_GROUP_REFERENCE = r"(?<!\\)(?:\\\\)*\\(?:g<|[1-9](?![0-7]{2}))"


def compile_pattern(pattern: str, flags: Any = 0) -> re.Pattern[str]:
    """`flags` is a number, a name such as IGNORECASE, or a list of either."""
    combined = 0
    for flag in flags if isinstance(flags, list | tuple) else [flags or 0]:
        value = flag if isinstance(flag, int) else re.RegexFlag.__members__.get(str(flag).upper().removeprefix("RE."))
        if value is None:
            raise ArgumentError(f"Unknown regular expression flag '{flag}'", hint="Use names such as IGNORECASE")
        combined |= value
    try:
        return re.compile(pattern, combined)
    except (re.error, ValueError, OverflowError) as error:
        raise ArgumentError(f"Invalid regular expression '{pattern}': {error}") from None


def replace(
    file: TextFile,
    pattern: str,
    repl: str,
    *,
    count: int = 0,
    flags: Any = re.MULTILINE,
    append: bool = False,
    prepend: bool = False,
    not_found_content: str | None = None,
    backslash_literal: bool = False,
) -> bytes:
    if append and prepend:
        raise ArgumentError("Only one of append_if_not_found and prepend_if_not_found is permitted")
    compiled = compile_pattern(pattern, flags)
    template = repl.replace("\\", "\\\\") if backslash_literal else repl

    is_several_lines = "\n" in template or "\\n" in template

    def change(text: str) -> str:
        if compiled.search(text):
            return substitute(compiled, _once(template) if is_several_lines else template, text, count)
        if not (append or prepend):
            return text
        addition = _expanded(template) if not_found_content is None else not_found_content
        if "\n" + addition.removesuffix("\n") + "\n" in f"\n{text}\n".replace("\r\n", "\n"):
            return text
        if prepend:
            return f"{addition}\n{text}"
        return f"{text}{addition}\n" if text.endswith("\n") or not text else f"{text}\n{addition}\n"

    about_line_ends = any("\r" in part or "\\r" in part for part in (pattern, template))
    return file.render_text(change(file.text)) if about_line_ends else file.substituted(change)


def _once(template: str) -> Callable[[re.Match[str]], str]:
    """A replacement that spares a match inside the lines that it would write, or the file would grow at every run."""

    def expand(match: re.Match[str]) -> str:
        new = match.expand(template)
        if match[0].strip() and "\n" in new:
            for offset in range(min(len(new) - len(match[0]), match.start()) + 1):
                start, end = match.start() - offset, match.start() - offset + len(new)
                if match.string.startswith(new, start) and match.string[end : end + 1] in ("", "\n"):
                    return match[0]
        return new

    return expand


def substitute(pattern: re.Pattern[str], template: str | Callable[[re.Match[str]], str], text: str, count: int) -> str:
    try:
        return pattern.sub(template, text, count)
    except (re.error, IndexError) as error:
        hint = "Double each backslash that is plain text, or for file.replace set backslash_literal: True"
        raise ArgumentError(f"Invalid replacement text: {error}", hint=hint) from None


def _expanded(template: str) -> str:
    """A replacement as a match would have written it, so that adding it settles in one run."""
    if re.search(_GROUP_REFERENCE, template):
        raise ArgumentError(
            "Nothing matches, so the groups in 'repl' have no text to add", hint="Set not_found_content"
        )
    try:
        return re.sub("", template, "")
    except (re.error, IndexError):
        return template


class Commenter:
    """The lines that start with a pattern, and those that do behind a comment mark."""

    def __init__(self, regex: str, mark: str) -> None:
        if not mark.strip():
            raise ArgumentError("The comment character may not be empty")
        self._pattern = compile_pattern(regex)
        self._anchored = regex.startswith("^")
        self._mark = mark

    def _starts(self, text: str) -> bool:
        return bool(self._pattern.match(text) or self._pattern.match(text.lstrip(" \t")))

    def is_live(self, line: str) -> bool:
        return not line.lstrip().startswith(self._mark.strip()) and self._starts(line)

    def is_commented(self, line: str) -> bool:
        indent, mark, rest = line.partition(self._mark)
        return bool(mark) and not indent.strip() and self._starts(rest)

    def comment(self, file: TextFile) -> bytes:
        def wanted(line: str) -> bool:
            return self.is_live(line) and (not self._anchored or bool(self._pattern.match(line)))

        return file.render(line.changed(self._mark + line) if wanted(line) else line for line in file.lines)

    def uncomment(self, file: TextFile) -> bytes:
        def bared(line: Line) -> Line:
            while self.is_commented(line):  # A pattern such as `.*a` also matches behind several marks.
                line = line.changed(line.replace(self._mark, "", 1))
            return line

        return file.render(map(bared, file.lines))
