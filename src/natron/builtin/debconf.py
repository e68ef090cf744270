"""The answers that Debian packages take from debconf. Set them before installing the package.

They are read from debconf's database files, which needs neither its lock nor debconf-utils.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from natron.builtin.pkg import fetch
from natron.errors import ArgumentError, CommandError, Missing, Position
from natron.host.host import Host
from natron.host.listing import Listing, file_stamps
from natron.sdk import Context, Footprint, Irreversible, Plan, ReadContext, Reversal, Thing, function, state
from natron.sdk.keywords import known_only
from natron.sdk.onestep import one_step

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


def _in_environment(url: str, saltenv: str | None) -> str:
    return f"{url}?saltenv={saltenv}" if saltenv and url.startswith("salt://") and "?" not in url else url


@function("debconf.get_selections", read_only=True)
def get_selections(ctx: Context, fetchempty: bool = True) -> dict[str, list[list[str]]]:
    """Each package's `[question, type, value]` lists. Passwords are hidden."""
    found: dict[str, list[list[str]]] = {}
    for package, question, kind, value in ctx.host.provider(Debconf).selections():
        if (value or fetchempty) and kind not in ("title", "text"):
            found.setdefault(package, []).append([question, kind, HIDDEN if kind == "password" and value else value])
    return found


@function("debconf.show", read_only=True)
def show(ctx: Context, name: str) -> list[list[str]] | None:
    """One package's answers; None if it has no questions."""
    return get_selections(ctx).get(name)


@function("debconf.set", exclusive=True)
def set_answer(ctx: Context, package: str, question: str, type: str, value: Any, *extra: Any) -> bool:
    """Answer one question.

    Example: natron call debconf.set tzdata tzdata/Areas select Europe
    """
    selection = Selection(package, question, type, " ".join(map(as_answer, (value, *extra))))
    ctx.host.provider(Debconf).set(hide_passwords(ctx, [selection]))
    return True


@function("debconf.set_selections", exclusive=True)
def set_selections(ctx: Context, answers: Any) -> bool:
    """Answer several questions, each given as `[package, question, type, value]`."""
    if not isinstance(answers, list) or not all(isinstance(row, list) and len(row) == 4 for row in answers):
        raise ArgumentError("Each answer must be a list of its package, question, type and value")
    ctx.host.provider(Debconf).set(hide_passwords(ctx, [Selection(*map(as_answer, row)) for row in answers]))
    return True


@function("debconf.set_file", exclusive=True)
def set_file(ctx: Context, path: str, saltenv: str | None = None) -> bool:
    """Load answers from a file in the format of debconf-set-selections."""
    return set_template(ctx, path, None, None, None, saltenv)


@function("debconf.set_template", exclusive=True)
def set_template(
    ctx: Context,
    path: str,
    template: str | None = None,
    context: Mapping[Any, Any] | None = None,
    defaults: Mapping[Any, Any] | None = None,
    saltenv: str | None = None,
) -> bool:
    """Load answers from a template, whose variables are `context` over `defaults`."""
    selections = load_selections(ctx, _in_environment(path, saltenv), template, {**(defaults or {}), **(context or {})})
    ctx.host.provider(Debconf).set(selections)
    return True


@state("debconf.set", exclusive=True, manages="debconf answer")
def answers_present(ctx: ReadContext, name: str, data: Any) -> Plan:
    """Keep the answers of the package `name` as declared.

    Example:
        postfix:
          debconf.set:
            - data:
                postfix/main_mailer_type: {type: select, value: Internet Site}
    """
    if not isinstance(data, dict):
        raise ArgumentError("'data' must map each question to its type and value")
    selections = []
    for question, answer in data.items():
        if not isinstance(answer, dict) or not {"type", "value"} <= answer.keys():
            raise ArgumentError(f"The question {question} needs a 'type' and a 'value'")
        selections.append(Selection(name, str(question), str(answer["type"]), as_answer(answer["value"])).checked())
    return _plan(ctx, hide_passwords(ctx, selections))


@state("debconf.set_file", exclusive=True, manages="debconf answer")
def file_present(
    ctx: ReadContext,
    name: str,
    source: str,
    template: str | None = None,
    context: Mapping[Any, Any] | None = None,
    defaults: Mapping[Any, Any] | None = None,
    **variables: Any,
) -> Plan:
    """Keep the answers in a file, which has the format of debconf-set-selections and may be a template."""
    if not template:
        known_only(ctx, variables, ())
    return _plan(ctx, load_selections(ctx, source, template, {**variables, **(defaults or {}), **(context or {})}))


def _plan(ctx: ReadContext, selections: list[Selection]) -> Plan:
    debconf = ctx.host.provider(Debconf)
    # As for debconf, the last answer to a question counts.
    final = {(selection.package, selection.question, selection.type == "seen"): selection for selection in selections}
    stale = {selection.question for selection in final.values() if not debconf.is_set(selection)}
    pending = [selection for selection in final.values() if selection.question in stale]
    if not pending:
        return Plan(settled="All specified answers are already set")
    shown = sorted(pending, key=lambda selection: selection.type != "seen")
    changes = {each.question: HIDDEN if each.type == "password" else each.value for each in shown}

    def answer(ctx: Context) -> None:
        debconf.set(pending)
        if refused := [each.question for each in pending if each.type != "seen" and not debconf.is_set(each)]:
            raise CommandError(f"debconf reported success, but did not take the answer to {', '.join(refused)}")

    footprint = Footprint(writes=[Thing("package", package) for package in {each.package for each in pending}])
    would, done = "Some answers would be set", "Some answers were set"
    return one_step(answer, would, done, changes, _way_back(debconf, pending), footprint)


def _way_back(debconf: Debconf, pending: list[Selection]) -> Reversal | Irreversible:
    if any(each.type == "password" for each in pending):
        return Irreversible("the old password is not kept")
    old = [each._replace(value=debconf.answer(each.question) or "") for each in pending if each.type != "seen"]
    if len(old) < len(pending) or any(debconf.answer(each.question) is None for each in pending):
        return Irreversible("debconf keeps a question once it is answered")
    return Reversal("Restore debconf's answers", "debconf.set_selections", [[*map(list, old)]])
