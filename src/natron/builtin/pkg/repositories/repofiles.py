"""The `.repo` files of dnf and zypper. Edits leave every other line as it is."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from natron.host.lines import Line, TextFile

_SECTION = re.compile(r"\s*\[([^\]]+)\]\s*(?:[#;].*)?")
_SETTING = re.compile(r"([^\s#;=\[][^=]*?)\s*=\s*(.*)")


class RepoFile:
    def __init__(self, path: str, data: bytes | None) -> None:
        self.path = path
        self._file = TextFile(data)
        self._lines: list[str] = list(self._file.lines)

    def render(self) -> bytes:
        return self._file.render(self._lines)

    @property
    def is_edited(self) -> bool:
        return self._lines != self._file.lines

    def repos(self) -> dict[str, dict[str, str]]:
        """As the tools read them: a section that repeats goes on, and the last of a setting counts."""
        found: dict[str, dict[str, str]] = {}
        for repo, section in self._sections():
            found.setdefault(repo, {}).update((key, self._value(span)) for key, span in self._settings(section))
        return found

    def set(self, repo: str, values: Mapping[str, str], comments: Sequence[str] = ()) -> None:
        """Give settings these values, adding the repository if need be. An empty value removes its setting."""
        if not self._sections_of(repo):
            self._lines += ["", f"[{repo}]"] if self._lines and self._lines[-1].strip() else [f"[{repo}]"]
        for key, value in values.items():
            sections = self._sections_of(repo)
            spans = [span for section in sections for each, span in self._settings(section) if each == key]
            if not value:
                for span in reversed(spans):
                    self._lines[span] = filter(_is_comment, self._lines[span])
            elif not spans:
                self._lines.insert(sections[-1].stop, f"{key}={value}")
            elif self._value(spans[-1]) != value:
                old, *more = self._lines[spans[-1]]
                line = old.changed(f"{key}={value}") if isinstance(old, Line) else f"{key}={value}"
                self._lines[spans[-1]] = [line, *filter(_is_comment, more)]
        start = self._sections_of(repo)[0].start
        present = {line.strip("# ") for line in self._lines}
        self._lines[start:start] = [
            f"# {text}" for line in comments if (text := line.strip("# ")) and text not in present
        ]

    def remove(self, repo: str) -> None:
        """Take a repository out, with the comments that stand directly above it."""
        for section in reversed(self._sections_of(repo)):
            start = section.start
            while start and _is_comment(line := self._lines[start - 1]) and not _looks_like_settings(line):
                start -= 1
            del self._lines[start : section.stop]

    def _sections_of(self, repo: str) -> list[slice]:
        return [section for name, section in self._sections() if name == repo]

    def _sections(self) -> list[tuple[str, slice]]:
        """Each section, up to its last setting: comments after that are about what follows."""
        sections: list[tuple[str, slice]] = []
        for number, line in enumerate(self._lines):
            if header := _SECTION.fullmatch(line):
                sections.append((header[1], slice(number, number + 1)))
            elif sections and line.strip() and not _is_comment(line):
                sections[-1] = sections[-1][0], slice(sections[-1][1].start, number + 1)
        return sections

    def _settings(self, section: slice) -> list[tuple[str, slice]]:
        spans: list[tuple[str, slice]] = []
        for number in range(section.start + 1, section.stop):
            line = self._lines[number]
            if setting := _SETTING.fullmatch(line):
                spans.append((setting[1], slice(number, number + 1)))
            elif spans and line[:1].isspace() and line.strip() and not _is_comment(line):
                spans[-1] = spans[-1][0], slice(spans[-1][1].start, number + 1)
        return spans

    def _value(self, span: slice) -> str:
        lines = (line for line in self._lines[span] if not _is_comment(line))
        return " ".join(" ".join(lines).partition("=")[2].split())


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", ";"))


def _looks_like_settings(comment: str) -> bool:
    """Whether it belongs to a repository, or a setting, that was commented out."""
    return bool(re.match(r"[\s#;]*(\[|\w+\s*=)", comment))
