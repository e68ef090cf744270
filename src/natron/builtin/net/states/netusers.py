"""A NAPALM device's local accounts."""

from __future__ import annotations

from typing import Any

from natron.builtin.net.comparing import plan_steps
from natron.builtin.net.functions.users import as_accounts, removal_steps
from natron.builtin.net.session import ask, napalm_driver
from natron.sdk import ArgumentError, Plan, ReadContext, Resource, state


@state("netusers.managed", manages=Resource("device config", drift="never"))
def managed(ctx: ReadContext, name: str, users: Any = None, defaults: Any = None) -> Plan:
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
    steps = [*removal_steps(ctx, leaving), *([("set_users", {"users": setting})] if setting else [])]
    changes = {"added": added, "updated": updated, "removed": removed}
    return plan_steps(ctx, steps, changes, "Testing mode: configuration was not changed!")
