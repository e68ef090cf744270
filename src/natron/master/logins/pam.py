"""Checks a password, and the account's standing, with this machine's PAM."""

from __future__ import annotations

import grp
import os
import pwd

from natron.config import Config
from natron.errors import MissingExtraError


def groups_if_valid(opts: Config, user: str, password: str) -> list[str] | None:
    try:
        import pam
    except ImportError:
        raise MissingExtraError("python-pam", "api") from None
    if not pam.pam().authenticate(user, password, opts.get("auth.pam.service") or "login", resetcreds=False):
        return None
    try:
        primary = pwd.getpwnam(user).pw_gid
    except KeyError:  # PAM may know people who have no account here.
        return []
    return [name for gid in os.getgrouplist(user, primary) if (name := _group_name(gid))]


def _group_name(gid: int) -> str | None:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return None
