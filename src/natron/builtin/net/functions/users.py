"""A NAPALM device's local accounts. Changes take `test` and `commit` as `net.load_config` does."""

from __future__ import annotations

from typing import Any

from natron.builtin.net.loading import load
from natron.builtin.net.session import Answer, answer, napalm_driver
from natron.builtin.net.templates import Step, commands_for, load_step
from natron.devices.settings import passwords_in
from natron.sdk import ArgumentError, CommandError, Context, ReadContext, function


def as_accounts(ctx: ReadContext, given: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(given, dict) or not all(isinstance(each or {}, dict) for each in given.values()):
        raise ArgumentError("'users' must map each name to its level, password and sshkeys")
    accounts = {str(name): dict(details or {}) for name, details in given.items()}
    for details in accounts.values():
        if details.get("password"):
            details["password"] = str(details["password"])
        if isinstance(details.get("sshkeys"), str):
            details["sshkeys"] = [details["sshkeys"]]
    ctx.secrets.add(*passwords_in(accounts))
    return accounts


def removal_steps(ctx: ReadContext, accounts: dict[str, dict[str, Any]]) -> list[Step]:
    """One for each account, as the NX-OS template would run several together on one line."""
    driver = napalm_driver(ctx).name
    for name, details in accounts.items():
        if details.keys() == {"sshkeys"} and driver not in ("ios", "eos", "nxos", "nxos_ssh"):
            raise CommandError(f"The {driver} driver cannot remove SSH keys of {name} and keep the account")
    return [("delete_users", {"users": {name: details or None}}) for name, details in accounts.items()]


@function("users.config", read_only=True)
def config(ctx: Context) -> Answer:
    """Each account's level, password hash and SSH keys."""
    return answer(ctx, "get_users")


@function("users.set_users")
def set_users(ctx: Context, users: Any, test: bool = False, commit: bool = True) -> Answer:
    """Add or change accounts.

    Example: natron exec core1 users.set_users '{backup: {level: 5}}' test=True
    """
    return ctx.secrets.redact(load_step(ctx, "set_users", test, commit, users=as_accounts(ctx, users)))


@function("users.delete_users")
def delete_users(ctx: Context, users: Any, test: bool = False, commit: bool = True) -> Answer:
    """Remove accounts, as in `{backup: {}}`, or only the details given for them."""
    text = commands_for(ctx, *removal_steps(ctx, as_accounts(ctx, users)))
    return ctx.secrets.redact(load(ctx, text, test=test, commit=commit))
