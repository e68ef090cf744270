"""Which Salt minions can go native now: those whose own highstate has nothing that Natron lacks."""

from __future__ import annotations

import contextlib
from functools import partial

from natron.config import Config
from natron.errors import LinkError, RefusedError
from natron.review.check import compile_states
from natron.review.guard import Guard
from natron.review.migration.judge import Judge
from natron.review.migration.verdict import Migration
from natron.review.subject import Subject, guarded_context, stored_subjects
from natron.wire.fleet import local_fleet
from natron.wire.from_operator import ListAgents

_KERNELS = ("Linux", "FreeBSD")


def judge_hosts(opts: Config) -> dict[str, str | None]:
    """What keeps each Salt minion on Salt, or None. Only a running Natron master knows the minions."""
    fleet = local_fleet(opts.paths.socket)
    with contextlib.suppress(LinkError, RefusedError):
        names = [name for name, agent in fleet.ask(ListAgents()).items() if agent["kind"] == "salt"]
        return {each.id: _obstacle(each) for each in (stored_subjects(opts, fleet, names, "list") if names else ())}
    return {}


def _obstacle(subject: Subject) -> str | None:
    if not (kernel := (subject.stored or {}).get("kernel")):
        return "The master has no grains of it yet"
    if kernel == "proxy":
        return "It is a proxy minion, which moves by starting natron proxy in its place"
    if kernel not in _KERNELS:
        return f"Natron has no minion for {kernel}"
    guard, report = Guard(), Migration()
    ctx = guarded_context(subject, guard)
    judge, review = Judge(ctx, report), compile_states(ctx, ()).review
    for chunk in review.chunks:
        judge.state(chunk, partial(review.position, chunk), is_rendered=True)
    found = [finding for finding, _ in report.entries()] + guard.findings
    faults = [each for each in found if each.level == "error" or each.rule in ("render-error", "unknown-function")]
    if not faults:
        return None
    return ctx.secrets.redact(": ".join(filter(None, [faults[0].place, faults[0].message])))
