"""Whether a user's home may be removed or moved. The tools take any folder for the user's own, such as /var/www."""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping
from typing import Any

from natron.builtin.accounts.providers import AccountManager
from natron.errors import CommandError


def why_not_own(manager: AccountManager, user: Mapping[str, Any]) -> str | None:
    """Why the user's home is more than theirs. None also if there is no such folder."""
    home = user["home"]
    try:
        status = os.lstat(manager.path(home.rstrip("/") or "/", follow=False))
    except OSError:
        return None
    if not stat.S_ISDIR(status.st_mode):
        return f"{home} is not a folder"
    if status.st_uid != user["uid"]:
        return f"{home} belongs to another user"
    inside = os.path.join(_real(manager, home), "")
    for other in manager.records.users():
        if other.pw_name != user["name"] and other.pw_dir and f"{_real(manager, other.pw_dir)}/".startswith(inside):
            return f"{home} holds the home of {other.pw_name}"
    return next((f"{path} is a mount point" for path in _mount_points() if f"{path}/".startswith(inside)), None)


def check_move(manager: AccountManager, user: Mapping[str, Any], new_home: str) -> None:
    """Refuse a move that would fail after the account has been changed, or take others' files along."""
    if not exists(manager, old := user["home"]) or os.path.normpath(old) == os.path.normpath(new_home):
        return
    if exists(manager, new_home):
        problem = f"{new_home} exists"
    elif _real(manager, new_home).startswith(os.path.join(_real(manager, old), "")):
        problem = f"{new_home} is inside it"
    elif not (problem := why_not_own(manager, user) or ""):
        return
    raise CommandError(
        f"Cannot move the home of {user['name']}: {problem}", hint="Move the files yourself, and only change the home"
    )


def prepare_move(manager: AccountManager, user: Mapping[str, Any], new_home: str) -> None:
    """Check the move, and make the folders above the new home, as the tools do not."""
    if exists(manager, user["home"]):
        check_move(manager, user, new_home)
        if not exists(manager, parent := os.path.dirname(new_home.rstrip("/"))):
            manager.make_folder(parent)


def exists(manager: AccountManager, path: str) -> bool:
    return os.path.lexists(manager.path(path, follow=False))


def _real(manager: AccountManager, path: str) -> str:
    return os.path.realpath(manager.path(path))


def _mount_points() -> list[str]:
    import psutil

    return [each.mountpoint for each in psutil.disk_partitions(all=True)]
