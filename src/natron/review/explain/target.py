"""Who matches a target, and why."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from natron.config import Config
from natron.data.secrets import Secrets
from natron.node.node import Node
from natron.review.subject import Subject
from natron.sdk.context import Job
from natron.target.matchers import compile_target
from natron.wire.fleet import Fleet
from natron.wire.from_operator import ReadCache


def explain_target(
    opts: Config, subjects: Sequence[Subject], fleet: Fleet | None, tgt: str, tgt_type: str
) -> dict[str, dict[str, Any]]:
    """A fleet is judged by the grains and pillars that its master holds, as a job's target would be."""
    matcher = compile_target(tgt, tgt_type, nodegroups=opts.nodegroups)
    stored: dict[str, Mapping[str, Any]] = {}
    if fleet and matcher.needs_pillar:
        stored = {name: data for name, data, _ in fleet.follow(ReadCache(kind="pillar", tgt="*", tgt_type="glob"))}
    connected, answers = fleet.targets("*") if fleet else {}, {}
    for subject in subjects:
        grains, pillar, secrets = subject.real_grains(), stored.get(subject.id, {}), Secrets()
        if not fleet and matcher.needs_pillar:
            ctx = Node(subject.opts, master=subject.master, grains=grains).context(Job("explain"))
            pillar, secrets = ctx.compile_pillar(**subject.pillar_choices).data, ctx.secrets
        answers[subject.id] = {
            "matches": matcher(subject.id, grains, pillar),
            "why": secrets.redact(matcher.explain(subject.id, grains, pillar)).splitlines(),
            "connected": connected.get(subject.id),
        }
    return answers
