"""A NAPALM device's configuration."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.builtin.net.comparing import NO_COPY
from natron.builtin.net.functions.net.timed import waiting
from natron.builtin.net.session import Answer, configuration
from natron.sdk import (
    AbsPath,
    Action,
    Change,
    CommandError,
    Context,
    Irreversible,
    Plan,
    ReadContext,
    Report,
    Resource,
    state,
)
from natron.sdk.context import with_full_context
from natron.sdk.keywords import known_only


class Load(Change):
    """Only the device knows what a candidate would change, so both a dry run and a real one load it.

    `load` takes whether to discard it afterwards. With `test`, a real run only looks too.
    """

    def __init__(self, load: Callable[[Context, bool], Answer], test: bool, commit: bool) -> None:
        self._load, self._test, self._commit = load, test, commit

    def reversal(self) -> Irreversible:
        return NO_COPY

    def preview(self, ctx: ReadContext) -> Report:
        loaded = with_full_context(self._load)(ctx, True)
        comment = loaded["comment"]
        for heading, key in (("Configuration diff", "diff"), ("Loaded config", "loaded_config")):
            comment += f"\n\n{heading}:\n\n{loaded[key]}" if loaded[key] else ""
        # With the diff among the changes, a saved plan goes stale once it differs.
        changes = {"diff": loaded["diff"]} if loaded["result"] and loaded["diff"] else {}
        comment, changes = ctx.secrets.redact([comment, changes])
        return Report(comment, changes, loaded["result"] and (None if changes else True))

    def apply(self, ctx: Context) -> Report:
        if self._test:
            return self.preview(ctx)._replace(changes=None)
        loaded = ctx.secrets.redact(self._load(ctx, False))
        if not loaded["result"] or not loaded["diff"]:
            return Report(loaded["comment"], result=loaded["result"])
        changes = {key: loaded[key] for key in ("diff", "loaded_config", "commit_id") if loaded.get(key)}
        outcome = "Configuration changed!" if self._commit else "The candidate is loaded, and waits for net.commit."
        return Report(f"{outcome}\n{loaded['comment']}", changes)


@state("netconfig.managed", manages=Resource("device config", drift="never"))
def managed(
    ctx: ReadContext,
    name: str,
    template_name: Any = None,
    template_source: str | None = None,
    template_hash: Any = None,
    template_hash_name: Any = None,
    saltenv: str | None = None,
    template_engine: str = "jinja",
    skip_verify: bool = False,
    context: Any = None,
    defaults: Any = None,
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    replace: bool = False,
    commit_in: Any = None,
    commit_at: Any = None,
    revert_in: Any = None,
    revert_at: Any = None,
    **template_vars: Any,
) -> Plan:
    """Keep a template merged into the configuration, or with `replace` in place of it.

    The arguments are those of `net.load_template`. A dry run shows the device's own diff and discards its candidate.

    Example:
        ntp:
          netconfig.managed:
            - template_name: salt://ntp.jinja
            - servers: [192.0.2.1]
    """
    given = {key: value for key, value in template_vars.items() if not key.startswith("__")}
    sources = (template_name, template_source, context, defaults, template_engine, saltenv)
    trust = {"template_hash": template_hash, "template_hash_name": template_hash_name, "skip_verify": skip_verify}
    times = {"commit_in": commit_in, "commit_at": commit_at, "revert_in": revert_in, "revert_at": revert_at}
    given |= trust | times | {"commit": commit, "debug": debug, "replace": replace}
    return Plan(Load(lambda ctx, dry: ctx.call("net.load_template", *sources, test=dry, **given), test, commit))


@state("netconfig.replace_pattern", manages=Resource("device config", drift="never"))
def replace_pattern(ctx: ReadContext, name: str, pattern: str, repl: str, *, test: bool = False, **kwargs: Any) -> Plan:
    """Keep a regular expression replaced in the configuration. The arguments are those of `net.replace_pattern`."""
    given = {key: value for key, value in kwargs.items() if not key.startswith("__") and key != "saltenv"}
    if given.pop("search_only", False):
        return Plan(settled="Nothing is replaced, as search_only is set")
    commit = bool(given.get("commit", True))
    return Plan(Load(lambda ctx, dry: ctx.call("net.replace_pattern", pattern, repl, test=dry, **given), test, commit))


@state("netconfig.saved", manages=Resource("path", drift="never"))
def saved(ctx: ReadContext, name: AbsPath, source: str = "running", **kwargs: Any) -> Plan:
    """Keep a copy of the running, startup or candidate configuration in a file on the proxy's machine.

    Other arguments are those of `file.managed`. An empty configuration fails, unless `allow_empty` is set. It holds
    passwords, so a new file is private, and no diff is shown without `show_changes`.
    """
    arguments: dict[str, Any] = {"allow_empty": False, "show_changes": False}
    if not ctx.files.kind(name):
        arguments["mode"] = "0600"
    arguments |= {key: value for key, value in kwargs.items() if not key.startswith("win_")}
    managed = ctx.find("states", "file.managed")
    arguments = known_only(ctx, arguments, managed.signature.parameters)
    return managed(ctx, name, contents=configuration(ctx, source), **arguments)


def _settle(ctx: ReadContext, function: str, verb: str, jid: str, *kinds: str) -> Plan:
    if not waiting(ctx, jid, *kinds):
        raise CommandError(f"Unable to find commit #{jid}.")

    def do(ctx: Context) -> Report:
        done = ctx.call(function, jid)
        return Report(done["comment"], {verb: jid} if done["result"] else {}, done["result"])

    reversal = Irreversible("a timer that has been stopped cannot be started again")
    return Plan(Action(do, would=Report(f"Commit #{jid} would be {verb}", {verb: jid}), reversal=reversal))


@state("netconfig.commit_cancelled", manages=[])
def commit_cancelled(ctx: ReadContext, name: str) -> Plan:
    """Call off the timed commit with this ID. It fails if there is none waiting, since it may have happened."""
    return _settle(ctx, "net.cancel_commit", "cancelled", name, "commit")


@state("netconfig.commit_confirmed", manages=[])
def commit_confirmed(ctx: ReadContext, name: str) -> Plan:
    """Keep the commit with this ID. It fails if its revert is not waiting, since it may have happened."""
    return _settle(ctx, "net.confirm_commit", "confirmed", name, "revert", "confirm")
