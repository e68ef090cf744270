"""What an operator can see and do about records that have not reached their returners."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Mapping
from typing import Any

from natron.builtin.returners.outbox import REJECTED, Queue, queues, read_parcel
from natron.config import Paths
from natron.sdk import Context, function
from natron.wire.control import GetReturnerFaults, RetryReturners


def describe(paths: Paths, faults: Mapping[str, str | None]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for queue in (*queues(paths), *queues(paths, rejected=True)):
        if not (files := queue.files()):
            continue
        name = queue.name.removesuffix(REJECTED)
        about = found.setdefault(name, {"waiting": 0, "rejected": 0})
        if name == queue.name:
            oldest = time.localtime(int(os.path.basename(files[0]).partition("-")[0]) / 1e9)
            about |= {"waiting": len(files), "since": time.strftime("%Y-%m-%dT%H:%M:%S", oldest)}
            about |= {"fault": faults[name]} if faults.get(name) else {}
        else:
            latest = read_parcel(files[-1])
            about |= {"rejected": len(files), "rejected_because": latest and latest.reason}
    return found


def requeue(paths: Paths, returner: str | None) -> int:
    moved = 0
    for rejects in queues(paths, rejected=True):
        for path in rejects.files() if returner in (None, rejects.returner) else ():
            Queue(paths, rejects.name.removesuffix(REJECTED)).take_in(path)
            moved += 1
    return moved


def delete_parcels(paths: Paths, returner: str, rejected_only: bool) -> int:
    chosen = [*queues(paths, rejected=True), *([] if rejected_only else queues(paths))]
    files = [path for queue in chosen if queue.returner == returner for path in queue.files()]
    for path in files:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
    return len(files)


@function("returner.backlog", read_only=True)
def backlog(ctx: Context) -> dict[str, dict[str, Any]]:
    """How many returns wait for each returner and why, and how many it has rejected.

    Example: natron exec '*' returner.backlog
    """
    return describe(ctx.opts.paths, ctx.control.ask(GetReturnerFaults()) if ctx.control else {})


@function("returner.retry")
def retry(ctx: Context, name: str | None = None) -> int:
    """Try a returner, or all, again now, with the returns that it rejected too. Gives the number of those."""
    moved = requeue(ctx.opts.paths, name)
    if ctx.control:
        ctx.control.ask(RetryReturners())
    return moved


@function("returner.discard")
def discard(ctx: Context, name: str, rejected_only: bool = False) -> int:
    """Delete the returns that are kept for a returner, and give their number."""
    return delete_parcels(ctx.opts.paths, name, rejected_only)
