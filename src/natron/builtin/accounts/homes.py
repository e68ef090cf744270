"""Whether a user's home may be removed or moved. The tools take any folder for the user's own, such as /var/www."""

from __future__ import annotations

import os
import pwd
import stat
from collections.abc import Mapping
from typing import Any

from natron.errors import CommandError
from natron.host.files import FileReader


def why_not_own(user: Mapping[str, Any]) -> str | None:
    """Why the user's home is more than theirs. None also if there is no such folder."""
    home = user["home"]
    try:
        status = os.lstat(home.rstrip("/") or "/")
    except OSError:
        return None
    if not stat.S_ISDIR(status.st_mode):
        return f"{home} is not a folder"
    if status.st_uid != user["uid"]:
        return f"{home} belongs to another user"
    inside = os.path.join(os.path.realpath(home), "")
    for other in pwd.getpwall():
        if other.pw_name != user["name"] and other.pw_dir and f"{os.path.realpath(other.pw_dir)}/".startswith(inside):
            return f"{home} holds the home of {other.pw_name}"
    return next((f"{path} is a mount point" for path in _mount_points() if f"{path}/".startswith(inside)), None)


def check_move(user: Mapping[str, Any], new_home: str) -> None:
    """Refuse a move that would fail after the account has been changed, or take others' files along."""
    if not os.path.lexists(old := user["home"]) or os.path.normpath(old) == os.path.normpath(new_home):
        return
    if os.path.lexists(new_home):
        problem = f"{new_home} exists"
    elif os.path.realpath(new_home).startswith(os.path.join(os.path.realpath(old), "")):
        problem = f"{new_home} is inside it"
    elif not (problem := why_not_own(user) or ""):
        return
    raise CommandError(
        f"Cannot move the home of {user['name']}: {problem}", hint="Move the files yourself, and only change the home"
    )


def prepare_move(files: FileReader, user: Mapping[str, Any], new_home: str) -> None:
    """Check the move, and make the folders above the new home, as the tools do not."""
    if os.path.lexists(user["home"]):
        check_move(user, new_home)
        for folder in files.missing_folders(os.path.dirname(new_home.rstrip("/"))):
            os.mkdir(folder)
            os.chmod(folder, 0o755)


def _mount_points() -> list[str]:
    import psutil

    return [each.mountpoint for each in psutil.disk_partitions(all=True)]
