"""debconf's answers. They are read from its database files, which needs neither its lock nor debconf-utils."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from natron.builtin.pkg import fetch
from natron.errors import ArgumentError, CommandError, Missing, Position
from natron.host.host import Host
from natron.host.listing import Listing, file_stamps
from natron.sdk import ReadContext

HIDDEN = "(password hidden)"
_ANSWERS = ("/var/cache/debconf/config.dat", "/var/cache/debconf/passwords.dat")
_TEMPLATES = "/var/cache/debconf/templates.dat"
_TYPES = ("string", "boolean", "select", "multiselect", "password", "note", "text", "error", "title", "seen")


class Selection(NamedTuple):
    """A line of debconf-set-selections(1)."""

    package: str
    question: str
    type: str
    value: str

    def checked(self, position: Position | None = None) -> Selection:
        if self.type not in _TYPES:
            raise ArgumentError(
                f"{self.question} has no valid type", hint=f"Use one of {', '.join(_TYPES)}", position=position
            )
        if re.search(r"\s", self.package + self.question) or re.search(r"[\r\n]|\\$", self.value):
            raise ArgumentError(
                f"The answer to {self.question!r} must fit on one line, under a name without spaces", position=position
            )
        return self


def parse_selections(text: str, source: str) -> list[Selection]:
    selections, pending = [], ""
    for number, line in enumerate([*re.split(r"\r?\n", text), ""], 1):
        if line.endswith("\\"):
            pending += line[:-1]
            continue
        line, pending = (pending + line).lstrip(), ""
        if line and not line.startswith("#"):
            found = re.fullmatch(r"(\S+)\s+(\S+)\s+(\S+)(?:\s(.*))?", line)
            if not found:
                raise ArgumentError("Expected: PACKAGE QUESTION TYPE VALUE", position=Position(source, number))
            selections.append(Selection(*found.groups("")).checked(Position(source, number)))
    return selections


class Debconf:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._questions = Listing(
            lambda: {record["Name"]: record for path in _ANSWERS for record in _records(path)},
            lambda: file_stamps(_ANSWERS),
        )

    def selections(self) -> list[Selection]:
        types = {record["Name"]: record.get("Type", "") for record in _records(_TEMPLATES)}
        return [
            Selection(owner, name, types.get(record.get("Template", ""), ""), record.get("Value", ""))
            for name, record in self._questions.get().items()
            for owner in record.get("Owners", "unknown").split(", ")
        ]

    def is_set(self, selection: Selection) -> bool:
        record = self._questions.get().get(selection.question)
        if record is None or selection.package not in record.get("Owners", "").split(", "):
            return False
        if selection.type == "seen":
            return ("seen" in record.get("Flags", "")) == (selection.value == "true")
        return record.get("Value", "").strip() == selection.value.strip()

    def set(self, selections: Sequence[Selection]) -> None:
        if not self._host.shell.which("debconf-set-selections"):
            raise Missing("debconf is not installed")
        self._questions.forget()
        text = "".join(f"{' '.join(selection.checked())}\n" for selection in selections)
        self._host.shell.run(["debconf-set-selections"], stdin=text).check("set debconf's answers")

    def answer(self, question: str) -> str | None:
        """None if the question is unknown."""
        record = self._questions.get().get(question)
        return None if record is None else record.get("Value", "")


def _records(path: str) -> Iterator[dict[str, str]]:
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            text = file.read()
    except FileNotFoundError:
        return
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}") from None
    for block in text.split("\n\n"):
        if record := dict(re.findall(r"^(Name|Template|Type|Value|Owners|Flags): ?(.*)$", block, re.MULTILINE)):
            yield record


def as_answer(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(as_answer, value))
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


def hide_passwords(ctx: ReadContext, selections: list[Selection]) -> list[Selection]:
    ctx.secrets.add(*(selection.value for selection in selections if selection.type == "password"))
    return selections


def load_selections(ctx: ReadContext, url: str, template: str | None, variables: dict[str, Any]) -> list[Selection]:
    with open(fetch(ctx, url), encoding="utf-8-sig", errors="surrogateescape") as file:
        text = file.read()
    if template:
        text = ctx.render_template(text, template, source=url, saltenv=ctx.saltenv, variables=variables)
    return hide_passwords(ctx, parse_selections(text, url))
