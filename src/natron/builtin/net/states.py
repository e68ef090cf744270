"""A NAPALM device's configuration: as a whole, or its NTP, SNMP and accounts."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable, Sequence
from typing import Any

from natron.builtin.net.loading import load, refuse_while_unconfirmed
from natron.builtin.net.session import Answer, ask, configuration, napalm_driver, on_platform
from natron.builtin.net.templates import Step, as_accounts, as_communities, commands_for, removal_steps
from natron.builtin.net.text import variables_of
from natron.builtin.net.timers import waiting
from natron.data.secrets import MASK
from natron.errors import did_you_mean
from natron.sdk import (
    AbsPath,
    Action,
    ArgumentError,
    Change,
    CommandError,
    Context,
    Irreversible,
    Names,
    Plan,
    ReadContext,
    Report,
    Resource,
    Reversal,
    state,
)
from natron.sdk.context import with_full_context
from natron.sdk.keywords import known_only

_CONFIG = Resource("device config", drift="never")
_NO_COPY = Irreversible("a device's configuration holds passwords, so no copy is kept. net.rollback undoes one commit")
_SNMP_KEYS = ("chassis_id", "contact", "location", "community")
_UNSET = (None, "", "unknown", "N/A")
"""How drivers say that there is no value."""


class Load(Change):
    """Only the device knows what a candidate would change, so both a dry run and a real one load it.

    `load` takes whether to discard it afterwards. With `test`, a real run only looks too.
    """

    def __init__(self, load: Callable[[Context, bool], Answer], test: bool, commit: bool) -> None:
        self._load, self._test, self._commit = load, test, commit

    def reversal(self) -> Irreversible:
        return _NO_COPY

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


@state("netconfig.managed", manages=_CONFIG)
def netconfig_managed(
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


@state("netconfig.replace_pattern", manages=_CONFIG)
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


def _plan_steps(
    ctx: ReadContext, steps: list[Step], changes: dict[str, Any], dry_comment: str, way_back: Sequence[Step] = ()
) -> Plan:
    """All the steps go into one commit, so the device is never left between two."""
    if not steps:
        return Plan(settled="Device configured properly.")
    text, changes = commands_for(ctx, *steps), ctx.secrets.redact(changes)
    refuse_while_unconfirmed(ctx)
    reversal: Reversal | Irreversible = _NO_COPY
    if way_back:
        commands = commands_for(ctx, *way_back)
        reversal = Reversal("Put the device's settings back", "net.commit_commands", [commands])

    def commit(ctx: Context) -> Report:
        loaded = load(ctx, text)
        if not loaded["result"]:
            return Report(loaded["comment"], result=False)
        return Report("Configuration updated!", changes) if loaded["diff"] else Report(loaded["comment"])

    return Plan(Action(commit, would=Report(dry_comment, changes), reversal=reversal))


@state("netntp.managed", manages=_CONFIG)
def netntp_managed(ctx: ReadContext, name: str, peers: Names | None = None, servers: Names | None = None) -> Plan:
    """Keep exactly these peers and servers. A list that is left out is not managed.

    Example:
        time:
          netntp.managed:
            - servers: [192.0.2.1, 192.0.2.2]
    """
    steps: list[Step] = []
    way_back: list[Step] = []
    changes: dict[str, dict[str, list[str]]] = {}
    for kind, listed in (("peers", peers), ("servers", servers)):
        if listed is None:
            continue
        present = on_platform(ctx, "ntp_peers") if kind == "peers" else ask(ctx, "get_ntp_servers")
        have = {_normal(each): each for each in present}
        want = {_normal(each): each for each in listed}
        for word, verb, these, those in (("added", "set", want, have), ("removed", "delete", have, want)):
            if found := [these[key] for key in these if key not in those]:
                changes.setdefault(kind, {})[word] = found
                steps.append(Step(f"{verb}_ntp_{kind}", {kind: found}))
                way_back.insert(0, Step(f"{'delete' if verb == 'set' else 'set'}_ntp_{kind}", {kind: found}))
    comment = "This is in testing mode, the device configuration was not changed!"
    return _plan_steps(ctx, steps, changes, comment, way_back)


def _normal(host: str) -> str:
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        return host.lower()


@state("netsnmp.managed", manages=_CONFIG)
def netsnmp_managed(ctx: ReadContext, name: str, config: Any = None, defaults: Any = None) -> Plan:
    """Keep the `contact`, `location` and `community` of `config`, over `defaults`, and remove those left out.

    `chassis_id` is managed only if it is given, as a device falls back on its serial number.

    Example:
        snmp:
          netsnmp.managed:
            - config: {location: Hall 2, community: {monitor: {mode: ro}}}
    """
    if not (want := variables_of(defaults, config)):
        raise ArgumentError("netsnmp.managed needs a config or defaults")
    for key in want.keys() - _SNMP_KEYS:
        raise ArgumentError(f"SNMP has no setting '{key}'", hint=did_you_mean(str(key), _SNMP_KEYS))
    have = ask(ctx, "get_snmp_information")
    changes: dict[str, dict[str, Any]] = {"added": {}, "updated": {}, "removed": {}}
    for key in _SNMP_KEYS[0 if want.get("chassis_id") else 1 : -1]:
        old, new = (None if each.get(key) in _UNSET else str(each[key]).strip('"') for each in (have, want))
        if old != new:
            changes["removed" if not new else "updated" if old else "added"][key] = new or old
    present, wanted = have.get("community") or {}, as_communities(want.get("community"))
    for community, details in wanted.items():
        found = {key: value for key, value in present.get(community, {}).items() if value not in _UNSET}
        if community not in present or as_communities({community: found})[community] != details:
            changes["updated" if community in present else "added"].setdefault("community", {})[community] = details
    if extra := {community: details for community, details in present.items() if community not in wanted}:
        changes["removed"]["community"] = extra
    templates = {"removed": "delete_snmp_config", "added": "snmp_config", "updated": "snmp_config"}
    steps = [Step(template, changes[word]) for word, template in templates.items() if changes[word]]
    changes = {word: values for word, values in changes.items() if values}
    for word, values in changes.items():
        if named := values.get("community"):  # Its name is its password.
            shown = {f"{MASK} ({place})": details for place, details in enumerate(named.values(), 1)}
            changes[word] = values | {"community": shown}
    return _plan_steps(ctx, steps, changes, "Testing mode: configuration was not changed!")


@state("netusers.managed", manages=_CONFIG)
def netusers_managed(ctx: ReadContext, name: str, users: Any = None, defaults: Any = None) -> Plan:
    """Keep exactly the accounts of `users`, over those of `defaults`. Details that are left out are not managed.

    Give each `password` as the hash that the device shows. The account that the proxy logs in with is never removed.

    Example:
        accounts:
          netusers.managed:
            - users:
                automation: {level: 15}
                backup: {level: 5}
    """
    base, given = as_accounts(ctx, defaults or {}), as_accounts(ctx, users or {})
    if not (want := {user: base.get(user, {}) | given.get(user, {}) for user in base | given}):
        raise ArgumentError("netusers.managed needs users or defaults")
    have, own = as_accounts(ctx, ask(ctx, "get_users")), napalm_driver(ctx).username
    if own in have and own not in want:
        raise ArgumentError(f"This would remove {own}, the account that the proxy logs in with", hint="Add it to users")
    added = {user: details for user, details in want.items() if user not in have}
    removed = {user: details for user, details in have.items() if user not in want}
    leaving: dict[str, Any] = {user: {} for user in removed}
    updated = {}
    for user in want.keys() & have.keys():
        old, new = have[user], want[user]
        differing = {
            key: new[key] for key in ("level", "password") if new.get(key) and str(new[key]) != str(old.get(key))
        }
        if keys := [key for key in new.get("sshkeys") or () if key not in old.get("sshkeys", ())]:
            differing["sshkeys"] = keys
        if differing:
            updated[user] = differing
        if new.get("sshkeys") is not None and (keys := [k for k in old.get("sshkeys", ()) if k not in new["sshkeys"]]):
            removed[user] = leaving[user] = {"sshkeys": keys}
    # Some drivers' templates reset the level of an account that comes without one.
    setting = added | {user: {"level": have[user].get("level")} | want[user] | updated[user] for user in updated}
    if napalm_driver(ctx).name == "eos":  # Its template also clears a password that is not repeated.
        for user in updated:
            if not setting[user].get("password") and have[user].get("password"):
                raise ArgumentError(f"Give the password of {user} too, or the eos driver would remove it")
    steps = [*removal_steps(ctx, leaving), *([Step("set_users", {"users": setting})] if setting else [])]
    changes = {"added": added, "updated": updated, "removed": removed}
    return _plan_steps(ctx, steps, changes, "Testing mode: configuration was not changed!")
