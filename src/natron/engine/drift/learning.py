"""Brings the baseline up to date with what Natron itself has done."""

from __future__ import annotations

import contextlib
import fnmatch
import logging
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from natron.engine.drift.baseline import Baseline, Kind, Look, Watch
from natron.errors import NatronError
from natron.fileserver.urls import SCHEME, parse_salt_url

if TYPE_CHECKING:
    from natron.engine.chunk import Low
    from natron.engine.run import Run
    from natron.sdk.context import Context

log = logging.getLogger(__name__)

_WHOLE_FILES = {"managed", "serialize", "decode", "symlink", "directory", "absent"}


def _is_merely_absent(watch: Watch, look: Look) -> bool:
    """It is not there, and no state has said that it must stay away."""
    return look == {"type": "absent"} and not watch.get("removes")


@contextlib.contextmanager
def own_changes(ctx: Context) -> Iterator[None]:
    """What changes inside, as in a real state run or an undo, is meant. What had drifted before still has."""
    if not ctx.opts.get("drift"):
        yield
        return
    before: dict[tuple[str, str], Look] = {}
    with _sparing_the_run():
        before = {(watch["kind"], watch["name"]): look for watch, look in Baseline(ctx).looks()}
    try:
        yield
    finally:
        with _sparing_the_run():
            _accept_changes(Baseline(ctx), before)


@contextlib.contextmanager
def _sparing_the_run() -> Iterator[None]:
    """A full disk or a damaged baseline must neither stop a run nor cost it its results."""
    try:
        yield
    except (OSError, NatronError) as error:
        log.warning("The drift watch could not record this run: %s", error)


def _accept_changes(baseline: Baseline, before: dict[tuple[str, str], Look]) -> None:
    changed = [pair for pair in baseline.looks() if before.get((pair[0]["kind"], pair[0]["name"]), pair[1]) != pair[1]]
    for watch, look in changed:
        if _is_merely_absent(watch, look):
            del baseline.watches[watch["kind"], watch["name"]]
        else:
            baseline.expect(watch, look)
    if changed:
        baseline.save()


@_sparing_the_run()
def learn(run: Run, is_highstate: bool) -> None:
    """Watch what a real run has brought into line. A highstate also drops what earlier ones had and it has not."""
    ctx, baseline = run.ctx, Baseline(run.ctx)
    ignored = ctx.opts.get("drift_ignore") or ()
    learnt: dict[tuple[str, str], Watch] = {}
    named = set()
    for tag, (chunk, _) in run.turns.items():
        is_in_line = run.why[tag].ran and run.results.get(tag, {}).get("result") and not chunk.low.get("test")
        for kind, name, content in _subjects(ctx, chunk.low):
            named.add((kind, name))
            if is_in_line and not any(fnmatch.fnmatchcase(name, str(each)) for each in ignored):
                about = {"state": ctx.secrets.redact(str(chunk.low["__id__"])), "sls": chunk.low.get("__sls__")}
                learnt[kind, name] = {
                    "kind": kind,
                    "name": name,
                    "content": content,
                    "highstate": is_highstate,
                    "removes": chunk.function == "file.absent",
                    **about,
                }
    is_complete = is_highstate and len(run.turns) >= len(run.chunks)
    kept = {
        key: each for key, each in baseline.watches.items() if key in named or not (is_complete and each["highstate"])
    }
    baseline.watches = learnt
    for watch, look in baseline.looks():
        key = watch["kind"], watch["name"]
        if _is_merely_absent(watch, look):
            kept.pop(key, None)
            continue
        watch["highstate"] |= key in kept and kept[key]["highstate"]
        baseline.expect(watch, look)
        kept[key] = watch
    baseline.watches = kept
    baseline.save()


def _subjects(ctx: Context, low: Low) -> Iterator[tuple[Kind, str, bool]]:
    """A state that edits part of a file leaves the rest to others, so its file is not watched."""
    family, function, name = low["state"], low["fun"], str(low["name"])
    if family == "service" and function in ("running", "dead"):
        yield "service", name, False
    elif family == "file" and function in _WHOLE_FILES:
        path = os.path.normpath(os.path.expanduser(name))
        has_content = any(key.startswith(("source", "contents", "dataset", "encoded")) for key in low)
        owns_content = has_content and low.get("replace", True) and not low.get("merge_if_exists")
        yield "file", path if function in ("symlink", "absent") else os.path.realpath(path), bool(owns_content)
    elif family == "file" and function == "recurse" and str(source := low.get("source")).startswith(SCHEME):
        folder, saltenv = parse_salt_url(str(source), low.get("saltenv") or low.get("__env__") or "base")
        prefix, top = f"{folder.rstrip('/')}/", os.path.realpath(os.path.expanduser(name))
        for served in ctx.fileserver.list_files(saltenv, prefix):
            if os.path.lexists(path := os.path.join(top, served.removeprefix(prefix))):
                yield "file", path, bool(low.get("replace", True))
