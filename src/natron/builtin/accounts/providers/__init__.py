"""Users, groups and passwords behind one interface: `accounts(ctx)`."""

from __future__ import annotations

from natron.builtin.accounts.providers.manager import AccountManager, UserFields
from natron.builtin.accounts.providers.pw import FreeBsdPw
from natron.builtin.accounts.providers.shadowutils import ShadowUtils
from natron.host.host import Host
from natron.sdk import ReadContext
from natron.sdk.replacing import OwnModule, provider

__all__ = ["AccountManager", "UserFields", "account_manager", "accounts"]


def account_manager(host: Host) -> AccountManager:
    return FreeBsdPw(host) if host.grains.get("kernel") == "FreeBSD" else ShadowUtils(host)


def accounts(ctx: ReadContext) -> AccountManager:
    return provider(ctx, _choose)


def _choose(ctx: ReadContext) -> AccountManager:
    if any(modules := [OwnModule(ctx, family) for family in ("user", "group", "shadow")]):
        from natron.builtin.accounts.providers.own import OwnAccounts

        return OwnAccounts(ctx.host.provider(account_manager), *modules)
    return ctx.host.provider(account_manager)
