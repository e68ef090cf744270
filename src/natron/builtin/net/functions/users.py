"""A NAPALM device's local accounts. Changes take `test` and `commit` as `net.load_config` does."""

from __future__ import annotations

from typing import Any

from natron.builtin.net.loading import load
from natron.builtin.net.session import Answer, answer
from natron.builtin.net.templates import as_accounts, commands_for, load_step, removal_steps
from natron.sdk import Context, function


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
