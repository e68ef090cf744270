"""Users and groups as the name service or the files of another place have them, in Salt's shapes. No program is run."""

from __future__ import annotations

import grp
import os
import pwd
from typing import Any

from natron.errors import Missing
from natron.host.access import find_gid, group_name
from natron.host.listing import Listing, file_stamps

GECOS = ("fullname", "roomnumber", "workphone", "homephone", "other")


class NameService:
    """This system's accounts, wherever they are kept."""

    def users(self) -> list[pwd.struct_passwd]:
        return pwd.getpwall()

    def groups(self) -> list[grp.struct_group]:
        return grp.getgrall()

    def find_gid(self, group: int | str) -> int | None:
        return find_gid(group)

    def group_name(self, gid: int) -> str:
        return str(group_name(gid))

    def _user(self, name: str) -> pwd.struct_passwd:
        return pwd.getpwnam(name)

    def _group(self, name: str) -> grp.struct_group:
        return grp.getgrnam(name)

    def _gids(self, user: pwd.struct_passwd) -> list[int]:
        return os.getgrouplist(user.pw_name, user.pw_gid)

    def user(self, name: str) -> dict[str, Any]:
        """Empty if there is no such user."""
        try:
            return self.describe_user(self._user(name))
        except (KeyError, ValueError):
            return {}

    def group(self, name: str) -> dict[str, Any]:
        """Empty if there is no such group."""
        try:
            return describe_group(self._group(name))
        except (KeyError, ValueError):
            return {}

    def describe_user(self, entry: pwd.struct_passwd) -> dict[str, Any]:
        return {
            "gid": entry.pw_gid,
            "groups": sorted({*map(self.group_name, self._gids(entry))}),
            "home": entry.pw_dir,
            "name": entry.pw_name,
            "passwd": entry.pw_passwd,
            "shell": entry.pw_shell,
            "uid": entry.pw_uid,
            **split_gecos(entry.pw_gecos),
        }


class AccountFiles(NameService):
    """The accounts of another place, from its `passwd` and `group` files."""

    def __init__(self, passwd: str, group: str) -> None:
        self._users = Listing(lambda: _rows(passwd, 7, ids=(2, 3)), lambda: file_stamps([passwd]))
        self._groups = Listing(lambda: _rows(group, 4, ids=(2,)), lambda: file_stamps([group]))

    def users(self) -> list[pwd.struct_passwd]:
        return [pwd.struct_passwd(row) for row in self._users.get()]

    def groups(self) -> list[grp.struct_group]:
        return [grp.struct_group([*row[:3], [*filter(None, row[3].split(","))]]) for row in self._groups.get()]

    def find_gid(self, group: int | str) -> int | None:
        return int(group) if str(group).isdecimal() else self.group(str(group)).get("gid")

    def group_name(self, gid: int) -> str:
        return next((each.gr_name for each in self.groups() if each.gr_gid == gid), str(gid))

    def _user(self, name: str) -> pwd.struct_passwd:
        return {each.pw_name: each for each in reversed(self.users())}[name]

    def _group(self, name: str) -> grp.struct_group:
        return {each.gr_name: each for each in reversed(self.groups())}[name]

    def _gids(self, user: pwd.struct_passwd) -> list[int]:
        return [user.pw_gid, *(each.gr_gid for each in self.groups() if user.pw_name in each.gr_mem)]


def _rows(path: str, width: int, ids: tuple[int, ...]) -> list[list[Any]]:
    """Like the C library, it passes over comments and lines that are no entry."""
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            rows = [line.rstrip("\n").split(":") for line in file if line[0] not in "#+-"]
    except OSError as error:
        raise Missing(f"Cannot read {path}: {error.strerror}") from None
    entries = (row for row in rows if len(row) == width and all(row[column].isdecimal() for column in ids))
    return [[int(field) if column in ids else field for column, field in enumerate(row)] for row in entries]


def describe_group(entry: grp.struct_group) -> dict[str, Any]:
    return {"name": entry.gr_name, "passwd": entry.gr_passwd, "gid": entry.gr_gid, "members": entry.gr_mem}


def split_gecos(text: str) -> dict[str, str]:
    return dict.fromkeys(GECOS, "") | dict(zip(GECOS, text.split(",", len(GECOS) - 1), strict=False))


def join_gecos(fields: dict[str, Any]) -> str:
    return ",".join(fields.get(key, "") for key in GECOS).rstrip(",")
