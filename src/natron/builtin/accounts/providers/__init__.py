"""Users, groups and passwords behind one interface: `host.provider(account_manager)`."""

from __future__ import annotations

from natron.builtin.accounts.providers.manager import AccountManager, UserFields
from natron.builtin.accounts.providers.pw import FreeBsdPw
from natron.builtin.accounts.providers.shadowutils import ShadowUtils
from natron.host.host import Host

__all__ = ["AccountManager", "UserFields", "account_manager"]


def account_manager(host: Host) -> AccountManager:
    return FreeBsdPw(host) if host.grains.get("kernel") == "FreeBSD" else ShadowUtils(host)
