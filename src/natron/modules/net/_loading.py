"""The life of a candidate configuration: load, compare, then commit or discard, all on one connection."""

from __future__ import annotations

import contextlib
import math
import time

from natron.devices import timed
from natron.devices.faults import DeviceError
from natron.devices.timed import Timed
from natron.modules.net._session import Answer, ask, configuration, napalm_device, napalm_driver
from natron.modules.net._timing import Timing, shown
from natron.sdk import ArgumentError, Context

_TIME_THEIR_OWN_REVERTS = ("junos",)
_NOW = Timing()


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
    report = {"result": True, "comment": "", "already_configured": False, "loaded_config": text * debug, "diff": ""}
    try:
        with device.turn(ctx):
            if device.candidate == "lost":
                discard(ctx)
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
        ctx.control.request("device.wake")
    return report


def discard(ctx: Context) -> None:
    device = napalm_device(ctx)
    with device.turn(ctx):
        ask(ctx, "discard_config")
        device.candidate = None


def commit_candidate(ctx: Context, revert_in: int | None = None) -> None:
    device = napalm_device(ctx)
    with device.turn(ctx):
        if device.candidate == "lost":
            discard(ctx)
            raise DeviceError(
                "The session that held the candidate was lost, so nothing is committed", hint="Load it again"
            )
        try:
            ask(ctx, "commit_config", revert_in=revert_in)
        except DeviceError as error:
            if not device.has_session:
                error.hint = "The change may have been applied, in whole or in part. It was not sent again"
            raise
        device.candidate = None


def _stage(ctx: Context, text: str, replace: bool) -> str:
    """Give the device's own diff."""
    device = napalm_device(ctx)
    device.call(ctx, "The login", bool)
    device.candidate = "loaded"
    if not text.strip():
        return ""
    ask(ctx, "load_replace_candidate" if replace else "load_merge_candidate", config=text)
    return ask(ctx, "compare_config") or ""


def _settle(
    ctx: Context, text: str, differs: bool, test: bool, commit: bool, replace: bool, timing: Timing, jid: str
) -> Answer:
    if test or not differs:
        discard(ctx)
        return {"comment": "Configuration discarded." if test else "Already configured."}
    if not commit:
        return {}
    command = f"natron exec {ctx.opts['id']} net"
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
        commit_candidate(ctx)
        return {}
    return {"comment": comment, "commit_id": jid}


def _commit_until_confirmed(ctx: Context, jid: str, seconds: float) -> float:
    """The revert is on disk before the commit, since the change that needs it most is one that cuts the session."""
    own_timer = None
    if napalm_driver(ctx).name in _TIME_THEIR_OWN_REVERTS:
        own_timer = 60 * math.ceil(seconds / 60)
        entry = Timed(jid, "confirm", time.time() + own_timer)
    else:
        before = configuration(ctx, "running")
        entry = Timed(jid, "revert", time.time() + seconds, before, replace=True, taken=time.time())
    timed.add(ctx.opts, entry)
    try:
        commit_candidate(ctx, own_timer)
    except DeviceError as error:
        if ctx.device.has_session:
            timed.remove(ctx.opts, entry)
        else:
            error.hint = f"{error.hint}. Commit {jid} is reverted at {shown(entry.at)} unless it is confirmed"
        raise
    return entry.at
