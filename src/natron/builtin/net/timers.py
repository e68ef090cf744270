"""Commits and reverts that wait for their time."""

from __future__ import annotations

import contextlib
import logging
import time
from collections.abc import Iterator

from natron.builtin.net.loading import load, running_digest
from natron.builtin.net.session import Answer, device_of, on_platform
from natron.builtin.net.timing import Timing, shown
from natron.devices import timed
from natron.devices.faults import DeviceError
from natron.devices.timed import Timed
from natron.sdk import Context, NatronError, ReadContext
from natron.wire.from_minion import SendEvent

log = logging.getLogger(__name__)

LATEST_COMMIT = 900.0
"""Seconds past its time at which a commit is given up, since its maintenance window may have closed."""
_REVERT_AGAIN_IN = 30.0
_REVERT_TRIES = 5
"""For a revert that the device refuses. One that cannot reach it is tried for good."""
_DEVICE_LATENESS = 120.0
"""Seconds that a device may take over its own revert."""


def waiting(ctx: ReadContext, jid: str, *kinds: str) -> list[Timed]:
    found = (entry for entry in timed.pending(ctx.opts) if entry.jid == jid and entry.kind in kinds)
    return [entry for entry in found if entry.kind != "confirm" or entry.at > time.time()]


def call_off(ctx: Context, jid: str, verb: str, *kinds: str) -> Answer:
    with device_of(ctx).turn(ctx):
        if not (entries := waiting(ctx, jid, *kinds)):
            return {"comment": f"Unable to find commit #{jid}.", "result": False, "changes": {}}
        for entry in entries:
            if entry.kind == "confirm":
                with resumed(ctx, entry):
                    on_platform(ctx, "confirm")
            timed.remove(ctx.opts, entry)
    return {"comment": f"Commit #{jid} {verb}.", "result": True, "changes": {}}


@contextlib.contextmanager
def resumed(ctx: Context, entry: Timed) -> Iterator[None]:
    """Have the driver act on a commit that waits for confirmation, and then on its own candidate again."""
    own = on_platform(ctx, "session")
    on_platform(ctx, "resume", entry.session)
    try:
        yield
    finally:
        if ctx.device.has_session:
            on_platform(ctx, "resume", own)


def run_due(ctx: Context) -> None:
    """Carry out whatever is due. While the device is out of reach, it all keeps waiting."""
    with contextlib.suppress(DeviceError):
        while _run_next(ctx):
            pass


def _run_next(ctx: Context) -> bool:
    with ctx.device.turn(ctx):
        entry = next(iter(timed.pending(ctx.opts)), None)
        if not entry or entry.at > time.time():
            return False
        if entry.kind == "confirm":
            if entry.digest:
                timed.add(ctx.opts, entry._replace(kind="verify", at=entry.at + _DEVICE_LATENESS))
            timed.remove(ctx.opts, entry)
            return True
        ctx.device.call(ctx, "The login", bool)
        report = {"commit": _commit, "revert": _revert, "verify": _verify}[entry.kind](ctx, entry)
    _announce(ctx, entry._replace(kind="revert") if entry.kind == "verify" else entry, report)
    return True


def _commit(ctx: Context, entry: Timed) -> Answer:
    timed.remove(ctx.opts, entry)  # First, so that a crash cannot make it happen twice.
    if time.time() > entry.at + LATEST_COMMIT:
        return {"result": False, "comment": f"It was due at {shown(entry.at)}, which is too long ago"}
    if ctx.device.candidate == "loaded":
        return {"result": False, "comment": "It would also have committed the candidate that commit=False left"}
    return load(ctx, entry.text, replace=entry.replace, timing=Timing(None, entry.revert_in), jid=entry.jid)


def _verify(ctx: Context, entry: Timed) -> Answer:
    is_back = running_digest(ctx) == entry.digest
    timed.remove(ctx.opts, entry)
    doubt = "The configuration is not what it was. A commit by someone else may have confirmed the change"
    return {"result": is_back, "comment": "" if is_back else doubt}


def _revert(ctx: Context, entry: Timed) -> Answer:
    try:
        report = load(ctx, entry.text, replace=True)
    except NatronError as error:
        report = {"result": False, "comment": str(error)}
    failures = entry.failures + ctx.device.has_session
    if not report["result"] and failures < _REVERT_TRIES:
        timed.add(ctx.opts, entry._replace(at=time.time() + _REVERT_AGAIN_IN, failures=failures))
    timed.remove(ctx.opts, entry)
    for other in timed.pending(ctx.opts) if report["result"] else ():
        if other.kind == "revert" and other.taken > entry.taken:  # It would bring the reverted change back.
            timed.remove(ctx.opts, other)
    return report


def _announce(ctx: Context, entry: Timed, report: Answer) -> None:
    name, outcome = ctx.opts.id, "is done" if report["result"] else f"failed: {report['comment']}"
    level = logging.WARNING if report["result"] else logging.ERROR
    log.log(level, "The timed %s %s of %s %s", entry.kind, entry.jid, name, outcome)
    if ctx.master:
        data = {"commit_id": entry.jid, "result": report["result"], "comment": report["comment"]}
        with contextlib.suppress(NatronError):
            ctx.master.ask(SendEvent(tag=f"natron/device/{name}/{entry.kind}", data=data))
