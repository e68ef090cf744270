"""The answers of `natron explain` as lines for people."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from natron.errors import Position
from natron.output.phrases import counted, some_of
from natron.output.text import Style
from natron.review.graph import duration, outcome

Answer = Mapping[str, Any]
Wording = Callable[[str, Answer], Iterator[str]]

_LONGEST_VALUE, _DEEPEST_CAUSE, _MOST_TARGETS = 200, 12, 20
_REASONS = {
    "order": "its turn came, and nothing held it back",
    "watch": "a state that it watches changed",
    "onchanges": "a state in its onchanges changed",
    "onfail": "a state in its onfail failed",
    "prereq": "a state in its prereq was about to change",
    "listen": "a state that it listens to changed",
    "requisite_failed": "a requisite failed",
    "onchanges_unmet": "no state in its onchanges changed",
    "onfail_unmet": "its onfail was not met",
    "prereq_unmet": "no state in its prereq was going to change",
    "guard": "its unless, onlyif or creates said so",
    "disabled": "it is disabled",
}


def by_minion(answers: Mapping[str, Answer], subject: str, wording: Wording, style: Style) -> str:
    """Minions with the same answer share it."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for minion, answer in answers.items():
        lines = [f"No answer: {answer['failure']}"] if "failure" in answer else wording(subject, answer)
        groups.setdefault(tuple(lines), []).append(minion)
    return "\n".join(_block(some_of(minions), "\n".join(lines), style) for lines, minions in groups.items())


def pillar(key: str, answer: Answer) -> Iterator[str]:
    yield f"{key} is {_value(answer['value'])}" if answer["is_set"] else _not_found(f"{key} is not set", answer)
    yield from _sources(answer["sources"])
    yield from (f"The pillar has an error: {error}" for error in answer["errors"])


def value(key: str, answer: Answer) -> Iterator[str]:
    if not answer["is_set"]:
        yield _not_found(f"{key} is not set in {answer['file']}", answer)
    for each in answer["values"]:
        if each["doubt"] == "not run":
            yield f"{each['key']} cannot be told: it needs a command or custom code, which was not run"
            continue
        yield f"{each['key']} is {_value(each['value'])}"
        yield from _sources(each["sources"])
        if each["doubt"]:
            yield f"  Where it comes from cannot be told: {answer['file']} works it out, or a function gives it"
    if answer["left_out"]:
        yield f"{counted(answer['left_out'], 'more value')} not shown. Name a longer key"
    if not answer["is_complete"]:
        yield "Some commands, custom code or pillar data were left out, so a real run may give another value"


def _sources(sources: list[Answer]) -> Iterator[str]:
    places = [_place(each) + (f" (pillar {each['pillar']})" if each.get("pillar") else "") for each in sources]
    for place, source in zip(places, sources, strict=True):
        shown = f"  {_value(source['value'])}" if "value" in source else ""
        yield f"  {place:<{max(map(len, places))}}  {source['effect']:<10}{shown}".rstrip()


def path(name: str, answer: Answer) -> Iterator[str]:
    for each in answer["states"]:
        source = f", from {each['source']}" if isinstance(each["source"], str) else ""
        yield f"{_place(each)}: {_named(each)} {each['role']}{source}"
    if not answer["states"]:
        yield f"No state manages {name}"
    if not answer["is_complete"]:
        yield "Templates' commands and custom code were not run, so states that depend on them may be missing"
    yield from (f"The tree has an error: {error}" for error in answer["errors"])
    if answer["changes"] is None:
        yield f"The journal could not be read: {answer['journal_failure']}"
    elif not answer["changes"]:
        yield "No run in the journal changed it"
    for each in answer["changes"] or ():
        by = f"'{each['state']}' ({each['function']})" if each["undoes"] is None else f"the undo of {each['undoes']}"
        yield f"{each['action'].capitalize()} by {by} in {_job(each)}{', since undone' if each['undone'] else ''}"


def state(name: str, answer: Answer) -> Iterator[str]:
    if not answer["states"]:
        yield _not_found(f"No run in the journal had a state '{name}'", answer)
        return
    yield f"In {_job(answer['run'])}"
    for each in answer["states"]:
        yield from _why(each, answer["causes"], set(), "")


def grain(key: str, answer: Answer) -> Iterator[str]:
    if answer["is_set"]:
        yield f"{key} is {_value(answer['value'])}"
    else:
        yield _not_found(f"{key} is not set", answer)
    if answer.get("file"):
        yield f"Source: {_place(answer)}, last written {_ago(answer['changed'])}"
    elif answer.get("source"):
        yield f"Source: {answer['source']}"
    if "fresh" in answer:
        yield f"It is out of date: its source now gives {_value(answer['fresh'])}. Run saltutil.refresh_grains"
    elif answer.get("checked"):
        yield "It is current: its source was read again just now"
    if answer.get("minion_failure"):
        yield f"This is the master's copy, since the minion gave no answer: {answer['minion_failure']}"
    if answer.get("reported"):
        yield f"The minion's grains last changed on the master {_ago(answer['reported'])}"


def target(answers: Mapping[str, Answer], style: Style) -> str:
    blocks, matching = [], [minion for minion, answer in answers.items() if answer["matches"]]
    others = [minion for minion, answer in answers.items() if not answer["matches"]]
    for minions, verdict in ((matching, "matches"), (others, "does not match")):
        for minion in minions[:_MOST_TARGETS]:
            offline = ", but is offline" if minions is matching and answers[minion]["connected"] is False else ""
            blocks.append(_block(f"{minion} {verdict}{offline}", "\n".join(answers[minion]["why"]), style))
        if rest := minions[_MOST_TARGETS:]:
            blocks.append(_block(some_of(rest), "Likewise. --out json has them all", style))
    return "\n".join([*blocks, f"Matched {len(matching)} of {counted(len(answers), 'minion')}"])


def _why(each: Answer, causes: Mapping[str, Answer], told: set[str], indent: str) -> Iterator[str]:
    head, reason = f"{indent}{_named(each)}", _REASONS.get(each["reason"], each["reason"])
    if each["ran"]:
        result = {"unchanged": "changed nothing", "changed": "made changes", "failed": "failed"}[outcome(each)]
        because = "" if indent and each["reason"] == "order" else f". It ran because {reason}"
        yield f"{head} {result}, in {duration(each['duration'] / 1000)}{because}"
    else:
        yield f"{head} was skipped because {reason}"
    if each["tag"] in told:
        return
    told.add(each["tag"])
    if each["comment"] and not each["causes"]:
        yield from (f"{indent}  | {line}" for line in each["comment"].splitlines())
    if each["paths"]:
        yield f"{indent}  | Changed {some_of(each['paths'])}"
    if each["causes"] and len(indent) >= 2 * _DEEPEST_CAUSE:
        yield f"{indent}  --out json has the rest of the chain"
        return
    for tag in dict.fromkeys(each["causes"]):
        yield from _why(causes[tag], causes, told, f"{indent}  ") if tag in causes else ()


def _block(title: str, text: str, style: Style) -> str:
    return "\n    ".join([style.paint("cyan", style.safe(title)) + ":", *style.safe(text).split("\n")])


def _not_found(message: str, answer: Answer) -> str:
    return f"{message}. {answer['hint']}" if answer.get("hint") else message


def _named(each: Answer) -> str:
    name = f" {each['name']}" if each.get("name", each["id"]) != each["id"] else ""
    return f"'{each['id']}' ({each['function']}{name})"


def _place(each: Answer) -> str:
    return str(Position(each["file"], each["line"]))


def _job(run: Answer) -> str:
    return f"job {run['jid']} ({run['fun']}{' by ' + run['user'] if run['user'] else ''}, {_ago(run['started'])})"


def _value(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def _ago(then: float) -> str:
    seconds = max(time.time() - then, 0)
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    unit, length = next((each for each in units if seconds >= 2 * each[1]), ("second", 1))
    return f"{counted(int(seconds // length), unit)} ago"
