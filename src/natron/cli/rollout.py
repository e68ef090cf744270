"""Run a function on a canary, then in batches, with a health check, a failure budget and undo."""

from __future__ import annotations

import contextlib
import shlex
import sys

from natron.changes.reach import Call, Target, ThroughMaster
from natron.changes.rollout import Batch, Policy, Rollout
from natron.changes.saved import load_plan
from natron.changes.shares import Share
from natron.changes.undoing import undo_as_text
from natron.changes.wording import indented
from natron.cli import flags, scope
from natron.cli.returns import no_minions
from natron.data.arguments import parse_arguments
from natron.errors import LinkError, RefusedError
from natron.output.phrases import counted, some_of
from natron.output.text import Style
from natron.wire.from_operator import ListAgents

_ABOUT = """
    Each batch ends, and passes its check, before the next begins. It stops when the canary fails, or when more
    minions have failed than the budget allows. Minions that are offline are left out and reported.

    Examples:
      natron rollout 'web*' state.apply nginx --check 'service.status nginx' --undo
      natron rollout 'web*' state.apply -b 10 --max-failures 5% --check 'cmd.run "curl -fsS localhost/health"'
      natron rollout --plan nginx.plan --canary 2
"""
_FLAGS = [
    flags.Flag("--plan", "plan", "str", "Apply the saved plan in this file, with no target or function"),
    flags.Flag("--canary", "canary", "str", "How many minions go first, or a percentage; 1 unless given"),
    flags.Flag("-b --batch --batch-size", "batch", "str", "How many go in each later batch; 25% unless given"),
    flags.Flag("--max-failures", "budget", "str", "How many may fail before it stops; 0 unless given"),
    flags.Flag("--check --health-check", "check", "str", "A function, with arguments, that a healthy minion passes"),
    flags.Flag("--batch-wait", "wait", "float", "Seconds to wait after a batch, before its check"),
    flags.Flag("--check-timeout", "patience", "float", "Seconds to keep trying a check that fails"),
    flags.Flag("--undo", "undo", help="If it stops, undo the state run on every minion that it reached"),
]


def main(argv: list[str]) -> int:
    line = scope.parse("rollout", argv, "TARGET FUNCTION [ARGUMENTS...]", _ABOUT, _FLAGS)
    policy = _policy(line)
    where = scope.Scope.open(line)
    target, minions, call = _work(where)
    if policy.undo and not call.fun.startswith("state."):
        raise line.misuse(f"--undo takes back state runs, and cannot take back {call.fun}")
    if not minions:
        return no_minions()
    if policy.undo and (salts := _salt_minions(where, [minion for minion, is_up in minions.items() if is_up])):
        hint = "Leave out --undo, or make them native with natron run manage.adopt"
        raise RefusedError(f"--undo needs native minions, but Salt's runs on {some_of(salts)}", hint=hint)
    rollout = Rollout(where.run, minions, policy)

    def announce(jid: str) -> None:
        if not rollout.id:
            rollout.id = jid
            where.say(lambda style: f"Roll-out {jid}: {style.safe(call.fun)} on {counted(rollout.total, 'minion')}")

    try:
        with where.reach.in_stages(target, call, rollout.stages) as step:
            for batch in rollout.batches(lambda: where.follow(step, announce)):
                where.say(lambda style, batch=batch: _batch(rollout, batch, style))  # type: ignore[misc]
    except (KeyboardInterrupt, LinkError):
        if rollout.id:
            print(f"No further batch starts. To take back what has run: natron undo {rollout.id}", file=sys.stderr)
        raise
    where.say(lambda style: _ending(rollout, call, style))
    if rollout.stopped and policy.undo:
        answers = rollout.undo()
        where.say(lambda style: f"\nUndoing it:\n{undo_as_text(answers, style)}")
        if left := [minion for minion, answer in answers.items() if not answer["result"]]:
            where.say(lambda style: style.paint("light_red", style.safe(f"\nNot wholly undone on {some_of(left)}")))
    data = rollout.as_data()
    if where.wants_data:
        where.show(data, str)
    return int(not data["result"])


def _salt_minions(where: scope.Scope, minions: list[str]) -> list[str]:
    """A caller with an access list may not ask. Such a minion then refuses the undo itself."""
    if where.opts.salt_minions and minions and isinstance(where.reach, ThroughMaster):
        with contextlib.suppress(RefusedError):
            agents = where.reach.fleet.ask(ListAgents(minions, "list"))
            return [minion for minion, agent in agents.items() if agent["kind"] == "salt"]
    return []


def _policy(line: flags.CommandLine) -> Policy:
    shares = {}
    for dest, flag in (("canary", "--canary"), ("batch", "--batch"), ("budget", "--max-failures")):
        try:
            if line[dest] is not None:
                shares[dest] = Share.parse(line[dest])
        except ValueError as error:
            raise line.misuse(f"{flag} must be {error}, not '{line[dest]}'") from None
    if "batch" in shares and not shares["batch"].amount:
        raise line.misuse("--batch must be above 0")
    wait, patience = line["wait"] or 0, line["patience"] or 0
    if not (0 <= wait <= 86400 and 0 <= patience <= 86400):
        raise line.misuse("--batch-wait and --check-timeout take from 0 to 86400 seconds")
    if patience and line["check"] is None:
        raise line.misuse("--check-timeout goes with --check")
    try:
        check = None if line["check"] is None else _call(shlex.split(line["check"]))
    except ValueError as error:
        raise line.misuse(f"--check cannot be read: {error}") from None
    return Policy(**shares, check=check, wait=wait, patience=patience, undo=bool(line["undo"]))


def _call(words: list[str]) -> Call:
    if not words or "." not in words[0]:
        raise ValueError("it must begin with a function, such as state.apply or cmd.run")
    return Call(words[0], *parse_arguments(words[1:]))


def _work(where: scope.Scope) -> tuple[Target, dict[str, bool], Call]:
    line = where.line
    if line["plan"]:
        if line.words:
            raise line.misuse("--plan takes no target or function: the plan names its own")
        plan = load_plan(line["plan"])
        known = where.reach.targets(Target.of(plan.minions))
        return plan.target, dict.fromkeys(plan.minions if where.fleet else (), False) | known, plan.call
    target, words = where.split_target(line.words)
    try:
        call = _call(words)
    except ValueError:
        raise line.misuse("Name a target and a function, as in 'web*' state.apply") from None
    return target, dict(sorted(where.reach.targets(target).items())), call


def _batch(rollout: Rollout, batch: Batch, style: Style) -> str:
    label = "canary" if batch.is_canary else f"batch {sum(not each.is_canary for each in rollout.done)}"
    runs = [each.summary for each in batch.returns.values() if each.summary.states is not None]
    changed = sum(bool(run.changed) for run in runs)
    well = len(batch.returns) - len(batch.failures)
    told = [style.paint("green", f"{well} {'healthy' if rollout.policy.check else 'done'}")] if well > 0 else []
    told += [style.paint("red", f"{len(batch.failures)} failed")] if batch.failures else []
    told += [f"{changed} changed"] if runs else []
    lines = [f"{label:<9} {style.safe(some_of(list(batch.returns)))}: {', '.join(told)}"]
    causes: dict[str, list[str]] = {}
    for minion, why in batch.failures.items():
        causes.setdefault(why, []).append(minion)
    for why, minions in causes.items():
        lines += indented(style.paint("red", style.safe(f"{some_of(minions)}: {why[:2000]}")), 10)
    return "\n".join(lines)


def _ending(rollout: Rollout, call: Call, style: Style) -> str:
    failed = len(rollout.failures)
    if rollout.stopped:
        lines = [style.paint("light_red", f"Stopped: {rollout.stopped}")]
    else:
        within = f", and {failed} failed within the budget of {rollout.allowed}" if failed else ""
        lines = [f"Rolled out to {counted(rollout.total - failed, 'minion')}{within}"]
    for what, minions in (("Not started", rollout.waiting), ("Offline, so left out", rollout.offline)):
        if minions:
            lines.append(f"{what}: {style.safe(some_of(minions))}")
    if rollout.stopped and rollout.id and not rollout.policy.undo and call.fun.startswith("state."):
        lines.append(f"To take it back: natron undo {rollout.id}")
    return "\n".join(lines)
