"""INI files, edited line by line so that comments, order, spacing and repeated keys survive."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from natron.builtin.ini.syntax import Option, Section, Syntax, indent_of
from natron.errors import ArgumentError, CommandError
from natron.host.lines import Line, TextFile


class IniFile:
    """The section `None` holds the options that come before any header. Of a repeated key, the last counts.

    `path` tells which program reads the file, where that decides what an indented line means.
    """

    def __init__(
        self,
        data: bytes | None,
        separator: str = "=",
        encoding: str | None = None,
        spaces: bool = True,
        path: str = "",
    ) -> None:
        if not separator:
            raise ArgumentError("The separator may not be empty")
        self._file = TextFile(data, encoding)
        self._syntax = Syntax(separator, path)
        self._joint = f" {separator.strip()} " if spaces and separator.strip() else separator
        self._sections = self._syntax.parse(_split(self._file.lines))
        self._by_name: dict[str | None, list[Section]] = {}
        for section in self._sections:
            self._by_name.setdefault(section.name, []).append(section)

    def names(self) -> list[str]:
        return [name for name in self._by_name if name is not None]

    def options(self, name: str | None) -> dict[str, str]:
        return {each.key: each.value for part in self._by_name.get(name, ()) for each in part.options}

    def update(self, wanted: Mapping[Any, Any]) -> dict[str, Any]:
        """Set sections and top-level options, and give the before and after of each that changed."""
        changes: dict[str, Any] = {}
        for name, body in wanted.items():
            name = str(name).strip()
            if not isinstance(body, Mapping):
                change = None if body is None and name in self._by_name else self._set(None, name, body)
            elif name in self._by_name:
                change = {str(key): done for key, value in body.items() if (done := self._set(name, str(key), value))}
            else:
                if re.search("[\r\n]", name) or not name:
                    raise ArgumentError(f"{name!r} cannot be the name of a section")
                self._sections.append(section := Section(name, [f"[{name}]"]))
                self._by_name[name], section.edited = [section], True
                for key, value in body.items():
                    self._set(name, str(key), value)
                change = {"before": None, "after": self.options(name)}
            if change:
                changes[name] = change
        return changes

    def _set(self, name: str | None, key: str, value: Any) -> dict[str, Any] | None:
        key = key.strip()
        if re.search("[\r\n]", key) or key[:1] in ("", "#", ";") or self._syntax.split(f"{key}{self._joint}")[0] != key:
            raise ArgumentError(f"{key!r} cannot be the name of an option")
        text = "\n".join(part.strip() for part in re.split("\r\n?|\n", str(value).strip()))
        parts = self._by_name[name]
        section = next((part for part in reversed(parts) if key in part.last), parts[-1])
        old = section.last.get(key)
        if old and (value is None if old.joint is None else old.value.strip() == text):
            return None
        model = old or (section.options[-1] if section.options else None)
        indent = indent_of(model.lines[0]) if model else ""
        joint = ": " if old and old.joint == ":" and self._joint.strip() != ":" else self._joint
        lines = self._syntax.spell(indent, key + joint, text)
        change = {"before": old.value if old else None, "after": text}
        if old:
            last = old.lines[-1]
            lines[-1] = last.changed(lines[-1]) if isinstance(last, Line) else lines[-1]
            old.lines, old.value, old.joint = lines, text, joint.strip()
        else:
            section.insert(Option(key, text, joint.strip(), lines))
            if name is None and not model and len(self._sections) > 1:
                self._sections[1].edited = True
        section.edited = True
        return change

    def remove_option(self, name: str | None, key: str) -> str | None:
        return self.remove_options(name, [key]).get(key)

    def remove_options(self, name: str | None, keys: Iterable[str]) -> dict[str, str]:
        """Remove every line that sets one of these options, and give the values that they had."""
        have = self.options(name)
        removed = {key: have[key] for key in keys if key in have}
        for section in self._by_name.get(name, ()):
            section.remove(removed)
        return removed

    def remove_section(self, name: str) -> dict[str, str] | None:
        """Remove a section, and give the options that it had. The comment that heads the next section stays."""
        if name not in self._by_name:
            return None
        options = self.options(name)
        for section in self._by_name.pop(name):
            section.removed = True
        return options

    def render(self) -> bytes:
        """The file. A section whose options were set is parted from the text above it by a blank line."""
        lines: list[str] = []
        for section, following in zip(self._sections, [*self._sections[1:], None], strict=True):
            if not section.removed:
                lines += [""] * bool(section.edited and lines and lines[-1].strip()) + section.lines()
            elif following is None:
                while lines and not lines[-1].strip():
                    lines.pop()
            elif not following.removed:
                lines += section.closing_comment()
        self._check(lines)
        return self._file.render(lines)

    def _check(self, lines: list[str]) -> None:
        """Refuse an edit after which a line would belong to another option than it should."""

        def meaning(sections: Iterable[Section]) -> set[tuple[str | None, str, str]]:
            return {(part.name, each.key, each.value.strip()) for part in sections for each in part.options}

        meant = meaning(section for section in self._sections if not section.removed)
        if wrong := meant ^ meaning(self._syntax.parse(lines)):
            keys = ", ".join(sorted({key for _, key, _ in wrong}))
            raise CommandError(
                f"The edit would make the file say something else than was asked about: {keys}",
                hint="Look for a value with lines that start with # or [, a closing backslash, or uneven indentation",
            )


def _split(lines: list[Line]) -> list[str]:
    """Readers of INI files also end a line at a carriage return alone."""
    found: list[str] = []
    for line in lines:
        if "\r" in line:
            *above, last = line.split("\r")
            found += [*(Line(part, "\r") for part in above), line.changed(last)]
        else:
            found.append(line)
    return found
