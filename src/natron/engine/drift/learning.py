"""Brings the baseline up to date with what Natron itself has done."""

from __future__ import annotations

import contextlib
import fnmatch
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from natron.engine.drift import drop_baseline
from natron.engine.drift.baseline import Baseline, Key, Look, Watch
from natron.engine.drift.replanning import own_arguments, seal, stands_alone, state_key, unseal
from natron.engine.journal.images import real_parent
from natron.errors import NatronError
from natron.sdk.registry import resources_of

if TYPE_CHECKING:
    from natron.engine.chunk import Chunk
    from natron.engine.run import Run
    from natron.sdk.context import Context

log = logging.getLogger(__name__)


def _cannot_be_expected(watch: Watch, look: Look) -> bool:
    """Its state is not settled, or its path is gone although no state has said that it must stay away."""
    return bool(look) if watch.arguments else "unknown" in look or (look == {"type": "absent"} and not watch.removes)


@contextlib.contextmanager
def own_changes(ctx: Context, run: Run | None = None) -> Iterator[None]:
    """What a real run or an undo changes inside is meant. What had drifted before still has.

    The run's own states are about to be planned anyway, so their plans are left to `learn`.
    """
    if not ctx.opts.drift:
        drop_baseline(ctx.opts)
        yield
        return
    before: dict[Key, Look] = {}
    with _sparing_the_run():
        baseline, running = Baseline(ctx), set(map(state_key, run.chunks if run else ()))
        others = (each for each in baseline.watches.values() if not (each.arguments and each.owner in running))
        before = {watch.key: look for watch, look in baseline.looks(others) if "unknown" not in look}
    try:
        yield
    finally:
        with _sparing_the_run():
            _accept_changes(Baseline(ctx), before, _reach_of(run))


@contextlib.contextmanager
def _sparing_the_run() -> Iterator[None]:
    """A full disk or a damaged baseline must neither stop a run nor cost it its results."""
    try:
        yield
    except (OSError, NatronError) as error:
        log.warning("The drift watch could not record this run: %s", error)


def _reach_of(run: Run | None) -> Callable[[Watch], bool]:
    """What a run may have changed. A command, a package or an account may bring about anything."""
    footprints = run.applier.footprints if run else [None]
    things = [thing for each in footprints if each for thing in each.writes]
    if not all(each and each.writes for each in footprints) or any(kind not in ("file", "dir") for kind, _ in things):
        return lambda watch: True
    written = tuple({f"{spelt}/" for _, path in things for spelt in (path, real_parent(path), os.path.realpath(path))})
    return lambda watch: f"{watch.name}/".startswith(written) or (bool(written) and not _is_plain_path(watch))


def _is_plain_path(watch: Watch) -> bool:
    """Whether only a write to that very path, or to a folder above it, can change it."""
    return watch.kind == "file" and not watch.calls and real_parent(watch.name) == watch.name


def _accept_changes(baseline: Baseline, before: dict[Key, Look], may_have_changed: Callable[[Watch], bool]) -> None:
    seen = (
        each
        for key, each in baseline.watches.items()
        if key in before and not (each.arguments and before[key]) and may_have_changed(each)
    )
    looks = ((watch, look) for watch, look in baseline.looks(seen) if watch.owner or "unknown" not in look)
    changed = [(watch, look) for watch, look in looks if before[watch.key] != look]
    for watch, look in changed:
        if _cannot_be_expected(watch, look):
            del baseline.watches[watch.key]
        else:
            baseline.expect(watch, look)
    if changed:
        baseline.save()


@_sparing_the_run()
def learn(run: Run, is_highstate: bool) -> None:
    """Watch what a real run has brought into line. A highstate also drops what earlier ones had and it has not."""
    ctx, baseline = run.ctx, Baseline(run.ctx)
    watches, ignored = baseline.watches, ctx.opts.drift_ignore or ()
    is_quiet = not any(result["changes"] for result in run.results.values())
    learnt: dict[Key, Watch] = {}
    named: set[Key] = set()
    taken: set[tuple[str, str]] = set()
    for tag, (chunk, _) in run.started.items():
        is_in_line = run.why[tag].ran and run.results.get(tag, {}).get("result") and not chunk.low.get("test")
        for watch, is_whole in _watches_of(ctx, chunk, is_highstate):
            old = watches.get(watch.key)
            is_replanned = bool(watch.owner and not watch.calls)
            if is_replanned and not _is_kept(ctx, old, chunk):
                watches.pop(watch.key, None)  # A repair must not bring back what the state used to say.
            named.add(watch.key)
            if not is_in_line or any(fnmatch.fnmatchcase(watch.name, str(each)) for each in ignored):
                continue
            watch.highstate |= bool(old and old.highstate)
            taken.update([(watch.kind, watch.name)] if is_whole else ())
            if not is_replanned:
                learnt[watch.key] = watch
            elif is_quiet and old and watch.key in watches:
                watches[watch.key] = replace(watch, arguments=old.arguments)
            else:
                with contextlib.suppress(TypeError, OverflowError):  # An argument that is not plain data.
                    learnt[watch.key] = replace(watch, arguments=seal(ctx, own_arguments(chunk)))
    is_complete = is_highstate and len(run.started) >= len(run.chunks)
    unnamed = [each for key, each in watches.items() if key not in named]
    rivals = [each for each in unnamed if each.owner and (each.kind, each.name) in taken]
    owners = {state_key(chunk) for chunk, _ in run.started.values()} if unnamed else ()
    given_up = [each.key for each in unnamed if (is_complete and each.highstate) or each.owner in owners]
    for key in {*given_up, *baseline.findings(rivals)}:
        del watches[key]
    # Planning again leaves out a state that acts on every run, or that a later one has overruled.
    for watch, look in baseline.looks(learnt.values()):
        if _cannot_be_expected(watch, look):
            watches.pop(watch.key, None)
        else:
            baseline.expect(watch, look)
            watches[watch.key] = watch
    baseline.save()


def _is_kept(ctx: Context, old: Watch | None, chunk: Chunk) -> bool:
    """Whether the baseline has this state with these arguments."""
    with contextlib.suppress(NatronError):
        return old is not None and unseal(ctx, old.arguments) == own_arguments(chunk)
    return False


def _watches_of(ctx: Context, chunk: Chunk, is_highstate: bool) -> Iterator[tuple[Watch, bool]]:
    """Each with whether the state decides on all of the thing. One plan serves all of a state's resources."""
    resources = resources_of(ctx, chunk.low)
    resources += [member for each in resources if each.members for member in each.members() or ()]
    state, may_plan = ctx.secrets.redact(str(chunk.low["__id__"])), stands_alone(chunk)
    for each in resources:
        if each.drift == "never" or (each.drift == "plan" and not may_plan):
            continue
        is_followed = each.is_path and each.kind != "link" and each.role != "removes"
        name = os.path.realpath(each.name) if is_followed else each.name
        watch = Watch("file" if each.is_path else each.kind, name, state, chunk.low.get("__sls__"), is_highstate)
        if each.drift == "snapshot":
            watch.content, watch.removes = each.kind == "file" and bool(each.content), each.role == "removes"
        elif each.drift == "plan":
            watch.owner, watch.name, may_plan = state_key(chunk), ctx.secrets.redact(name), False
        else:
            watch.owner, watch.calls = state_key(chunk), each.drift
        yield watch, each.role in ("keeps", "fills", "removes")
