"""The minion that a question is about: this machine, or one that a master has stored grains for."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple, Unpack

from natron.config import Config, table
from natron.data.lookup import ABSENT, traverse
from natron.data.merge import deep_copy
from natron.errors import NatronError, Position, closest
from natron.fileserver.backends import open_backends
from natron.fileserver.roots import pillar_tree
from natron.node.node import Node
from natron.node.pillar import Choices, pillar_settings
from natron.pillar.compiler import compile_pillar
from natron.pillar.layers import Layer
from natron.pillar.scope import PillarScope
from natron.ports import CompiledPillar, FileClient, Link
from natron.review.faults import classify
from natron.review.findings import Finding, Level, shown_file
from natron.review.guard import Guard, GuardedContext
from natron.review.review import is_known
from natron.review.times import ignored_job, job_fault
from natron.schedule.book import named
from natron.sdk.context import Context, Job
from natron.wire.fleet import Fleet
from natron.wire.from_minion import CheckPillar
from natron.wire.from_operator import ReadCache

_HANDLES_ABSENCE = re.compile(r"\b(?:if|elif|or|set|for|default|d)\b")


class Subject(NamedTuple):
    """`stored` grains replace this machine's, and `given` ones are laid over either. `pillar` is an override."""

    opts: Config
    master: Link | None = None
    stored: Mapping[str, Any] | None = None
    updated: float | None = None
    given: Mapping[str, Any] = {}
    pillar: Mapping[str, Any] = {}
    files: FileClient | None = None

    @property
    def id(self) -> str:
        return self.opts.id

    @property
    def is_local(self) -> bool:
        """Whether the trees are on this machine."""
        return not self.master or self.opts.file_client == "local"

    @property
    def lacks_grains(self) -> bool:
        """Whether it is known by name only, as when it has never reported to its master."""
        return self.stored is not None and self.updated is None and not self.given

    @property
    def pillar_choices(self) -> dict[str, Any]:
        return {key: self.opts.get(key) for key in ("saltenv", "pillarenv")} | {"override": dict(self.pillar)}

    def real_grains(self) -> MutableMapping[str, Any]:
        """Its grains as a job sees them, with those of `_grains` modules."""
        grains = Node(self.opts).context(Job("explain")).grains if self.stored is None else dict(self.stored)
        grains.update(self.given)
        return grains


def stored_subjects(opts: Config, fleet: Fleet, tgt: str | list[str], tgt_type: str) -> Iterator[Subject]:
    """Each accepted minion that a target names, with the master's trees and the grains that it last reported."""
    settings, files = table.defaults("minion") | opts, open_backends(opts)
    for minion, grains, updated in list(fleet.follow(ReadCache(kind="grains", tgt=tgt, tgt_type=tgt_type))):
        own = opts.copy(**settings | {"id": minion})
        yield Subject(own, stored=grains | {"id": minion}, updated=updated, files=files)


def listed_subjects(model: Subject, fleet: Mapping[str, Any], updated: float) -> list[Subject]:
    """A subject like `model` for each minion in the output of `grains.items`. One that gave no answer has no grains."""
    subjects = []
    for minion, grains in fleet.items():
        known, when = (grains, updated) if isinstance(grains, dict) else ({}, None)
        opts = model.opts.copy(id=str(minion))
        subjects.append(model._replace(opts=opts, stored=known | {"id": opts.id}, updated=when, given={}))
    return subjects


def masters_subject(opts: Config, **settings: Any) -> Subject:
    """This machine as a minion of a master's trees, while that master is not there to keep its git remotes fresh."""
    return Subject(opts.copy(**table.defaults("minion") | opts | settings), files=open_backends(opts, fetch=True))


def varied(subjects: list[Subject], most: int) -> list[Subject]:
    """At most `most`, taken in turn from each group that shares a system and, digits aside, a name."""
    groups: dict[tuple[str, str], list[Subject]] = {}
    for each in subjects:
        groups.setdefault((re.sub(r"\d+", "", each.id), str((each.stored or {}).get("osfinger"))), []).append(each)
    in_turn = (each for row in itertools.zip_longest(*groups.values()) for each in row if each)
    return sorted(itertools.islice(in_turn, most), key=lambda each: each.id)


def guarded_context(subject: Subject, guard: Guard) -> GuardedContext:
    """A context with the subject's grains, pillar and tree, in which nothing acts."""
    files = subject.files or Node(subject.opts, master=subject.master).context(Job("check")).fileserver
    stored = None if subject.stored is None else deep_copy(dict(subject.stored))
    ctx = GuardedContext(Settled(subject.opts, grains=stored, fileserver=files), guard)
    ctx.grains.update(subject.given)
    if stored is None and not subject.given:
        for module in ctx.custom.of_kind("grains"):
            guard.lacks_data = True
            message = "These custom grains were not computed, so what depends on them is not checked"
            file = shown_file(ctx, module.source, ctx.saltenv)
            guard.findings.append(Finding("not-run", "note", message, file, 1, "Give them with --grains FILE"))
    if subject.lacks_grains:
        guard.lacks_data = True
        guard.findings.append(Finding("not-run", "note", f"There are no grains of {subject.id} yet"))
    choices = subject.pillar_choices
    if subject.master and not subject.is_local:
        answer = subject.master.ask(CheckPillar(grains=dict(ctx.grains), **choices))
    else:
        answer = check_pillar(subject.opts, subject.id, ctx.grains, files=files, **choices)
    guard.findings += [Finding(*fields) for fields in answer["findings"]]
    guard.files.update(answer["files"])
    guard.lacks_data |= not answer["complete"]
    ctx.secrets.add(*answer["secrets"])
    ctx.pillar = _WatchedPillar(answer["data"], guard)
    guard.on_missing_pillar = ctx.pillar.report_if_missing
    return ctx


def check_pillar(
    opts: Config,
    minion_id: str,
    grains: MutableMapping[str, Any],
    files: FileClient | None = None,
    **chosen: Unpack[Choices],
) -> dict[str, Any]:
    """A pillar rendered under guard, with its findings, as plain data. A master does this for a minion that checks."""
    opts, guard = pillar_settings(opts, minion_id, chosen), Guard()
    ctx = GuardedContext(Settled(opts, grains=grains, fileserver=files), guard)
    ctx.grains["id"] = minion_id
    scope = PillarScope(ctx, pillar_tree(opts), None, lambda kind, family: None)
    errors: list[NatronError] = []
    try:
        compiled, layers = compile_pillar(scope, chosen.get("override") or {}, errors)
    except NatronError as error:
        compiled, layers, errors = CompiledPillar({}, [], []), Layer({}), [error]
    for name, job in named(compiled.data.get("schedule")).items():
        if is_known(job) and (why := job_fault(name, job, ctx.grains, compiled.data)):
            origin = [Position("pillar"), *(each.position for each in layers.origins(["schedule", name]))][-1]
            file, message = shown_file(scope, origin.file, opts.pillarenv or "base"), ignored_job(name, why)
            is_unsure = bool(errors) or guard.lacks_data or origin.file in guard.unsure
            level: Level = "warning" if is_unsure else "error"
            guard.findings.append(Finding("invalid-schedule", level, message, file, origin.line))
    for fault in errors:
        place = fault.position
        shown, line = (shown_file(scope, place.file, opts.pillarenv or "base"), place.line) if place else (None, None)
        is_unsure = guard.lacks_data or any(each and each.file in guard.unsure for each in (place, *fault.chain))
        rule, level = classify(fault, is_unsure=is_unsure, default="render-error")
        guard.findings.append(Finding(rule, level, fault.message, shown, line, fault.hint))
    if files is None and opts.master_tops:
        guard.findings.append(Finding("not-run", "note", "master_tops was not run, so its states are not checked"))
    return {
        "data": compiled.data,
        "secrets": compiled.secrets,
        "findings": ctx.secrets.redact([list(finding) for finding in guard.findings]),
        "files": sorted(guard.files),
        "has_stand_ins": bool(guard.unsure or guard.lacks_data),
        "complete": not (errors or guard.unsure or guard.lacks_data),
    }


class Settled(Node):
    """Its pillar is the context's own: rendering another, at a template's request, would escape the guard."""

    def current_pillar(self, ctx: Context) -> CompiledPillar:
        return CompiledPillar({}, [], [])

    def compile_pillar(
        self, ctx: Context, *, saltenv: str | None, pillarenv: str | None, override: dict[str, Any] | None
    ) -> CompiledPillar:
        if isinstance(ctx, GuardedContext) and (override or pillarenv not in (None, self.opts.pillarenv)):
            ctx.guard.withhold("The render of another pillar")
        return CompiledPillar(dict(ctx.pillar), [], [])


class _WatchedPillar(dict[str, Any]):
    """Reports a template that reads an absent key with no default, which would silently give None or ''."""

    def __init__(self, data: Mapping[str, Any], guard: Guard) -> None:
        super().__init__(data)
        self._guard = guard

    def get(self, key: Any, *default: Any) -> Any:
        if (
            not default
            and key not in self
            and f"{key}" in (self._guard.running_text() if self._guard.open_documents else "")
        ):
            self.report_if_missing(key)
        return super().get(key, *default)

    def report_if_missing(self, key: Any) -> None:
        if not self._guard.open_documents or traverse(self, key, ABSENT) is not ABSENT:
            return
        hint, text = closest_key(self, str(key)), self._guard.running_text()
        if (hint and str(key) in text) or not _HANDLES_ABSENCE.search(text):
            message = f"The pillar key '{key}' is not set, and this lookup has no default"
            self._guard.note_here("undefined-pillar", "warning", message, hint or "Set the key, or give a default")

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def closest_key(data: Any, key: str, delimiter: str = ":") -> str | None:
    """A hint that respells the first step of `key` that is not there."""
    steps = key.split(delimiter)
    for depth, step in enumerate(steps):
        if not isinstance(data, Mapping):
            break
        if (inner := traverse(data, [step], ABSENT)) is ABSENT:
            close = closest(step, map(str, data))
            return f"Did you mean '{delimiter.join([*steps[:depth], close, *steps[depth + 1 :]])}'?" if close else None
        data = inner
    return None
