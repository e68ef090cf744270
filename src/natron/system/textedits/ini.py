"""INI files, edited line by line so that comments, order, spacing and repeated keys survive."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from natron.errors import ArgumentError
from natron.system.lines import Line, TextFile

_HEADER = re.compile(r"\s*\[(.+?)\]\s*(?:[#;].*)?")


class _Option(NamedTuple):
    key: str
    value: str
    start: int
    end: int


class _Section:
    """A header and the lines up to the next one. The lines before any header have no name."""

    def __init__(self, name: str | None, lines: list[str]) -> None:
        self.name = name
        self.lines = lines
        self.edited = False
        self._index: dict[str, _Option] | None = None
        self._blocks: set[str] = set()

    def take_as_block(self, key: str) -> None:
        """Count every deeper line as part of this option's value, even one that looks like another option."""
        self._blocks.add(key)
        self._index = None

    def index(self, separator: str) -> dict[str, _Option]:
        """The option that counts for each key, in the order of their lines."""
        if self._index is None:
            self._index = {}
            for option in self.options(separator):
                self._index.pop(option.key, None)
                self._index[option.key] = option
        return self._index

    def put(self, start: int, end: int, lines: list[str], option: _Option | None = None) -> None:
        """Replace lines. `option` is what they set, if every other option is sure to stay where and as it is."""
        self.lines[start:end] = lines
        if option and self._index is not None:
            self._index[option.key] = option
        else:
            self._index = None

    def options(self, separator: str) -> Iterator[_Option]:
        number = 0 if self.name is None else 1
        while number < len(self.lines):
            start, line = number, self.lines[number]
            number += 1
            if separator.strip():
                key, found, value = line.strip().partition(separator.strip())
            else:  # Any blank parts a key from its value, so a tab does not hide the option.
                key, found, value = re.sub(r"\s", separator, line.strip(), count=1).partition(separator)
            if not found or not key or key.startswith(("#", ";")):
                continue
            parts = [value.strip()]
            stop_at = None if key.strip() in self._blocks else found
            while number < len(self.lines) and _continues(self.lines[number], line, stop_at):
                parts.append(self.lines[number].strip())
                number += 1
            yield _Option(key.strip(), "\n".join(parts), start, number)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _continues(line: str, option: str, stop_at: str | None) -> bool:
    text = line.strip()
    is_deeper = len(_indent(line)) > len(_indent(option))
    return bool(text) and text[0] not in "#;" and is_deeper and not (stop_at and stop_at in text)


class IniFile:
    """The section `None` holds the options that come before any header. Of a repeated key, the last counts."""

    def __init__(
        self, data: bytes | None, separator: str = "=", encoding: str | None = None, spaces: bool = True
    ) -> None:
        if not separator:
            raise ArgumentError("The separator may not be empty")
        self._file = TextFile(data, encoding)
        self._separator = separator
        self._joint = f" {separator.strip()} " if spaces and separator.strip() else separator
        self._sections = [_Section(None, [])]
        for line in self._file.lines:
            if header := _HEADER.fullmatch(line):
                self._sections.append(_Section(header[1].strip(), []))
            self._sections[-1].lines.append(line)

    def _named(self, name: str | None) -> list[_Section]:
        return [section for section in self._sections if section.name == name]

    def names(self) -> list[str]:
        return list(dict.fromkeys(section.name for section in self._sections if section.name is not None))

    def options(self, name: str | None) -> dict[str, str]:
        return {option.key: option.value for part in self._named(name) for option in part.options(self._separator)}

    def update(self, wanted: Mapping[Any, Any]) -> dict[str, Any]:
        """Set sections and top-level options, and give the before and after of each that changed."""
        changes: dict[str, Any] = {}
        for name, body in wanted.items():
            name = str(name)
            if not isinstance(body, Mapping):
                change = self._set(None, name, body)
            elif self._named(name):
                change = {str(key): done for key, value in body.items() if (done := self._set(name, str(key), value))}
            else:
                if "\n" in name or not name.strip():
                    raise ArgumentError(f"{name!r} cannot be the name of a section")
                self._sections.append(_Section(name, [f"[{name}]"]))
                self._sections[-1].edited = True
                for key, value in body.items():
                    self._set(name, str(key), value)
                change = {"before": None, "after": self.options(name)}
            if change:
                changes[name] = change
        return changes

    def _set(self, name: str | None, key: str, value: Any) -> dict[str, Any] | None:
        if "\n" in key or key.strip()[:1] in ("", "#", ";") or (self._separator.strip() or self._separator) in key:
            raise ArgumentError(f"{key!r} cannot be the name of an option")
        first, *more = [part.strip() for part in str(value).strip().split("\n") if part.strip()] or [""]
        text = "\n".join([first, *more])
        section = self._named(name)[-1]
        old = None
        for part in self._named(name):
            if any((self._separator.strip() or self._separator) in line for line in more):
                part.take_as_block(key.strip())
            if option := part.index(self._separator).get(key.strip()):
                section, old = part, option
        if old and old.value == text:
            return None
        model = old or next(reversed(section.index(self._separator).values()), None)
        indent = _indent(section.lines[model.start]) if model else ""
        new = [f"{indent}{key}{self._joint}{first}", *(f"{indent}    {part}" for part in more)]
        if old:
            if isinstance(last := section.lines[old.end - 1], Line):
                new[-1] = last.changed(new[-1])
            in_place = not more and old.end - old.start == 1
            section.put(old.start, old.end, new, old._replace(value=text) if in_place else None)
        else:
            at = model.end if model else len(_without_trailing_blanks(section.lines))
            section.put(at, at, new, _Option(key.strip(), text, at, at + 1) if model and not more else None)
            if name is None and not model and len(self._sections) > 1:
                self._sections[1].edited = True
        section.edited = True
        return {"before": old.value if old else None, "after": text}

    def remove_option(self, name: str | None, key: str) -> str | None:
        return self.remove_options(name, [key]).get(key)

    def remove_options(self, name: str | None, keys: Iterable[str]) -> dict[str, str]:
        """Remove every line that sets one of these options, and give the values that they had."""
        have = self.options(name)
        removed = {key: have[key] for key in keys if key in have}
        for section in self._named(name):
            for option in reversed(list(section.options(self._separator))):
                if option.key in removed:
                    section.put(option.start, option.end, [])
        return removed

    def remove_section(self, name: str) -> dict[str, str] | None:
        """Remove a section, and give the options that it had. The comment that heads the next section stays."""
        if not self._named(name):
            return None
        options = self.options(name)
        for section in self._named(name):
            number = self._sections.index(section)
            previous = self._sections[number - 1]
            del self._sections[number]
            if number == len(self._sections):
                previous.put(len(_without_trailing_blanks(previous.lines)), len(previous.lines), [])
                continue
            start = len(section.lines)
            while section.lines[start - 1].lstrip().startswith(("#", ";")):
                start -= 1
            previous.put(len(previous.lines), len(previous.lines), section.lines[start:])
        return options

    def render(self) -> bytes:
        """The file. A section whose options were set is parted from the text above it by a blank line."""
        lines: list[str] = []
        for section in self._sections:
            if section.edited and lines and lines[-1].strip():
                lines.append("")
            lines += section.lines
        return self._file.render(lines)


def _without_trailing_blanks(lines: list[str]) -> list[str]:
    end = len(lines)
    while end and not lines[end - 1].strip():
        end -= 1
    return lines[:end]
