"""Users, groups and passwords behind one interface: `host.provider(account_manager)`."""

from __future__ import annotations

from natron.system.accounts.manager import AccountManager, UserFields
from natron.system.accounts.pw import FreeBsdPw
from natron.system.accounts.shadowutils import ShadowUtils
from natron.system.host import Host

__all__ = ["AccountManager", "UserFields", "account_manager"]


def account_manager(host: Host) -> AccountManager:
    return FreeBsdPw(host) if host.grains.get("kernel") == "FreeBSD" else ShadowUtils(host)
