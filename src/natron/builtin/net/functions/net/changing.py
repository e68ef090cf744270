"""Load, commit and roll back configuration.

Salt's modules pass `inherit_napalm_device` to share a session. Here every call shares the device's, so it is not read.
"""

from __future__ import annotations

import contextlib
import re
from typing import Any

from natron.builtin.net.loading import claim, commit_candidate, discard, load, unconfirmed
from natron.builtin.net.session import Answer, ask, enveloped, napalm_device, napalm_driver
from natron.builtin.net.text import clean, read, render, variables_of
from natron.builtin.net.timers import call_off, resumed
from natron.builtin.net.timing import read_timing, shown
from natron.devices import timed
from natron.devices.masking import masked
from natron.sdk import ArgumentError, CommandError, Context, function
from natron.sdk.arguments import as_list

_DRIVER_TEMPLATE = re.compile(r"\w+")


@function("net.load_config")
def load_config(
    ctx: Context,
    filename: str | None = None,
    text: str | None = None,
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    replace: bool = False,
    commit_in: Any = None,
    commit_at: Any = None,
    revert_in: Any = None,
    revert_at: Any = None,
    commit_jid: str | None = None,
    inherit_napalm_device: Any = None,
    saltenv: str | None = None,
) -> Answer:
    """Merge configuration from a file or `text`, or with `replace` put it in place of all, and give the device's diff.

    `test` discards the candidate after the diff, and `commit=False` leaves it for `net.commit`. `commit_in` (`5`
    minutes, `90s`, `1h30m`) or `commit_at` (`'13:20'`, `1am`) puts the commit off. `revert_in` or `revert_at` takes
    it back unless `net.confirm_commit` comes first. `debug` adds the loaded text to the answer.

    Example: natron exec core1 net.load_config text='ntp server 192.0.2.1' test=True
    """
    if not filename and text is None:
        raise ArgumentError("net.load_config needs a filename or text")
    timing = read_timing(commit_in, commit_at, revert_in, revert_at)
    try:
        content = read(ctx, filename, saltenv) if filename else clean(text or "")
    except CommandError as error:
        return {"result": False, "out": None, "comment": str(error)}
    return load(ctx, content, test=test, commit=commit, debug=debug, replace=replace, timing=timing, jid=commit_jid)


@function("net.load_template")
def load_template(
    ctx: Context,
    template_name: Any = None,
    template_source: str | None = None,
    context: Any = None,
    defaults: Any = None,
    template_engine: str = "jinja",
    saltenv: str | None = None,
    template_hash: Any = None,
    template_hash_name: Any = None,
    skip_verify: bool = False,
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    replace: bool = False,
    commit_in: Any = None,
    commit_at: Any = None,
    revert_in: Any = None,
    revert_at: Any = None,
    inherit_napalm_device: Any = None,
    **template_vars: Any,
) -> Answer:
    """Render a template and load it as `net.load_config` does.

    `template_name` is a URL or path, a list of them that is loaded as one, or the name of one of the NAPALM driver's
    templates. `template_source` is the template's text instead. Further keywords are its variables.

    Example: natron exec core1 net.load_template salt://ntp.jinja servers='[192.0.2.1]' test=True
    """
    if not template_name and template_source is None:
        raise ArgumentError("Give a template_name or a template_source")
    timing = read_timing(commit_in, commit_at, revert_in, revert_at)
    variables = variables_of(defaults, context) | template_vars
    parts, names = [], as_list(template_name)
    if template_source is not None:
        parts, names = [render(ctx, template_source, template_engine, "<template_source>", saltenv, variables)], []
    for place, name in enumerate(names):
        if _DRIVER_TEMPLATE.fullmatch(str(name)):
            parts.append(napalm_driver(ctx).render(name, variables))
            continue
        digest = _nth(template_hash, place)
        digest = f"{digest.get('hash_type')}={digest.get('hsum')}" if isinstance(digest, dict) else digest
        trust = {"source_hash": digest, "source_hash_name": _nth(template_hash_name, place), "skip_verify": skip_verify}
        parts.append(render(ctx, read(ctx, name, saltenv, **trust), template_engine, name, saltenv, variables))
    text = "".join(part if part.endswith("\n") else f"{part}\n" for part in parts)
    return load(ctx, text, test=test, commit=commit, debug=debug, replace=replace, timing=timing)


@function("net.commit_commands")
def commit_commands(ctx: Context, text: str) -> str:
    """Merge and commit some commands, and give the diff. Unlike `net.load_config`, it fails if the device refuses."""
    if not (loaded := load(ctx, text))["result"]:
        raise CommandError(loaded["comment"])
    return loaded["diff"]


def _nth(given: Any, place: int) -> Any:
    return (given[place] if place < len(given) else None) if isinstance(given, list) else given


@function("net.commit")
def commit(ctx: Context, inherit_napalm_device: Any = None) -> Answer:
    """Commit the candidate that `commit=False` left."""
    return enveloped(lambda: commit_candidate(ctx))


@function("net.discard_config")
def discard_config(ctx: Context, inherit_napalm_device: Any = None) -> Answer:
    """Throw the candidate away."""

    def work() -> None:
        with napalm_device(ctx).turn(ctx):
            claim(ctx)
            discard(ctx)

    return enveloped(work)


@function("net.compare_config", read_only=True)
def compare_config(ctx: Context, inherit_napalm_device: Any = None) -> Answer:
    """The device's diff from the running configuration to the candidate."""
    return enveloped(lambda: masked(ask(ctx, "compare_config") or ""))


@function("net.rollback")
def rollback(ctx: Context, inherit_napalm_device: Any = None) -> Answer:
    """Go back to the configuration from before the last commit. One that waits for confirmation is reverted now."""

    def work() -> None:
        with napalm_device(ctx).turn(ctx):
            claim(ctx)
            entry = unconfirmed(ctx)
            with resumed(ctx, entry) if entry else contextlib.nullcontext():
                ask(ctx, "rollback")
            if entry:
                timed.remove(ctx.opts, entry)

    return enveloped(work)


@function("net.config_changed", read_only=True)
def config_changed(ctx: Context, inherit_napalm_device: Any = None) -> tuple[bool, str]:
    """Whether the candidate differs from the running configuration and, if not, why."""
    compared = compare_config(ctx)
    if compared["out"]:
        return True, ""
    ctx.retcode = ctx.retcode or int(not compared["result"])
    return False, compared["comment"] or "Configuration was not changed on the device."


@function("net.config_control")
def config_control(ctx: Context, inherit_napalm_device: Any = None) -> tuple[bool, str]:
    """Commit the candidate if it differs, or discard it if that fails. Gives whether it did and, if not, why."""
    with napalm_device(ctx).turn(ctx):
        if not (changed := config_changed(ctx))[0]:
            return changed
        if not (committed := commit(ctx))["result"]:
            discard_config(ctx)
            ctx.retcode = 1
    return committed["result"], committed["comment"]


@function("net.pending_commits", read_only=True)
def pending_commits(ctx: Context) -> list[dict[str, Any]]:
    """The commits and reverts that are waiting, the earliest first."""
    return [
        {"commit_id": entry.jid, "action": "commit" if entry.kind == "commit" else "revert", "at": shown(entry.at)}
        for entry in timed.pending(ctx.opts)
        if entry.kind != "verify"
    ]


@function("net.cancel_commit")
def cancel_commit(ctx: Context, jid: str) -> Answer:
    """Call off a commit that waits for `commit_in` or `commit_at`."""
    return call_off(ctx, jid, "cancelled", "commit")


@function("net.confirm_commit")
def confirm_commit(ctx: Context, jid: str) -> Answer:
    """Keep a commit that `revert_in` or `revert_at` would take back.

    Example: natron exec core1 net.confirm_commit 20260102030405060708
    """
    return call_off(ctx, jid, "confirmed", "revert", "confirm")
