"""Finds the faults of a tree for one minion, with no run."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from natron.config.files import read_text
from natron.engine.compiler import Compiler, paused_collector
from natron.engine.top import all_listed
from natron.engine.tree import is_glob
from natron.errors import Code, NatronError, did_you_mean
from natron.fileserver.urls import sls_names
from natron.review.arguments import check_arguments
from natron.review.findings import Finding, Report, local_file, shown_file
from natron.review.guard import Guard, GuardedContext
from natron.review.kinds import kind_of, reads_data, separate_environments, text_of
from natron.review.orchestration import check_step
from natron.review.paths import check_paths
from natron.review.reactors import ReactorFile, check_reactor, configured_reactors
from natron.review.review import Review, is_known, saltenv_of
from natron.review.settings import setting_position
from natron.review.sources import check_sources
from natron.review.subject import Subject, guarded_context
from natron.review.times import ignored_job, job_fault
from natron.review.unknown import UNKNOWN
from natron.schedule.book import named

_NOT_STATES = ("pillar", "test", "tests")
"""Folders whose SLS files are usually data or tests. They are checked only when named or included."""
_FOR_WANT_OF_DATA: tuple[Code, ...] = ("undefined-member", "missing-file", "wrong-shape")
Inspector = Callable[[Review], None]


class Compiled(NamedTuple):
    review: Review
    read: set[tuple[str, str]]
    """The environment and name of each SLS that it took in."""


def check(subjects: Sequence[Subject], names: Sequence[str] = (), also: Inspector = lambda review: None) -> Report:
    """Check the named SLS files together, or else what the top file assigns and then every other file on its own."""
    report, read = Report(), set[tuple[str, str]]()

    def inspect(review: Review) -> None:
        inspect_states(review)
        also(review)

    for subject in subjects:
        found: list[Finding] = []
        for ctx in contexts(subject, names):
            with paused_collector():
                compiled = compile_states(ctx, names)
                inspect(compiled.review)
                read |= compiled.read
                if not names and subject is subjects[-1]:
                    _check_the_rest(ctx, read, inspect, _check_settings(ctx))
                    _check_other_targets(ctx)
                _check_custom_modules(ctx)
            report.files |= ctx.guard.files
            found += (Finding(*ctx.secrets.redact(each)) for each in ctx.guard.findings)
        report.add(found, subject.id)
    return report


def contexts(subject: Subject, names: Sequence[str] = ()) -> Iterator[GuardedContext]:
    """One, or one for each environment if the top files are keyed `{{ saltenv }}:`, starting with `base`.

    Such a top file is the same on every branch, and each minion or run picks one. Merged, they would clash.
    """
    ctx = guarded_context(subject, Guard())
    if names or not (envs := separate_environments(ctx.opts, ctx.fileserver)):
        yield ctx
        return
    for env in envs:
        yield guarded_context(subject._replace(opts=subject.opts.copy(saltenv=env)), Guard())


def compile_states(
    ctx: GuardedContext, names: Sequence[str], saltenv: str = "", *, is_alone: bool = False, is_foreign: bool = False
) -> Compiled:
    """Compile named files, or the highstate. A file taken alone may rely on others that usually come with it.

    A reactor file among them is checked here, and gives no states.
    """
    tree, env = Compiler(ctx).tree, saltenv or ctx.saltenv
    paths = {name: path for name in names if (path := tree.path_of(name, env))}
    texts = {name: text_of(ctx.fileserver, path, env) for name, path in paths.items()}
    kinds = {name: kind_of(path, texts[name]) for name, path in paths.items()}
    others = [name for name in names if kinds.get(name) != "reactor"]
    for name in (name for name in names if name not in others):
        check_reactor(Review(ctx), ReactorFile(str(ctx.fileserver.local_path(paths[name], env)), paths[name], env))
    if names and not others:
        return Compiled(Review(ctx), {(env, name) for name in names})
    if not others or any(kinds.get(name) != "orchestration" for name in others):
        return _compile(Review(ctx, is_foreign=is_foreign), others, saltenv, is_alone)
    # An orchestration gets the master's grains, and a pillar that is mostly given when it is run.
    review = Review(ctx, is_foreign=any(reads_data(texts[name]) for name in others), doubt="note")
    with ctx.seeing_pillar(_OpenPillar(ctx.pillar)):
        return _compile(review, others, saltenv, is_alone)


class _OpenPillar(dict[str, Any]):
    def __missing__(self, key: str) -> Any:
        return UNKNOWN


def _compile(review: Review, names: Sequence[str], saltenv: str, is_alone: bool) -> Compiled:
    ctx, compiler = review.ctx, Compiler(review.ctx)
    if names:
        compiler.add_sls(names, saltenv or ctx.saltenv)
    else:
        compiler.add_matches(compiler.match_top())
    # The compiler would hold back every fault of a requisite once any file has failed.
    early, compiler.faults[:] = list(compiler.faults), []
    review.chunks = compiler.compile()
    for fault in early:
        is_unsure = is_alone and _may_need_other_data(review, fault)
        review.add_error(fault, "invalid-state", is_unsure=is_unsure, saltenv=saltenv)
    sources = {block.source.rendered.source for block in compiler.high.blocks.values() if block.source.rendered}
    read = {(env, name) for env in ctx.fileserver.envs() for name in compiler.tree.read_names(env)}
    paths = (path for env, name in read if compiler.faults and (path := compiler.tree.path_of(name, env)))
    may_lack_states = review.is_unsure(*sources, *paths)
    for fault in compiler.faults:
        is_dangling, is_slip = fault.code in ("dangling", "misspelt-id"), fault.code == "misspelt-id"
        if not (fault.code == "dangling" and early):
            is_unsure = is_dangling and (may_lack_states or bool(early) or (is_alone and not is_slip))
            review.add_error(fault, "invalid-state", is_unsure=is_unsure, saltenv=saltenv)
    return Compiled(review, read)


def inspect_states(review: Review) -> None:
    """Check the arguments, sources and paths of compiled states."""
    ctx, outer = review.ctx, review.ctx.saltenv
    for chunk in review.chunks:
        ctx.saltenv = saltenv_of(chunk)
        try:
            check_arguments(review, chunk)
            check_sources(review, chunk)
            check_step(review, chunk)
        except NatronError as error:
            review.flag("invalid-argument", chunk, error.message, "source", hint=error.hint, by_value=True)
    ctx.saltenv = outer
    check_paths(review)


def _check_settings(ctx: GuardedContext) -> set[str]:
    """Check the config's scheduled jobs and reactor files, and give the real paths of those files."""
    for name, job in named(ctx.opts.schedule).items():
        if why := job_fault(name, job, ctx.grains, ctx.pillar):
            position = setting_position(ctx.opts, "schedule", f"{name}:")
            Review(ctx).add("invalid-schedule", "error", ignored_job(name, why), position, ctx.saltenv, None)
    reactors = {os.path.realpath(file.local): file for file in configured_reactors(ctx)}
    for file in reactors.values():
        check_reactor(Review(ctx), file)
    return set(reactors)


def _top_path(ctx: GuardedContext) -> str:
    return (ctx.opts.state_top or "top.sls").removeprefix("salt://")


def _is_left_out(ctx: GuardedContext, path: str, saltenv: str, reactors: set[str]) -> bool:
    folders = {*path.split("/")[:-1]}
    if not path.endswith(".sls") or "." in path.removesuffix(".sls") or _is_top(path, _top_path(ctx)):
        return True
    if not folders.isdisjoint(_NOT_STATES):
        return True
    if reactors and os.path.realpath(ctx.fileserver.local_path(path, saltenv) or "") in reactors:
        return True
    if not folders.isdisjoint(("files", "templates")):  # A state renders it first, to make a file for the master.
        return "reactor" in folders or kind_of(path, text_of(ctx.fileserver, path, saltenv)) != "states"
    return "reactor" in folders and kind_of(path, text_of(ctx.fileserver, path, saltenv)) == "states"


def _check_the_rest(ctx: GuardedContext, read: set[tuple[str, str]], inspect: Inspector, reactors: set[str]) -> None:
    is_foreign, findings = bool(read), ctx.guard.findings
    for saltenv in [ctx.saltenv] if ctx.opts.saltenv else ctx.fileserver.envs():
        paths = ctx.fileserver.list_files(saltenv)
        for name in sls_names([path for path in paths if not _is_left_out(ctx, path, saltenv, reactors)]):
            if (saltenv, name) not in read:
                before = len(findings)
                compiled = compile_states(ctx, [name], saltenv, is_alone=True, is_foreign=is_foreign)
                inspect(compiled.review)
                read |= compiled.read
                if is_foreign:
                    findings[before:] = [each for each in findings[before:] if each.rule != "undefined-pillar"]


def _check_other_targets(ctx: GuardedContext) -> None:
    """A name that the top file has wrong for other minions. They may have roots or remotes that are not here."""
    review, tree, envs = Review(ctx), Compiler(ctx).tree, ctx.fileserver.envs()
    for saltenv, name, where in all_listed(ctx, tree):
        if saltenv in envs and is_known(name) and not is_glob(name) and not tree.path_of(name, saltenv):
            message = f"No matching sls found for '{name}' in env '{saltenv}'"
            review.add("missing-sls", "warning", message, where(), saltenv, did_you_mean(name, tree.available(saltenv)))


def _is_top(path: str, top: str) -> bool:
    return path == top or path.endswith(("/top.sls", "_top.sls"))


def _may_need_other_data(review: Review, fault: NatronError) -> bool:
    """Whether a file that nobody asked for may fail only because it is for another system, or for another pillar."""
    if fault.code != "undefined-variable":
        return fault.code in _FOR_WANT_OF_DATA or (fault.code == "undefined-pillar" and not review.ctx.pillar)
    path = fault.position and local_file(review.ctx, fault.position.file, review.ctx.saltenv)
    return re.search(rf"\bset\s+{fault.subject}\b", (path and read_text(path)) or "") is not None


def _check_custom_modules(ctx: GuardedContext) -> None:
    for module in (module for kind in ("modules", "states", "grains") for module in ctx.custom.of_kind(kind)):
        if module.source != module.path and isinstance(error := module.syntax, SyntaxError):
            file = shown_file(ctx, module.source, ctx.saltenv)
            message = f"Python syntax error: {error.msg}"
            ctx.guard.findings.append(Finding("custom-module", "error", message, file, error.lineno))
