"""apt's source lists, in the one-line and deb822 formats. Edits leave every other line as it is."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from natron.errors import ArgumentError
from natron.host.files import FileReader
from natron.host.lines import Line, TextFile

MAIN_LIST = "/etc/apt/sources.list"
FOLDER = "/etc/apt/sources.list.d"
_LINE = re.compile(
    r"\s*(?P<off>#+)?\s*(?P<type>deb|deb-src)\s+(?:\[(?P<options>[^\]]*)\]\s*)?"
    r"(?P<uri>cdrom:\[[^\]]*\]\S*|[\w+.-]+:\S+)\s+(?P<dist>[^\s#]+)(?P<comps>[^#]*)(?:#(?P<comment>.*))?"
)
_FILE_NAME = re.compile(r"[\w:-][\w.:-]*\.(list|sources)", re.ASCII)
_FIELD = re.compile(r"([^\s#:]+)\s*:(.*)")
_FIELD_NAMES = {
    option + sign: field + ending
    for option, field in {"arch": "Architectures", "lang": "Languages", "target": "Targets"}.items()
    for sign, ending in {"": "", "+": "-Add", "-": "-Remove"}.items()
}
_NO = ("no", "false", "off", "without", "disable", "0")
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

    @property
    def release(self) -> tuple[str, str]:
        return self.uri.rstrip("/"), self.dist

    def overlaps(self, other: Source) -> bool:
        """Whether both name a component of the same repository."""
        if (self.type, self.release) != (other.type, other.release):
            return False
        return self.comps == other.comps or not set(self.comps).isdisjoint(other.comps)

    def shares_architectures(self, other: Source) -> bool:
        mine, theirs = (each.options.get("arch") for each in (self, other))
        return not mine or not theirs or not set(mine.split(",")).isdisjoint(theirs.split(","))

    def without(self, comps: Sequence[str]) -> list[Source]:
        """What remains of it, if anything does."""
        rest = tuple(comp for comp in self.comps if comp not in comps)
        return [self._replace(comps=rest)] if rest else []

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


def is_ignored(path: str) -> bool:
    """Whether apt passes over this file of its own folder, because of its name."""
    folder, _, name = path.rpartition("/")
    return folder == FOLDER and not _FILE_NAME.fullmatch(name)


def list_files(files: FileReader) -> list[str]:
    found = files.walk(FOLDER, max_depth=0, follow=True)
    return [MAIN_LIST, *(path for path, entry in found if entry.kind == "file" and not is_ignored(path))]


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
        self.is_deb822 = path.endswith(".sources")

    @property
    def is_edited(self) -> bool:
        return self._lines != self._file.lines

    def sources(self) -> list[Source]:
        return [source for block in self._blocks() for source in block.sources]

    def render(self) -> bytes:
        return self._file.render(self._lines)

    def shares_stanza(self, source: Source) -> bool:
        return len(self._block_of(source).sources) > 1

    def has_comment(self, source: Source, comment: str) -> bool:
        start, end, _ = self._block_of(source)
        return comment in ("", source.comment) or f"# {comment}" in self._lines[start:end]

    def add(self, source: Source) -> None:
        if not self.is_deb822:
            self._lines.append(source.line)
            return
        gap = [""] if self._lines and self._lines[-1] else []
        self._lines += [*gap, *_commented(_with_fields([], _fields(source)), source.comment)]

    def replace(self, old: Source, new: Sequence[Source]) -> None:
        """Put any number of sources in the place of one. A stanza that defines others is split, so that they stay."""
        start, end, _ = self._block_of(old)
        before = self._lines[start:end]
        if self.is_deb822:
            self._lines[start:end] = _split(before, old, new)
        else:
            lines = [before[0] if source == old else source.line for source in new]
            if lines and isinstance(before[0], Line):
                lines[-1] = before[0].changed(lines[-1])
            self._lines[start:end] = lines

    def _block_of(self, source: Source) -> _Block:
        return next(block for block in self._blocks() if source in block.sources)

    def _blocks(self) -> Iterator[_Block]:
        if not self.is_deb822:
            for number, line in enumerate(self._lines):
                if source := _from_line(line):
                    yield _Block(number, number + 1, [source])
            return
        start = 0
        for number, line in enumerate([*self._lines, ""]):
            if not line:  # To apt, a line of spaces continues a field.
                yield _Block(start, number, _from_stanza(self._lines[start:number]))
                start = number + 1


def _field_lines(lines: Sequence[str]) -> Iterator[tuple[str, list[int]]]:
    """Each field's name in lower case, with the numbers of its lines. Comments may stand between those."""
    found: list[tuple[str, list[int]]] = []
    for number, line in enumerate(lines):
        if field := _FIELD.fullmatch(line):
            found.append((field[1].lower(), [number]))
        elif found and line[:1].isspace():
            found[-1][1].append(number)
    return iter(found)


def _read_fields(lines: Sequence[str]) -> dict[str, str]:
    return {
        name: "\n".join(lines[number] for number in numbers).partition(":")[2].strip(" \t")
        for name, numbers in _field_lines(lines)
    }


def _from_stanza(lines: Sequence[str]) -> list[Source]:
    fields = _read_fields(lines)
    types, uris, suites, comps = (
        tuple(dict.fromkeys(fields.pop(key, "").split())) for key in ("types", "uris", "suites", "components")
    )
    disabled = fields.pop("enabled", "yes").strip().lower() in _NO
    options = {
        _OPTION_NAMES.get(key, key): value if "BEGIN PGP" in value else ",".join(value.split())
        for key, value in fields.items()
        if not key.startswith("x-")  # Notes of other tools, which apt does not read.
    }
    return [Source(kind, uri, suite, comps, options, disabled) for kind in types for uri in uris for suite in suites]


def _fields(source: Source) -> dict[str, str]:
    fields = {"Types": source.type, "URIs": source.uri, "Suites": source.dist, "Components": " ".join(source.comps)}
    for option, value in source.options.items():
        fields[_FIELD_NAMES.get(option, option.title())] = value.replace(",", " ")
    return fields | {"Enabled": "no" if source.disabled else ""}


def _with_fields(lines: Sequence[str], fields: Mapping[str, str]) -> list[str]:
    """A stanza with these fields changed in their places, added, or if empty removed."""
    lines = list(lines)
    for name, value in fields.items():
        numbers = [number for key, each in _field_lines(lines) if key == name.lower() for number in each]
        if value and _read_fields(lines).get(name.lower(), "").split() == value.split():
            continue
        at = numbers[0] if numbers else len(lines)
        lines = [line for number, line in enumerate(lines) if number not in numbers]
        lines[at:at] = f"{name}: {value}".split("\n") if value else []
    return lines


def _commented(lines: list[str], comment: str) -> list[str]:
    return [f"# {comment}", *lines] if comment and f"# {comment}" not in lines else lines


def _split(lines: Sequence[str], old: Source, new: Sequence[Source]) -> list[str]:
    """Stanzas for every other combination of type, URI and suite, then for `new`. The first keeps the comments."""
    fields, stanzas = _read_fields(lines), []
    narrowed: dict[str, str] = {}
    for name, own in (("Suites", old.dist), ("URIs", old.uri), ("Types", old.type)):
        if others := [word for word in fields[name.lower()].split() if word != own]:
            stanzas.append((narrowed | {name: " ".join(others)}, ""))
        narrowed[name] = own
    was = _fields(old)
    for source in new:
        now = dict.fromkeys(was, "") | _fields(source)
        stanzas.append((narrowed | {key: value for key, value in now.items() if value != was.get(key)}, source.comment))
    if not stanzas:
        return [line for line in lines if line.startswith("#")]
    first, *rest = stanzas
    result = _commented(_with_fields(lines, first[0]), first[1])
    for changed, comment in rest:
        bare = [line for line in lines if not line.startswith("#")]
        result += ["", *_commented(_with_fields(bare, changed), comment)]
    return result
