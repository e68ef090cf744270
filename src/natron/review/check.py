"""Finds the faults of a tree for one minion, with no run."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from natron.config.files import read_text
from natron.engine.compiler import Compiler, paused_collector
from natron.engine.top import all_listed
from natron.engine.tree import is_glob
from natron.errors import Code, NatronError, did_you_mean
from natron.fileserver.urls import sls_names
from natron.review.arguments import check_arguments
from natron.review.findings import Finding, Report, local_file, shown_file
from natron.review.guard import Guard, GuardedContext
from natron.review.paths import check_paths
from natron.review.review import Review, is_known, saltenv_of
from natron.review.sources import check_sources
from natron.review.subject import Subject, guarded_context

_NOT_STATES = ("reactor", "orch", "orchestrate", "orchestration", "pillar", "test", "tests")
"""Folders whose SLS files are usually for the master or for tests. They are checked only when named or included."""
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
        guard = Guard()
        ctx = guarded_context(subject, guard)
        with paused_collector():
            compiled = compile_states(ctx, names)
            inspect(compiled.review)
            read |= compiled.read
            if not names and subject is subjects[-1]:
                _check_the_rest(ctx, read, inspect)
                _check_other_targets(ctx)
            _check_custom_modules(ctx)
        report.files |= guard.files
        report.add((Finding(*ctx.secrets.redact(each)) for each in guard.findings), subject.id)
    return report


def compile_states(
    ctx: GuardedContext, names: Sequence[str], saltenv: str = "", *, is_alone: bool = False, is_foreign: bool = False
) -> Compiled:
    """Compile named files, or the highstate. A file taken alone may rely on others that usually come with it."""
    review, compiler = Review(ctx, is_foreign=is_foreign), Compiler(ctx)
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
        except NatronError as error:
            review.flag("invalid-argument", chunk, error.message, "source", hint=error.hint, by_value=True)
    ctx.saltenv = outer
    check_paths(review)


def _check_the_rest(ctx: GuardedContext, read: set[tuple[str, str]], inspect: Inspector) -> None:
    is_foreign, findings = bool(read), ctx.guard.findings
    top = (ctx.opts.state_top or "top.sls").removeprefix("salt://")
    for saltenv in [ctx.saltenv] if ctx.opts.saltenv else ctx.fileserver.envs():
        paths = ctx.fileserver.list_files(saltenv)
        paths = [path for path in paths if not _is_top(path, top) and "." not in path.removesuffix(".sls")]
        for name in sls_names([path for path in paths if {*path.split("/")[:-1]}.isdisjoint(_NOT_STATES)]):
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
