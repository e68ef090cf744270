"""apt's source lists, in the one-line and deb822 formats. Edits leave every other line as it is."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from natron.errors import ArgumentError
from natron.system.lines import Line, TextFile

MAIN_LIST = "/etc/apt/sources.list"
FOLDER = "/etc/apt/sources.list.d"
_LINE = re.compile(
    r"\s*(?P<off>#+)?\s*(?P<type>deb|deb-src)\s+(?:\[(?P<options>[^\]]*)\]\s*)?"
    r"(?P<uri>cdrom:\[[^\]]*\]\S*|[\w+.-]+:\S+)\s+(?P<dist>[^\s#]+)(?P<comps>[^#]*)(?:#(?P<comment>.*))?"
)
_FIELD_NAMES = {"arch": "Architectures", "lang": "Languages", "target": "Targets"}
_OPTION_NAMES = {field.lower(): option for option, field in _FIELD_NAMES.items()}


class Source(NamedTuple):
    type: str
    uri: str
    dist: str
    comps: tuple[str, ...]
    options: dict[str, str]
    disabled: bool = False
    comment: str = ""

    @property
    def line(self) -> str:
        options = " ".join(f"{key}={value}" for key, value in self.options.items())
        words = ["#" * self.disabled, self.type, options and f"[{options}]", self.uri, self.dist, *self.comps]
        return " ".join(filter(None, [*words, self.comment and f"# {self.comment}"]))

    def overlaps(self, other: Source) -> bool:
        """Whether both define some of the same packages."""
        mine, theirs = ((each.type, each.uri.rstrip("/"), each.dist) for each in (self, other))
        return mine == theirs and (self.comps == other.comps or not set(self.comps).isdisjoint(other.comps))

    def means(self, other: Source) -> bool:
        """Whether apt would read both alike."""
        mine, theirs = ((set(each.comps), each.options, each.disabled) for each in (self, other))
        return self.overlaps(other) and mine == theirs

    def describe(self, file: str) -> dict[str, Any]:
        return {
            "file": file,
            "comps": list(self.comps),
            "disabled": self.disabled,
            "enabled": not self.disabled,
            "dist": self.dist,
            "suites": [self.dist],
            "type": self.type,
            "types": [self.type],
            "uri": self.uri,
            "uris": [self.uri],
            "line": self.line,
            "architectures": self.options["arch"].split(",") if "arch" in self.options else [],
            "signedby": self.options.get("signed-by", ""),
        }


def _from_line(text: str) -> Source | None:
    if not (found := _LINE.fullmatch(text)):
        return None
    options = dict(word.partition("=")[::2] for word in (found["options"] or "").split())
    comps, comment = tuple(found["comps"].split()), (found["comment"] or "").strip()
    return Source(found["type"], found["uri"], found["dist"], comps, options, bool(found["off"]), comment)


def parse_source(text: str) -> Source:
    source = _from_line(text.strip()) if "\n" not in text.strip() else None
    if source is None:
        raise ArgumentError(f"'{text}' is not an apt source", hint="Write: deb [OPTIONS] URI SUITE COMPONENT...")
    return source


def list_files() -> list[str]:
    return [MAIN_LIST, *sorted(glob.glob(f"{FOLDER}/*.list") + glob.glob(f"{FOLDER}/*.sources"))]


class _Block(NamedTuple):
    """The lines from `start` to `end`, and the sources that they define."""

    start: int
    end: int
    sources: list[Source]


class SourceList:
    """One file of sources."""

    def __init__(self, path: str, data: bytes | None) -> None:
        self.path = path
        self._file = TextFile(data)
        self._lines: list[str] = list(self._file.lines)
        self._is_deb822 = path.endswith(".sources")

    def sources(self) -> list[Source]:
        return [source for block in self._blocks() for source in block.sources]

    def render(self) -> bytes:
        return self._file.render(self._lines)

    def add(self, source: Source) -> None:
        gap = [""] if self._is_deb822 and self._lines and self._lines[-1].strip() else []
        self._lines += [*gap, *self._format([source])]

    def replace(self, old: Source, new: Source | None) -> None:
        """Change or remove one source. A stanza that defines several is split, so that the others stay."""
        start, end, sources = next(block for block in self._blocks() if old in block.sources)
        kept = [source for source in (new if each == old else each for each in sources) if source]
        before, lines = self._lines[start:end], self._format(kept)
        if self._is_deb822:
            lines = [*(line for line in before if line.startswith("#")), *lines]
        elif lines and isinstance(before[0], Line):
            lines = [before[0].changed(lines[0])]
        self._lines[start:end] = lines

    def _format(self, sources: Sequence[Source]) -> list[str]:
        if not self._is_deb822:
            return [source.line for source in sources]
        return [line for source in sources for line in ["", *_stanza(source)]][1:]

    def _blocks(self) -> Iterator[_Block]:
        if not self._is_deb822:
            for number, line in enumerate(self._lines):
                if source := _from_line(line):
                    yield _Block(number, number + 1, [source])
            return
        start = 0
        for number, line in enumerate([*self._lines, ""]):
            if not line.strip():
                yield _Block(start, number, _from_stanza(self._lines[start:number]))
                start = number + 1


def _from_stanza(lines: Sequence[str]) -> list[Source]:
    text = "\n".join(line for line in lines if not line.startswith("#"))
    fields = {
        key.lower(): value for key, value in re.findall(r"^([\w-]+):[ \t]*(.*(?:\n[ \t].*)*)", text, re.MULTILINE)
    }
    types, uris, suites, comps = (fields.pop(key, "").split() for key in ("types", "uris", "suites", "components"))
    disabled = fields.pop("enabled", "yes").strip().lower() in ("no", "false", "0")
    options = {
        _OPTION_NAMES.get(key, key): value if "BEGIN PGP" in value or key[:2] == "x-" else ",".join(value.split())
        for key, value in fields.items()
    }
    return [
        Source(kind, uri, suite, tuple(comps), options, disabled) for kind in types for uri in uris for suite in suites
    ]


def _stanza(source: Source) -> list[str]:
    fields = {"Types": source.type, "URIs": source.uri, "Suites": source.dist, "Components": " ".join(source.comps)}
    for option, value in source.options.items():
        fields[_FIELD_NAMES.get(option, option.title())] = value if option[:2] == "x-" else value.replace(",", " ")
    fields["Enabled"] = "no" if source.disabled else ""
    return [line for key, value in fields.items() if value for line in f"{key}: {value}".split("\n")]
