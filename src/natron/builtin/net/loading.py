"""The life of a candidate configuration: load, compare, then commit or discard, all on one connection."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import time

from natron.builtin.net.session import Answer, ask, configuration, napalm_device, napalm_driver, on_platform
from natron.builtin.net.timing import Timing, shown
from natron.devices import timed
from natron.devices.faults import DeviceError
from natron.devices.masking import masked
from natron.devices.timed import Timed
from natron.sdk import ArgumentError, Context
from natron.sdk.context import with_full_context
from natron.wire.control import WakeDevice

_NOW = Timing()
_FORESEEN = "net.unconfirmed"
"""In the job's memo: a dry run has come to a commit that would wait for confirmation."""
_NOISE = re.compile(r"^\s*(?:[!#]|ntp clock-period|file prompt quiet).*", re.MULTILINE)


def load(
    ctx: Context,
    text: str,
    *,
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    replace: bool = False,
    timing: Timing = _NOW,
    jid: str | None = None,
) -> Answer:
    """Unless it is left for a later `net.commit`, no candidate outlasts this."""
    device = napalm_device(ctx)
    if replace and not text.strip():
        raise ArgumentError("The configuration is empty, and replacing with it would erase the device")
    if any(timing) and not test:
        if not commit:
            raise ArgumentError("A timed commit or revert cannot go with commit=False")
        if device is not ctx.device or not ctx.control:
            raise ArgumentError("A timed commit or revert needs a running proxy minion to keep the time")
    report: Answer = {
        "result": True,
        "comment": "",
        "already_configured": False,
        "loaded_config": text * debug,
        "diff": "",
    }
    try:
        with device.turn(ctx):
            if device.candidate == "lost":
                discard(ctx)
            if device.candidate and (test or timing.commit_at):
                raise DeviceError(
                    "This would discard the candidate that commit=False left",
                    hint="Run net.commit or net.discard_config first",
                )
            try:
                report["diff"] = _stage(ctx, text, replace)
                report["already_configured"] = not report["diff"]
                report |= _settle(ctx, text, bool(report["diff"]), test, commit, replace, timing, jid or ctx.job.jid)
            except DeviceError:
                with contextlib.suppress(DeviceError):
                    discard(ctx)
                raise
    except DeviceError as error:
        report |= {"result": False, "comment": str(error)}
        with contextlib.suppress(DeviceError), device.turn(ctx):
            if device.candidate == "lost":
                discard(ctx)
    if any(timing) and ctx.control:
        ctx.control.ask(WakeDevice())
    return report | {key: masked(report[key]) for key in ("diff", "loaded_config", "comment")}


def _owner(ctx: Context) -> str:
    """Names our candidates on the device. A proxy's name outlasts a restart, so that it finds what it left."""
    device = napalm_device(ctx)
    identity = ctx.opts.id if device is ctx.device else f"{ctx.opts.id} {os.getpid()} {id(device)}"
    return f"natron_{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


def claim(ctx: Context) -> None:
    """For what acts on the candidate though we may have loaded none."""
    if not napalm_device(ctx).candidate:
        on_platform(ctx, "claim")


def discard(ctx: Context) -> None:
    device = napalm_device(ctx)
    with device.turn(ctx):
        on_platform(ctx, "discard", _owner(ctx))
        device.candidate = None


def unconfirmed(ctx: Context) -> Timed | None:
    """The commit that the device is counting down to revert."""
    entries = timed.pending(ctx.opts) if napalm_device(ctx) is ctx.device else ()
    return next((entry for entry in entries if entry.kind == "confirm" and entry.at > time.time()), None)


@with_full_context
def refuse_while_unconfirmed(ctx: Context) -> None:
    """A device has one timer, and on Junos any commit ends it."""
    if entry := unconfirmed(ctx):
        raise DeviceError(
            f"Commit {entry.jid} waits for confirmation, and no other can be made meanwhile",
            hint=f"Run net.confirm_commit {entry.jid} or net.rollback, or wait until {shown(entry.at)}",
        )
    if ctx.memo.get(_FORESEEN):
        raise DeviceError(
            "An earlier state's commit would wait for confirmation, and no other can be made meanwhile",
            hint="List the templates in the template_name of one state",
        )


def commit_candidate(ctx: Context) -> None:
    device = napalm_device(ctx)
    with device.turn(ctx):
        if device.candidate == "lost":
            discard(ctx)
            raise DeviceError(
                "The session that held the candidate was lost, so nothing is committed", hint="Load it again"
            )
        refuse_while_unconfirmed(ctx)
        claim(ctx)
        _commit(ctx, None)


def _commit(ctx: Context, revert_in: int | None) -> None:
    device = napalm_device(ctx)
    try:
        ask(ctx, "commit_config", revert_in=revert_in)
    except DeviceError as error:
        if not device.has_session:
            error.hint = "The change may have been applied, in whole or in part. It was not sent again"
        raise
    device.candidate = None


def running_digest(ctx: Context) -> str:
    words = _NOISE.sub("", configuration(ctx, "running")).split()
    return hashlib.sha256(" ".join(words).encode()).hexdigest()


def _stage(ctx: Context, text: str, replace: bool) -> str:
    """Give the device's own diff."""
    device = napalm_device(ctx)
    device.call(ctx, "The login", bool)
    if text.strip():
        if not device.candidate:
            on_platform(ctx, "prepare", _owner(ctx))
        device.candidate = "loaded"
        text = napalm_driver(ctx).platform.loadable(text)
        ask(ctx, "load_replace_candidate" if replace else "load_merge_candidate", config=text)
    return (device.candidate and ask(ctx, "compare_config")) or ""


def _settle(
    ctx: Context, text: str, differs: bool, test: bool, commit: bool, replace: bool, timing: Timing, jid: str
) -> Answer:
    if differs and commit and not timing.commit_at:
        refuse_while_unconfirmed(ctx)
        if test and ctx.state and timing.revert_in and on_platform(ctx, "timer_for", timing.revert_in):
            ctx.memo[_FORESEEN] = True
    if test or not differs:
        if napalm_device(ctx).candidate:
            discard(ctx)
        return {"comment": "Configuration discarded." if test else "Already configured."}
    if not commit:
        return {}
    command = f"natron exec {ctx.opts.id} net"
    if timing.commit_at:
        discard(ctx)
        timed.add(ctx.opts, Timed(jid, "commit", timing.commit_at, text, replace, timing.revert_in))
        comment = (
            f"Changes discarded for now, and scheduled commit at: {shown(timing.commit_at)}.\n"
            f"The commit ID is: {jid}.\nTo cancel it: {command}.cancel_commit {jid}"
        )
    elif timing.revert_in:
        comment = (
            f"The commit ID is: {jid}.\nThis commit will be reverted at: "
            f"{shown(_commit_until_confirmed(ctx, jid, timing.revert_in))}, unless confirmed.\n"
            f"To keep it: {command}.confirm_commit {jid}"
        )
    else:
        _commit(ctx, None)
        return {}
    return {"comment": comment, "commit_id": jid}


def _commit_until_confirmed(ctx: Context, jid: str, seconds: float) -> float:
    """The revert is on disk before the commit, since the change that needs it most is one that cuts the session."""
    if own_timer := on_platform(ctx, "timer_for", seconds):
        digest, session = running_digest(ctx), on_platform(ctx, "session")
        entry = Timed(jid, "confirm", time.time() + own_timer, digest=digest, session=session)
    else:
        before = on_platform(ctx, "snapshot")
        entry = Timed(jid, "revert", time.time() + seconds, before, replace=True, taken=time.time())
    timed.add(ctx.opts, entry)
    try:
        _commit(ctx, own_timer)
    except DeviceError as error:
        if ctx.device.has_session:
            timed.remove(ctx.opts, entry)
        else:
            error.hint = f"{error.hint}. Commit {jid} is reverted at {shown(entry.at)} unless it is confirmed"
        raise
    on_platform(ctx, "resume", "")
    return entry.at
