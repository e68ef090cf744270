"""Looks out for drift and puts it right, with no need of a master."""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from natron.engine.chunk import Chunk
from natron.engine.drift.baseline import LARGEST_COPY, Baseline, Finding, Watch, remembered_looks
from natron.engine.drift.replanning import plan_again, reads_elsewhere, unseal
from natron.engine.journal.recorder import Recorder
from natron.engine.lock import exclusive_run, last_activity, running_states
from natron.engine.run import Run
from natron.engine.single import single_chunk
from natron.errors import NatronError
from natron.wire.frames import pack, unpack

if TYPE_CHECKING:
    from natron.sdk.context import Context

_POLL_SECONDS = 0.5
_WATCH_SECONDS = 30
_SKIPPED = {"comment": "An earlier repair failed"}
_NO_COPY = f"No copy is kept of it. With drift: repair, watched content is kept up to {LARGEST_COPY >> 20} MiB"
_NO_JOURNAL = "The journal is turned off, so nothing would keep what is there now"


def watch_for_daemon(ctx: Context, looks: bytes, known: list[Finding]) -> tuple[list[Finding], bytes]:
    """The daemon keeps `looks` from one worker to the next, which would otherwise each read every watched file."""
    remembered_looks(ctx).update(unpack(looks))
    return _next_findings(ctx, known), pack(remembered_looks(ctx))


def repair_for_daemon(ctx: Context, looks: bytes, names: list[str], pillar: dict[str, Any]) -> list[Finding]:
    """It gives the pillar, since there may be no master to fetch one from."""
    remembered_looks(ctx).update(unpack(looks))
    ctx.job, ctx.pillar = ctx.job._replace(fun="drift.repair"), pillar
    return repair(ctx, names)


def _next_findings(ctx: Context, known: list[Finding]) -> list[Finding]:
    """Wait until the drift is not the `known`, or for a while. Nothing is judged while states run."""
    deadline, read_at, baseline = time.monotonic() + _WATCH_SECONDS, None, None
    while time.monotonic() < deadline:
        if not running_states(ctx):
            if baseline is None or read_at != last_activity(ctx):
                baseline = Baseline(ctx, read_at := last_activity(ctx))
            findings = list(baseline.findings().values())
            if findings != known and read_at == last_activity(ctx) and not running_states(ctx):
                return findings
        time.sleep(_POLL_SECONDS)
    return known


def repair(ctx: Context, names: Collection[str] = ()) -> list[Finding]:
    """The findings, each with `repaired` and else a `reason`. The journal keeps what a repair replaces."""
    with exclusive_run(ctx, queue=True):
        baseline = Baseline(ctx)
        findings = baseline.findings(each for each in baseline.watches.values() if not names or each.name in names)
        planned = {key: _chunk(ctx, baseline, baseline.watches[key], each) for key, each in findings.items()}
        chunks = [each for each in planned.values() if isinstance(each, Chunk)]
        recorder = Recorder(ctx, cautious=True) if ctx.opts.journal and not ctx.test and chunks else None
        run = Run(ctx, chunks, journal=recorder)
        if recorder:
            recorder.follow(run)
        else:
            run.execute()
        left = baseline.findings(baseline.watches[key] for key in findings) if chunks else findings
    for key, chunk in planned.items():
        result = run.results.get(chunk.tag, _SKIPPED) if isinstance(chunk, Chunk) else {"comment": chunk}
        findings[key]["repaired"] = key not in left
        if key in left:
            is_hidden = isinstance(chunk, Chunk) and chunk.low.get("no_log")
            reason = "It still differs after the repair" if result.get("result") or is_hidden else result["comment"]
            findings[key]["reason"] = ctx.secrets.redact(reason)
    return list(findings.values())


def status(ctx: Context) -> list[Finding]:
    """The findings, each with whether it is `repairable`, and else a `reason`."""
    baseline = Baseline(ctx)
    findings = baseline.findings()
    for key, finding in findings.items():
        chunk = _chunk(ctx, baseline, baseline.watches[key], finding)
        finding["repairable"] = isinstance(chunk, Chunk)
        if isinstance(chunk, str):
            finding["reason"] = ctx.secrets.redact(chunk)
    return list(findings.values())


def _obstacle(ctx: Context, watch: Watch) -> str | None:
    """Why a repair could destroy more than the drift."""
    path, expected = watch.name, watch.expected
    is_spelt_real = expected["type"] in ("file", "dir")
    if is_spelt_real and os.path.realpath(folder := os.path.dirname(path)) != folder:
        return f"{folder} now leads through a symbolic link"
    kind = ctx.files.kind(path, follow=False)
    if kind == "dir" and expected["type"] != "dir" and os.listdir(path):
        return "A folder with something in it is there now"
    if kind == "link" and expected["type"] == "dir":
        return "A symbolic link is there now"
    is_overwritten = kind == "file" and (expected["type"] != "file" or "content" in expected)
    return _NO_JOURNAL if is_overwritten and not ctx.opts.journal else None


def _kept_state(ctx: Context, watch: Watch) -> Chunk | str:
    """A state is applied again only if undo could take all of that back, and it would deploy nothing new."""
    if not ctx.opts.journal:
        return _NO_JOURNAL
    if watch.kind == "file" and os.path.realpath(watch.name) != watch.name:
        return f"{watch.name} now leads through a symbolic link"
    try:
        low, pending = unseal(ctx, watch.arguments), plan_again(ctx.for_job(ctx.job), watch.arguments)
    except NatronError as error:
        return str(error)
    if reads_elsewhere(low):
        return "Its state reads a source or the pillar, which may have changed since. Apply its SLS"
    if pending and pending.irreversible:
        return f"The repair could not be undone: {pending.irreversible}"
    return Chunk(low)


def _chunk(ctx: Context, baseline: Baseline, watch: Watch, finding: Finding) -> Chunk | str:
    """The state that repairs it, or why there is none."""
    if reason := finding["differs"].get("unknown"):
        return reason
    if watch.calls:
        return "Its state follows a source that may have moved on since. Apply its SLS"
    if watch.arguments:
        return _kept_state(ctx, watch)
    if watch.kind == "file" and (reason := _obstacle(ctx, watch)):
        return reason
    expected = watch.expected
    arguments: dict[str, Any] = {key: expected[key] for key in ("user", "group", "mode", "target") if key in expected}
    if watch.kind == "service":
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
        elif ctx.files.kind(watch.name, follow=False) != "file":
            return _NO_COPY  # An empty file would keep a state with `replace: false` from ever filling it.
    else:
        function = "file.symlink" if expected["type"] == "link" else "file.directory"
        arguments |= {"makedirs": True, "force": True}
    chunk = single_chunk(ctx, function, watch.name, arguments)
    chunk.low["__sls__"] = watch.sls  # So that `state.disable` holds here too.
    return chunk
