"""The mail aliases file, where a line that starts with white space continues the one before. Names have no case."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from natron.errors import ArgumentError
from natron.host.assignments import one_line
from natron.host.lines import Line, TextFile
from natron.sdk import ReadContext
from natron.sdk.arguments import as_text

_ALIAS = re.compile(r'("[^"]*"|[^\s#:]+)\s*:\s*(.*?)(\s+#[^"]*|\s*)', re.ASCII)


class _Alias(NamedTuple):
    name: str
    target: str
    numbers: list[int]
    comment: str


def _entries(lines: list[Line]) -> Iterator[_Alias]:
    at = 0
    while at < len(lines):
        if match := _ALIAS.fullmatch(lines[at]):
            numbers = [at]
            for later in range(at + 1, len(lines)):
                if lines[later].strip()[:1] in ("", "#"):
                    continue
                if not lines[later][0].isspace() and not lines[numbers[-1]].endswith("\\"):  # As in sendmail.
                    break
                numbers.append(later)
            parts = [match[2], *(lines[more] for more in numbers[1:])]
            yield _Alias(
                match[1], " ".join(part.removesuffix("\\").strip() for part in parts).strip(), numbers, match[3]
            )
            at = numbers[-1]
        at += 1


def _folded(name: str) -> str:
    return name.strip('"').lower()


def read_aliases(data: bytes | None) -> dict[str, str]:
    return {entry.name: entry.target for entry in _entries(TextFile.for_unix(data).lines)}


def targets(ctx: ReadContext, alias: str) -> list[str]:
    """The target of each entry for an alias. Mail servers disagree on which of several counts."""
    lines = TextFile.for_unix(ctx.files.read_bytes(aliases_path(ctx))).lines
    return [entry.target for entry in _entries(lines) if _folded(entry.name) == _folded(alias)]


def same_target(one: str, other: str) -> bool:
    return re.split(r"\s*,\s*", one.strip()) == re.split(r"\s*,\s*", other.strip())


def with_alias(data: bytes | None, alias: str, target: str | None) -> bytes:
    """The file with one alias set, or for None removed."""
    new = None if target is None else one_line("An alias", f"{alias}: {target.strip()}")
    if new and not (
        (match := _ALIAS.fullmatch(new)) and match[1] == alias and match[2] and not match[3] and new[-1] != "\\"
    ):
        raise ArgumentError(f"'{new}' is not an alias and a target", hint="Put a part with # in double quotes")
    file = TextFile.for_unix(data)
    lines: dict[int, str] = dict(enumerate(originals := file.lines))
    for name, _, numbers, comment in _entries(originals):
        if _folded(name) == _folded(alias):
            for at in numbers[1:] if new else numbers:
                del lines[at]
            if new:
                lines[numbers[0]], new = originals[numbers[0]].changed(new + comment), None
    return file.render([*lines.values(), *([new] if new else [])])


def _as_target(value: Any) -> str:
    return ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


Target = Annotated[str, _as_target]


def aliases_path(ctx: ReadContext) -> str:
    return str(ctx.opts.get("aliases.file") or ctx.pillar.get("aliases.file") or "/etc/aliases")
