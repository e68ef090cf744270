"""Take back a state run: files, links, folders, modes and owners, and what else is safe."""

from __future__ import annotations

import sys

from natron.changes.reach import Call, Target, narrowed
from natron.changes.undoing import Answers, changed_nothing, read_answers, run_id, undo_as_text
from natron.cli import flags, scope
from natron.cli.returns import no_minions
from natron.errors import CommandError
from natron.output.phrases import counted
from natron.wire.fleet import GetJob

_ABOUT = """
    JID names a job or a roll-out, and 'last' the latest run that changed something. It lists the steps and asks
    first. A minion on which something has been changed again since undoes nothing, unless it is told what to do.

    Examples:
      natron undo last
      natron undo 20260102030405060708 --target 'web*' --yes
      natron undo --local last --test
"""
_FLAGS = [
    flags.Flag("-y --yes", "yes", help="Do not ask first"),
    flags.Flag("--test --dry-run", "test", help="Only list the steps"),
    flags.Flag("--force", "force", help="Overwrite later changes"),
    flags.Flag("--keep-edits", "keep_edits", help="Leave what has been changed since, and undo the rest"),
    flags.Flag("-T --target", "target", "str", "Only on these minions"),
    flags.Flag("--each", "each", help="With 'last': each minion's own latest run, not the fleet's"),
]


def main(argv: list[str]) -> int:
    line = scope.parse("undo", argv, "JID|last", _ABOUT, _FLAGS)
    if len(line.words) != 1 or not (line.words[0] == "last" or line.words[0].isdecimal()):
        raise line.misuse("Name one job by its id, or say 'last'")
    if line["force"] and line["keep_edits"]:
        raise line.misuse("--force overwrites later changes and --keep-edits keeps them: choose one")
    where, jid = scope.Scope.open(line), line.words[0]
    if line["target"] and not where.fleet:
        raise line.misuse("--target needs a master")
    own_target = None if line["target"] else _target_of_job(where, jid)
    target = where.target(line["target"]) if line["target"] else own_target or Target()
    options = {"force": bool(line["force"]), "keep_edits": bool(line["keep_edits"])}
    if not (returns := where.run(target, Call("journal.undo", [jid], options | {"test": True}))):
        return no_minions()
    answers = read_answers(returns)
    if all(answer["status"] == "unknown" for answer in answers.values()):
        raise CommandError(next(iter(answers.values()))["comment"], hint="The function journal.runs lists what it has")
    if own_target:
        answers = _without_idle(where, jid, answers)
    else:
        answers = _of_one_run(answers, only_latest=jid == "last" and not line["each"])
    due = {minion: answer for minion, answer in answers.items() if answer["status"] == "pending"}
    if due and not line["test"]:
        if not line["yes"] and not _is_confirmed(where, answers, len(due)):
            return 1
        runs: dict[str, list[str]] = {}
        for minion, answer in due.items():
            runs.setdefault(run_id(answer), []).append(minion)
        for run, minions in runs.items():
            returns = where.run(narrowed(where.reach, target, minions), Call("journal.undo", [run], options))
            answers |= read_answers(returns, minions)
    where.show(answers, lambda style: undo_as_text(answers, style))
    if any(answer["status"] == "refused" for answer in answers.values()):
        print("Hint: --force overwrites the later changes, and --keep-edits undoes only the rest", file=sys.stderr)
    return int(not all(answer["result"] for answer in answers.values()))


def _target_of_job(where: scope.Scope, jid: str) -> Target | None:
    job = where.fleet.ask(GetJob(jid)) if where.fleet else None
    return narrowed(where.reach, Target(job["tgt"], job["tgt_type"]), job["states"]) if job else None


def _without_idle(where: scope.Scope, jid: str, answers: Answers) -> Answers:
    """A minion with no journal of the job is in order only if the master knows that it changed nothing."""
    if not where.fleet or all(answer["status"] != "unknown" for answer in answers.values()):
        return answers
    idle = {each.minion for each in where.fleet.stored(jid) if changed_nothing(each)}
    return {name: each for name, each in answers.items() if each["status"] != "unknown" or name not in idle}


def _of_one_run(answers: Answers, only_latest: bool) -> Answers:
    """Leave out the minions that the run did not reach. A fleet's last run is one job, not one on each minion."""
    known = sorted((answer for answer in answers.values() if answer["jid"]), key=lambda answer: str(answer["jid"]))
    if all(isinstance(answer.get("age"), float) for answer in known):  # A job's id is only the time of day.
        known.sort(key=lambda answer: -answer["age"])
    wanted = set(map(run_id, known[-1:] if only_latest else known))
    return {name: each for name, each in answers.items() if each["status"] == "error" or run_id(each) in wanted}


def _is_confirmed(where: scope.Scope, answers: Answers, count: int) -> bool:
    where.say(lambda style: undo_as_text(answers, style))
    place = f" on {counted(count, 'minion')}" if where.fleet else ""
    print(f"\nUndo this{place}? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin and sys.stdin.readline().strip().lower() in ("y", "yes"):
        return True
    print("Nothing was undone. --yes skips the question.", file=sys.stderr)
    if where.wants_data:
        where.show(answers, str)
    return False
