"""The `.repo` files of dnf and zypper. Edits leave every other line as it is."""

from __future__ import annotations

import re
from collections.abc import Mapping

from natron.system.lines import Line, TextFile

_SECTION = re.compile(r"\s*\[([^\]]+)\]\s*(?:[#;].*)?")
_SETTING = re.compile(r"([^\s#;=\[][^=]*?)\s*=\s*(.*)")


class RepoFile:
    def __init__(self, path: str, data: bytes | None) -> None:
        self.path = path
        self._file = TextFile(data)
        self._lines: list[str] = list(self._file.lines)

    def render(self) -> bytes:
        return self._file.render(self._lines)

    def repos(self) -> dict[str, dict[str, str]]:
        return {
            repo: {key: self._value(span) for key, span in self._settings(repo).items()} for repo in self._sections()
        }

    def set(self, repo: str, values: Mapping[str, str], comments: list[str]) -> None:
        """Give settings these values, adding the repository if need be. An empty value removes its setting."""
        if repo not in self._sections():
            self._lines += ["", f"[{repo}]"] if self._lines and self._lines[-1].strip() else [f"[{repo}]"]
        for key, value in values.items():
            span, end = self._settings(repo).get(key), self._sections()[repo].stop
            lines = [f"{key}={value}"] if value else []
            if span is None:
                self._lines[end:end] = lines
            elif self._value(span) != value or not value:
                old = self._lines[span.start]
                self._lines[span] = [old.changed(line) if isinstance(old, Line) else line for line in lines]
        start = self._sections()[repo].start
        present = {line.lstrip("# ") for line in self._lines}
        self._lines[start:start] = [f"# {text}" for line in comments if (text := line.lstrip("# ")) not in present]

    def remove(self, repo: str) -> None:
        del self._lines[self._sections()[repo]]

    def _sections(self) -> dict[str, slice]:
        """Each section, up to its last setting: comments after that are about what follows."""
        sections: dict[str, slice] = {}
        name = None
        for number, line in enumerate(self._lines):
            if header := _SECTION.fullmatch(line):
                name = header[1]
                sections[name] = slice(number, number + 1)
            elif name and line.strip()[:1] not in ("", "#", ";"):
                sections[name] = slice(sections[name].start, number + 1)
        return sections

    def _settings(self, repo: str) -> dict[str, slice]:
        section = self._sections()[repo]
        spans: dict[str, slice] = {}
        key = None
        for number in range(section.start + 1, section.stop):
            line = self._lines[number]
            if setting := _SETTING.fullmatch(line):
                key = setting[1]
                spans[key] = slice(number, number + 1)
            elif key and line[:1].isspace() and line.strip():
                spans[key] = slice(spans[key].start, number + 1)
        return spans

    def _value(self, span: slice) -> str:
        lines = (line for line in self._lines[span] if not line.lstrip().startswith(("#", ";")))
        return " ".join(" ".join(lines).partition("=")[2].split())
