"""Say where a pillar key, a formula's value, a file or a grain comes from, why a state ran, or who matches a target."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from natron.changes.reach import Call, Target, ThroughMaster
from natron.cli import flags, subjects
from natron.cli.subjects import Audience
from natron.data.lookup import ABSENT, traverse
from natron.errors import CommandError, NatronError, UsageError, did_you_mean
from natron.node.node import Node
from natron.output import check_name
from natron.output.phrases import some_of
from natron.review.explain import wording
from natron.sdk.context import Job

_ABOUT = """
    Examples:
      natron explain pillar nginx:port
      natron explain value nginx:server:port nginx/map.jinja
      natron explain path /etc/nginx/nginx.conf --target 'web*'
      natron explain state restart-nginx --jid 20260102030405060708
      natron explain grain roles
      natron explain target -C 'web* and G@os:Debian'
      natron explain --graph --target web1 --out-file run.svg
"""
_SYNOPSIS = "pillar KEY | value KEY [FILE] | path PATH [SLS...] | state ID | grain KEY | target TARGET | --graph [JID]"
_FLAGS = [
    flags.Flag("--out --output", "out", "str", "text, or an outputter such as json or yaml"),
    flags.Flag("--graph", "graph", help="Draw a run as SVG, with its times and its critical path"),
    flags.Flag("--jid", "jid", "str", "The run to explain or draw, in place of the latest"),
    flags.Flag("-t --timeout", "timeout", "float", "Seconds to wait for minions"),
]
FORMAT = 1
Answers = dict[str, dict[str, Any]]


class _Reply(NamedTuple):
    value: Any = None
    failure: str | None = None


def main(argv: list[str]) -> int:
    line = flags.parse("explain", argv, _SYNOPSIS, about=_ABOUT, extra=[*subjects.FLAGS, *_FLAGS], groups=["target"])
    check_name(line["out"], "text")
    if line["graph"]:
        return _graph(line)
    kind, *words = line.words or [""]
    if kind not in _QUESTIONS:
        message = f"Say what to explain: {', '.join(_QUESTIONS)} or --graph"
        raise UsageError(message, hint=did_you_mean(kind, _QUESTIONS) or f"See {line.program} --help")
    if not words or not words[0] or (len(words) > 1 + (kind == "value") and kind != "path"):
        raise line.misuse(f"Name one {kind} to explain, in quotes if it has spaces")
    if line["jid"] and kind != "state":
        raise line.misuse("--jid goes with 'state' or --graph")
    if kind == "target" and line["target"]:
        raise line.misuse("Give the target as the word after 'target', without --target")
    name, audience = os.path.abspath(words[0]) if kind == "path" else words[0], subjects.audience(line)
    ask, text, is_found = _QUESTIONS[kind]
    answers = ask(line, audience, name)
    subjects.show(
        audience.opts,
        line["out"],
        lambda: {"format": FORMAT, kind: name, "minions": answers},
        lambda style: wording.by_minion(answers, name, text, style) if text else wording.target(answers, style),
    )
    is_answered = not any("failure" in answer or answer.get("journal_failure") for answer in answers.values())
    return int(not (is_answered and any(answer.get(key) for answer in answers.values() for key in is_found)))


def _pillar(line: flags.CommandLine, audience: Audience, key: str) -> Answers:
    from natron.review.explain.pillar import explain_pillar

    return {subject.id: explain_pillar(subject, key) for subject in audience.subjects}


def _value(line: flags.CommandLine, audience: Audience, key: str) -> Answers:
    from natron.review.explain.value import explain_value

    return {subject.id: explain_value(subject, key, *line.words[2:]) for subject in audience.subjects}


def _path(line: flags.CommandLine, audience: Audience, path: str) -> Answers:
    from natron.review.explain.path import managing_states

    replies, answers = _ask(line, audience, "journal.changes", path), {}
    names = [name for word in line.words[2:] for name in word.split(",") if name]
    for subject in audience.subjects:
        changes, failure = replies[subject.id]
        answer = managing_states(subject, path, names, [each["sls"] for each in changes or () if each["sls"]])
        answers[subject.id] = answer | {"changes": changes, "journal_failure": failure}
    return answers


def _state(line: flags.CommandLine, audience: Audience, name: str) -> Answers:
    replies = _ask(line, audience, "explain.state", name, line["jid"])
    return {minion: {"failure": failure} if failure else value for minion, (value, failure) in replies.items()}


def _grain(line: flags.CommandLine, audience: Audience, key: str) -> Answers:
    replies, answers = _ask(line, audience, "explain.grain", key), {}
    for subject in audience.subjects:
        answer, failure = replies[subject.id]
        if failure and subject.updated:
            value = traverse(subject.stored, key, ABSENT)
            is_set = value is not ABSENT
            answer = {"is_set": is_set, "value": value if is_set else None, "minion_failure": failure}
        answers[subject.id] = answer | {"reported": subject.updated} if answer else {"failure": failure}
    return answers


def _target(line: flags.CommandLine, audience: Audience, tgt: str) -> Answers:
    from natron.review.explain.target import explain_target

    return explain_target(audience.opts, audience.subjects, audience.fleet, tgt, line["tgt_type"] or "glob")


_QUESTIONS = {
    "pillar": (_pillar, wording.pillar, ["is_set"]),
    "value": (_value, wording.value, ["is_set"]),
    "path": (_path, wording.path, ["states", "changes"]),
    "state": (_state, wording.state, ["states"]),
    "grain": (_grain, wording.grain, ["is_set"]),
    "target": (_target, None, ["matches"]),
}
"""How each is asked and worded, and the keys of an answer that show that the thing was found."""


def _graph(line: flags.CommandLine) -> int:
    from natron.review.graph import critical_path, run_svg

    if len(line.words) + bool(line["jid"]) > 1:
        raise line.misuse("--graph takes one job id, or none for the latest run")
    audience = subjects.audience(line)
    replies = _ask(line, audience, "journal.show", line["jid"] or next(iter(line.words), "last"))
    runs = {minion: value for minion, (value, failure) in replies.items() if not failure}
    if not runs:
        raise CommandError("\n".join(dict.fromkeys(str(reply.failure) for reply in replies.values())))
    if line["out"] in (None, "text") and len(runs) > 1:
        raise line.misuse(f"A graph shows one minion's run. Choose among {some_of([*runs])} with --target")

    def data() -> dict[str, Any]:
        paths = {minion: [state["tag"] for state in critical_path(run)] for minion, run in runs.items()}
        return {"format": FORMAT, "minions": {name: run | {"critical_path": paths[name]} for name, run in runs.items()}}

    minion, run = next(iter(runs.items()))
    subjects.show(audience.opts, line["out"], data, lambda style: run_svg(run, minion))
    return 0


def _ask(line: flags.CommandLine, audience: Audience, fun: str, *args: Any) -> dict[str, _Reply]:
    """Run a function on each of the minions."""
    if audience.fleet is None:
        if audience.machine is None:
            return {
                each.id: _Reply(failure="a minion of a file of grains cannot be asked") for each in audience.subjects
            }
        [subject] = audience.subjects
        try:
            node = Node(audience.machine, master=subject.master)
            return {subject.id: _Reply(node.context(Job(fun)).call(fun, *args))}
        except NatronError as error:
            return {subject.id: _Reply(failure=str(error))}
    target = Target(line["target"] or line["id"] or "*", (line["target"] and line["tgt_type"]) or "glob")
    returns = ThroughMaster(audience.fleet, line["timeout"]).run(target, Call(fun, args))
    replies = dict.fromkeys((subject.id for subject in audience.subjects), _Reply(failure="it was not asked"))
    for minion in replies.keys() & returns.keys():
        each = returns[minion]
        failure = None if each.state == "done" else str(each.value) if each.answered else each.state
        replies[minion] = _Reply(None if failure else each.value, failure)
    return replies
