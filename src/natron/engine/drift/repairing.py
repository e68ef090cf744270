"""Looks out for drift and puts it right, with no need of a master."""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from natron.engine.chunk import Chunk
from natron.engine.drift.baseline import LARGEST_COPY, Baseline, Watch, known_hashes
from natron.engine.journal.recorder import Recorder
from natron.engine.lock import exclusive_run, last_activity, running_states
from natron.engine.run import Run
from natron.engine.single import single_chunk
from natron.wire.frames import pack, unpack

if TYPE_CHECKING:
    from natron.sdk.context import Context

_POLL_SECONDS = 0.5
_WATCH_SECONDS = 30
_SKIPPED = {"comment": "An earlier repair failed"}
_NO_COPY = f"There is no copy of it. With drift: repair, watched content is kept up to {LARGEST_COPY >> 20} MiB"


def watch_for_daemon(ctx: Context, hashes: bytes, known: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], bytes]:
    """The daemon keeps `hashes` from one worker to the next, which would otherwise each read every watched file."""
    known_hashes(ctx).update(unpack(hashes))
    return _next_findings(ctx, known), pack(known_hashes(ctx))


def repair_for_daemon(ctx: Context, hashes: bytes, names: list[str], pillar: dict[str, Any]) -> list[dict[str, Any]]:
    """It gives the pillar, since there may be no master to fetch one from."""
    known_hashes(ctx).update(unpack(hashes))
    ctx.job, ctx.pillar = ctx.job._replace(fun="drift.repair"), pillar
    return repair(ctx, names)


def _next_findings(ctx: Context, known: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Wait until the drift is not the `known`, or for a while. Nothing is judged while states run."""
    deadline, read_at, baseline = time.monotonic() + _WATCH_SECONDS, None, None
    while time.monotonic() < deadline:
        if not running_states(ctx):
            if baseline is None or read_at != last_activity(ctx):
                read_at, baseline = last_activity(ctx), Baseline(ctx)
                for path in known_hashes(ctx).keys() - {name for _, name in baseline.watches}:
                    del known_hashes(ctx)[path]
            findings = baseline.findings()
            if findings != known and read_at == last_activity(ctx) and not running_states(ctx):
                return findings
        time.sleep(_POLL_SECONDS)
    return known


def repair(ctx: Context, names: Collection[str] = ()) -> list[dict[str, Any]]:
    """The findings, each with `repaired` and else a `reason`. The journal keeps what a repair replaces."""
    with exclusive_run(ctx, queue=True):
        baseline = Baseline(ctx)
        findings = [each for each in baseline.findings() if not names or each["name"] in names]
        planned = [_chunk(ctx, baseline, each) for each in findings]
        chunks = [each for each in planned if isinstance(each, Chunk)]
        recorder = Recorder(ctx, cautious=True) if ctx.opts.get("journal") and not ctx.test and chunks else None
        run = Run(ctx, chunks, journal=recorder)
        if recorder:
            recorder.follow(run)
        else:
            run.execute()
        left = {(each["kind"], each["name"]) for each in baseline.findings()} if chunks else set()
    for finding, chunk in zip(findings, planned, strict=True):
        result = run.results.get(chunk.tag, _SKIPPED) if isinstance(chunk, Chunk) else {"comment": chunk}
        if result.get("result") and (finding["kind"], finding["name"]) in left:
            result = {"comment": "It still differs after the repair"}
        reason = ctx.secrets.redact(result["comment"])
        finding |= {"repaired": True} if result.get("result") else {"repaired": False, "reason": reason}
    return findings


def status(ctx: Context) -> list[dict[str, Any]]:
    """The findings, each with whether it is `repairable`."""
    baseline = Baseline(ctx)
    return [each | {"repairable": isinstance(_chunk(ctx, baseline, each), Chunk)} for each in baseline.findings()]


def _obstacle(ctx: Context, watch: Watch) -> str | None:
    """Why a repair could destroy more than the drift."""
    path, expected = watch["name"], watch["expected"]
    is_spelt_real = expected["type"] in ("file", "dir")
    if is_spelt_real and os.path.realpath(folder := os.path.dirname(path)) != folder:
        return f"{folder} now leads through a symbolic link"
    kind = ctx.files.kind(path, follow=False)
    if kind == "dir" and expected["type"] != "dir" and os.listdir(path):
        return "A folder with something in it is there now"
    if kind == "link" and expected["type"] == "dir":
        return "A symbolic link is there now"
    is_overwritten = kind == "file" and (expected["type"] != "file" or "content" in expected)
    if is_overwritten and not ctx.opts.get("journal"):
        return "The journal is turned off, so nothing would keep what is there now"
    return None


def _chunk(ctx: Context, baseline: Baseline, finding: dict[str, Any]) -> Chunk | str:
    """The state that repairs it, or why there is none."""
    watch = baseline.watches[finding["kind"], finding["name"]]
    expected = watch["expected"]
    if reason := finding["differs"].get("unknown") or (watch["kind"] == "file" and _obstacle(ctx, watch)):
        return reason
    arguments = {key: expected[key] for key in ("user", "group", "mode", "target") if key in expected}
    if watch["kind"] == "service":
        function = "service.running" if expected["running"] else "service.dead"
    elif expected["type"] == "absent":
        function = "file.absent"
    elif expected["type"] == "file":
        function, arguments = "file.managed", arguments | {"makedirs": True, "show_changes": False, "replace": False}
        if "content" in expected:
            if (copy := baseline.copy_of(watch)) is None:
                return _NO_COPY
            # A link that someone has put in the file's place is replaced, not written through.
            arguments |= {"source": copy, "replace": True, "follow_symlinks": False}
        elif ctx.files.kind(watch["name"], follow=False) != "file":
            return _NO_COPY  # An empty file would keep a state with `replace: false` from ever filling it.
    else:
        function = "file.symlink" if expected["type"] == "link" else "file.directory"
        arguments |= {"makedirs": True, "force": True}
    chunk = single_chunk(ctx, function, watch["name"], arguments)
    chunk.low["__sls__"] = watch["sls"]  # So that `state.disable` holds here too.
    return chunk
