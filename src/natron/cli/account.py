"""Running a command as another user."""

from __future__ import annotations

import os
import pwd

from natron.errors import ConfigError


def find_account(user: str | None) -> pwd.struct_passwd | None:
    """The account to change to, or None if no change is needed."""
    if not user:
        return None
    try:
        account = pwd.getpwnam(user)
    except KeyError:
        raise ConfigError(f"The user '{user}' does not exist", hint="Create it, or name another user") from None
    if account.pw_uid == os.geteuid():
        return None
    if os.geteuid() != 0:
        raise ConfigError(f"Only root can run as the user '{user}'", hint="Start as root, or name no user")
    return account


def become(account: pwd.struct_passwd | None) -> None:
    """Give up root for good."""
    if account:
        os.initgroups(account.pw_name, account.pw_gid)
        os.setgid(account.pw_gid)
        os.setuid(account.pw_uid)
        os.environ.update(HOME=account.pw_dir, USER=account.pw_name, LOGNAME=account.pw_name)
