"""Checks a password, and the account's standing, with this machine's PAM."""

from __future__ import annotations

import grp
import logging
import os
import pwd
import subprocess
import time

from natron.config import Config
from natron.errors import MissingExtraError
from natron.master.logins.systems import Standing


def groups_if_valid(opts: Config, user: str, password: str) -> list[str] | None:
    try:
        import pam
    except ImportError:
        raise MissingExtraError("python-pam", "api") from None
    service, exchange = opts.get("auth.pam.service") or "login", pam.pam()
    if not exchange.authenticate(user, password, service, resetcreds=False):
        return None
    # pam_self, pam_rootok, pam_permit and an empty password all pass without asking.
    if not any(message.rstrip().endswith(":") for message in exchange.messages):
        logging.getLogger(__name__).error(
            "The PAM service %s passed %s without asking for the password, so the login is refused. "
            "Set auth.pam.service to one that asks",
            *(service, user),
        )
        return None
    found = standing(opts, user)
    return found.groups if found else []  # PAM may know people who have no account here.


def standing(opts: Config, user: str) -> Standing | None:
    try:
        account = pwd.getpwnam(user)
    except KeyError:
        return None
    groups = [name for gid in os.getgrouplist(user, account.pw_gid) if (name := _group_name(gid))]
    return Standing(ascii([account.pw_uid, account.pw_passwd, *_shadow(user)]), groups)


def _shadow(user: str) -> list[object]:
    """The hash, when it was set, and whether the account has expired. FreeBSD has the hash in `pw_passwd`."""
    entry = subprocess.run(["getent", "shadow", user], capture_output=True, errors="replace", check=False).stdout
    fields = entry.split(":") if entry.startswith(f"{user}:") else []
    if len(fields) < 8:
        return []
    return [*fields[1:3], fields[7].isdecimal() and int(fields[7]) * 86400 <= time.time()]


def _group_name(gid: int) -> str | None:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return None
