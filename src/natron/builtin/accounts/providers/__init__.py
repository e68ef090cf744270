"""Users, groups and passwords behind one interface: `accounts(ctx, place)`."""

from __future__ import annotations

from natron.builtin.accounts.providers.manager import AccountManager, UserFields
from natron.builtin.accounts.providers.pw import FreeBsdPw
from natron.builtin.accounts.providers.shadowutils import ShadowUtils
from natron.host.host import Host
from natron.sdk import ReadContext
from natron.sdk.places import HERE, Place, provider_in
from natron.sdk.replacing import OwnModule, provider

__all__ = ["AccountManager", "UserFields", "account_manager", "accounts"]
_FAMILIES = ("user", "group", "shadow")


def account_manager(host: Host, place: Place = HERE) -> AccountManager:
    return FreeBsdPw(host, place) if host.grains.get("kernel") == "FreeBSD" else ShadowUtils(host, place)


def accounts(ctx: ReadContext, place: Place) -> AccountManager:
    return provider_in(ctx, place, account_manager, *_FAMILIES) if place else provider(ctx, _choose)


def _choose(ctx: ReadContext) -> AccountManager:
    if any(modules := [OwnModule(ctx, family) for family in _FAMILIES]):
        from natron.builtin.accounts.providers.own import OwnAccounts

        return OwnAccounts(ctx.host.provider(account_manager), *modules)
    return ctx.host.provider(account_manager)
