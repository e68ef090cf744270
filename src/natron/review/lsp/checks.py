"""The two checks behind an editor's findings: a quick one of the file being typed, and then `check` of everything."""

from __future__ import annotations

import contextlib
import fnmatch
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from natron.engine.compiler import paused_collector
from natron.engine.tree import is_glob
from natron.errors import NatronError, Position
from natron.fileserver.roots import pillar_tree
from natron.pillar.scope import PillarScope
from natron.review.check import check, compile_states, inspect_states
from natron.review.findings import Finding, Report, shown_file
from natron.review.guard import Guard, GuardedContext
from natron.review.lsp.cursor import declared_ids
from natron.review.lsp.trees import TreeFile, Trees
from natron.review.review import Review, is_known
from natron.review.sources import source_urls
from natron.review.subject import guarded_context

_TEMPLATES = (".jinja", ".jinja2", ".j2")
_MOST_USERS = 5


class State(NamedTuple):
    id: str
    name: str
    function: str
    sls: str
    place: Position
    sources: tuple[str, ...] = ()


class Run(NamedTuple):
    """States that `check` compiles together: a minion's highstate, or a file outside it with what that includes."""

    minion: str
    is_alone: bool
    is_foreign: bool
    files: set[str]
    states: list[State]


class Survey(NamedTuple):
    findings: list[Finding]
    runs: list[Run]

    def run_of(self, file: str) -> Run | None:
        return next((run for run in self.runs if file in run.files), None)


def survey(trees: Trees, opened: Sequence[TreeFile]) -> Survey:
    """What `natron check` finds, and the faults of syntax in open files that it does not read."""
    runs: list[Run] = []
    seen: dict[str, set[str]] = {}

    def note(review: Review) -> None:
        minion, files = review.ctx.opts.id, review.ctx.guard.files
        new = {trees.on_disk(file) for file in files - seen.get(minion, set())}
        states = list(_states(trees, review))
        runs.append(Run(minion, minion in seen, review.is_foreign, new, [*states, *_uncompiled(trees, new, states)]))
        seen[minion] = set(files)

    subjects = trees.subjects()
    report = check(subjects, also=note)
    findings, read = _placed(trees, report), set(map(trees.on_disk, report.files))
    if unread := [file for file in opened if file.local not in read]:
        ctx, taken = guarded_context(subjects[0], Guard()), {(each.file, each.line) for each in findings}
        findings += [each for each in _syntax_faults(trees, ctx, unread) if (each.file, each.line) not in taken]
    return Survey(findings, runs)


def preview(trees: Trees, file: TreeFile, known: Survey) -> list[Finding]:
    """One file's findings, from compiling only it and the files whose states it mentions."""
    users = [] if file.root.is_pillar else [file] if file.sls else _users(trees, file, known)
    run = known.run_of((users or [file])[0].local)
    subjects, guard = trees.subjects(), Guard()
    with paused_collector():
        ctx = guarded_context(next((each for each in subjects if run and each.id == run.minion), subjects[-1]), guard)
        if users and run:
            saltenv = users[0].root.saltenv
            names = _with_relatives(ctx, [each for each in users if each.local in run.files], run)
            compiled = compile_states(ctx, names, saltenv, is_alone=run.is_alone, is_foreign=run.is_foreign)
            inspect_states(compiled.review)
    report = Report()
    kept = (each for each in guard.findings if not (run and run.is_foreign and each.rule == "undefined-pillar"))
    report.add(Finding(*ctx.secrets.redact(each)) for each in kept)
    findings = [each for each in _placed(trees, report) if each.file == file.local]
    is_read = file.local in map(trees.on_disk, guard.files)
    return findings if findings or is_read else list(_syntax_faults(trees, ctx, [file]))


def _placed(trees: Trees, report: Report) -> list[Finding]:
    """Each finding with the full path of its file, and with its minions if it is not true of all."""
    findings = []
    for finding, minions in report.entries():
        if 0 < len(minions) < len(report.minions):
            finding = finding._replace(message=f"{finding.message} (on {', '.join(minions)})")
        if finding.file and os.path.isfile(finding.file):
            findings.append(finding._replace(file=trees.on_disk(finding.file)))
        else:
            findings.append(finding._replace(file=None, message=f"{finding.place}: {finding.message}".lstrip(": ")))
    return findings


def _states(trees: Trees, review: Review) -> Iterator[State]:
    for chunk in review.chunks:
        low, place = chunk.low, review.position(chunk)
        id, name = review.ctx.secrets.redact([str(low["__id__"]), str(low["name"])])
        if is_known(id):
            place, sources = place._replace(file=trees.on_disk(place.file)), source_urls(low.get("source"))
            yield State(id, name, chunk.function, str(low.get("__sls__")), place, tuple(sources))


def _uncompiled(trees: Trees, paths: set[str], compiled: list[State]) -> Iterator[State]:
    """States that only the text shows, as their file does not render or has them for other minions."""
    known = {(state.id, state.place.file) for state in compiled}
    for file in filter(None, map(trees.locate, sorted(paths))):
        if file.sls and not file.root.is_pillar and file.path != trees.top_file:
            for id, function, line in declared_ids(trees.text(file).split("\n")):
                if (id, file.local) not in known:
                    yield State(id, id, function, file.sls, Position(file.local, line))


def _users(trees: Trees, file: TreeFile, known: Survey) -> list[TreeFile]:
    """Some SLS files that a template is likely to be rendered for: as their source, or else as an import."""
    states, url = [state for run in known.runs for state in run.states], f"salt://{file.path}"
    own = [state for state in states if any(map(url.startswith, state.sources))]
    folder = file.local.removesuffix(file.path.partition("/")[2] or file.path)
    paths = dict.fromkeys(state.place.file for state in own or states if own or state.place.file.startswith(folder))
    users = [user for user in map(trees.locate, paths) if user and user.sls]
    naming = [] if own else [user for user in users if Path(file.path).name in trees.text(user)]
    return (naming or users)[:_MOST_USERS]


def _with_relatives(ctx: GuardedContext, files: Sequence[TreeFile], run: Run) -> list[str]:
    """The files' names, with those of the files that their requisites, `extend`s and paths may refer to."""
    words: set[str] = set()
    for file in files:
        with contextlib.suppress(NatronError):  # Compiling reports it.
            words.update(_words(ctx.renderer.render_sls(file.path, file.root.saltenv, sls=str(file.sls)).data))
    globs = [word for word in words if is_glob(word) and len(word) > 1 and not any(map(str.isspace, word))]

    def is_mentioned(label: str) -> bool:
        return label in words or any(fnmatch.fnmatchcase(label, glob) for glob in globs)

    own = [str(file.sls) for file in files]
    related = (each.sls for each in run.states if each.sls in own or any(map(is_mentioned, (*each[:2], each.sls))))
    return list(dict.fromkeys([*related, *own]))


def _words(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for each in (*data, *data.values()) if isinstance(data, dict) else data:
            yield from _words(each)
    else:
        yield str(data)


def _syntax_faults(trees: Trees, ctx: GuardedContext, files: Iterable[TreeFile]) -> Iterator[Finding]:
    """What is wrong whatever the data, in files that are for other minions or for the master."""
    for file in files:
        saltenv = file.root.saltenv
        scope = PillarScope(ctx, pillar_tree(ctx.opts), None, lambda kind, family: None) if file.root.is_pillar else ctx
        if not (local := scope.fileserver.local_path(file.path, saltenv)):
            continue
        content, renderer = Path(local).read_bytes(), ctx.make_renderer(scope)
        try:
            if file.sls:
                renderer.render_sls(file.path, saltenv, sls=file.sls)
            elif file.path.endswith(_TEMPLATES):
                renderer.render_template(content, source=file.path, saltenv=saltenv, path=file.path)
        except NatronError as error:
            is_plain = b"{{" not in content and b"{%" not in content
            if error.position and error.code in ("syntax", "yaml"):
                shown = trees.on_disk(shown_file(scope, error.position.file, saltenv))
                level: Any = "error" if error.code == "syntax" or is_plain else "warning"
                if shown == file.local:
                    yield Finding("render-error", level, error.message, shown, error.position.line, error.hint)
