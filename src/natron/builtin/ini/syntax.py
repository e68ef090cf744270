"""Which lines of an INI file make up each section and option.

Readers disagree about a line that is indented deeper than the option above it. To Python's configparser it goes on with
that value. To git, Samba, systemd, MySQL and PHP, indentation means nothing. The file's name or its style tells which.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from natron.host.textedits.continuations import backslash_end

_HEADER = re.compile(r"\s*\[(.+?)\]\s*(?:[#;].*|[^\]=]*)")
_PLAIN_HEADER = re.compile(r'\s*\[(?:[\w .:"/-]+|\[.+\])\]\s*')
_BARE = re.compile(r"(\w[\w.-]*)(?:\s+[#;].*)?")
_WITH_COLON = re.compile(r"(\w[\w.-]*(?: [\w.-]+)*)(?::\s(.*)|\s*:([^=]*))")
_JOINS_BY_BACKSLASH = re.compile(
    r"(?:smb\.conf|gitconfig|\.gitmodules|git/config|\.(?:service|socket|timer|mount|network|netdev)(?:\.d/[^/]+)?)$"
)
_JOINS_NOTHING = re.compile(r"(?:\.cnf|/php[^/]*\.ini|/php[^/]*/.*\.(?:ini|conf))$")


@dataclass(slots=True)
class Option:
    key: str
    value: str
    joint: str | None
    """None for an option with no value."""
    lines: list[str]
    after: list[str] = field(default_factory=list)
    """The comments and other lines between this option and the next."""


class Section:
    """A header and the lines up to the next one. The lines before any header have no name."""

    def __init__(self, name: str | None, head: list[str]) -> None:
        self.name = name
        self.head = head
        self.options: list[Option] = []
        self.last: dict[str, Option] = {}
        self.edited = self.removed = False

    @property
    def tail(self) -> list[str]:
        return self.options[-1].after if self.options else self.head

    def lines(self) -> list[str]:
        return [*self.head, *(line for option in self.options for line in (*option.lines, *option.after))]

    def append(self, option: Option) -> None:
        self.options.append(option)
        self.last[option.key] = option

    def insert(self, option: Option) -> None:
        """Put an option right after the last one or, with none, after the last line that is not blank."""
        tail = self.tail
        at = 0 if self.options else max((at + 1 for at, line in enumerate(tail) if line.strip()), default=0)
        option.after = tail[at:]
        del tail[at:]
        self.append(option)

    def remove(self, keys: Collection[str]) -> None:
        options, self.options, self.last = self.options, [], {}
        for option in options:
            if option.key in keys:
                self.tail.extend(option.after)
            else:
                self.append(option)

    def closing_comment(self) -> list[str]:
        at = len(tail := self.tail)
        while at and _is_comment(tail[at - 1]):
            at -= 1
        return tail[at:]


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", ";"))


class Syntax:
    def __init__(self, separator: str, path: str) -> None:
        self._separator = separator.strip()
        self._backslashes = bool(_JOINS_BY_BACKSLASH.search(path))
        self._is_flat = self._backslashes or bool(_JOINS_NOTHING.search(path))
        self._indents_options = False
        joint = rf"\s*{re.escape(self._separator)}(?!=)" if self._separator else r"\s+\S"
        self._looks_set = re.compile(rf"\s*\w[\w .:*/\[\]-]*?{joint}").match

    def split(self, line: str) -> tuple[str, str | None, str]:
        """The key, separator and value of a line. The key is empty if the line is no option."""
        text = line.strip()
        if not text or text[0] in "#;":
            return "", None, ""
        if self._separator == "=" and not self._is_flat and ":" in text and (match := _WITH_COLON.fullmatch(text)):
            return match[1], ":", (match[2] or match[3] or "").strip()
        if not self._separator:
            key, *value = text.split(None, 1)
            return key, "", "".join(value)
        key, found, rest = text.partition(self._separator)
        if (not found or "#" in key or ";" in key) and (match := _BARE.fullmatch(text)):
            return match[1], None, ""
        return (key.strip(), found, rest.strip()) if found else ("", None, "")

    def spell(self, indent: str, lead: str, value: str) -> list[str]:
        first, *more = value.split("\n")
        if (indent or self._indents_options) and not first.endswith("\\") and any(map(self._looks_set, more)):
            lead, first, more = lead.rstrip(), "", [first, *more]  # Under an empty value, they are no options.
        return [indent + lead + first, *(part and f"{indent}    {part}" for part in more)]

    def parse(self, lines: Sequence[str]) -> list[Section]:
        """A file indents its options if the first under some header is indented."""
        meant = [line for line in lines if line.lstrip()[:1] not in ("", "#", ";")]
        self._indents_options = any(
            above[0] == "[" and line[0].isspace() and _HEADER.fullmatch(above)
            for above, line in itertools.pairwise(meant)
        )
        sections, at = [Section(None, [])], 0
        while at < len(lines):
            line, end = lines[at], at + 1
            if "[" in line and (header := _HEADER.fullmatch(line)):
                sections.append(Section(header[1].strip(), [line]))
            elif (parts := self.split(line))[0]:
                key, joint, value = parts
                if joint is not None and end < len(lines) and (value[-1:] == "\\" or not lines[end][:1].isalnum()):
                    end = self._end(lines, at, value)
                for each in lines[at + 1 : end]:
                    value += "" if _is_comment(each) else f"\n{each.strip()}"
                sections[-1].append(Option(key, value, joint, list(lines[at:end])))
            else:
                sections[-1].tail.append(line)
            at = end
        return sections

    def _end(self, lines: Sequence[str], at: int, value: str) -> int:
        """The number after an option's last line. A value may have blank lines and comments inside."""
        if self._is_flat:
            return backslash_end(lines, at, lambda line: False) if self._backslashes else at + 1
        depth, end = len(indent_of(lines[at])), backslash_end(lines, at, self._stands_alone)
        for later in range(end, len(lines)):
            line = lines[later]
            if not line.strip() or _is_comment(line):
                continue
            if len(indent_of(line)) <= depth:
                break
            if value and _PLAIN_HEADER.fullmatch(line) and (end == at + 1 or "[[" in line):
                break
            if value and self._looks_set(line) and (depth or self._indents_options or not self._separator):
                break
            if value and line[0] == "\t" and end == at + 1 and self._looks_set(line) and " = " in line:
                break  # As git adds an option to a file that was typed without indentation.
            end = later + 1
        return end

    def _stands_alone(self, line: str) -> object:
        return not line[0].isspace() and (self._looks_set(line) or _is_comment(line) or _HEADER.fullmatch(line))
