"""useradd and its kin."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from natron.builtin.accounts.providers.manager import AGEING, AccountManager, Creation, UserFields, account_name, flags

_PROGRAMS = ("useradd", "usermod", "userdel", "groupadd", "groupmod", "groupdel", "gpasswd", "chpasswd", "chage")
_CHAGE_FLAGS = dict(zip(AGEING, ("-d", "-m", "-M", "-W", "-I", "-E"), strict=True))


class ShadowUtils(AccountManager):
    tool = "useradd"
    places = ("chroot", "root")
    root_options = dict.fromkeys(_PROGRAMS, "--root")
    password_file = "/etc/shadow"
    lock_prefix = "!"

    def _parse_password(self, fields: list[str]) -> dict[str, Any]:
        days = [int(field) if field.isdecimal() else -1 for field in fields[2:8]]
        return {"name": fields[0], "passwd": fields[1], **dict(zip(AGEING, days, strict=True))}

    def add_user(self, name: str, fields: UserFields, how: Creation) -> None:
        if fields.gid is None and how.usergroup is not False and self.group(name):
            fields = fields._replace(gid=name)  # useradd refuses to make a group that is there.
        options = fields._replace(groups=fields.groups or None).options() | {
            "-o": not fields.unique and fields.uid is not None,
            "-r": how.system,
            "-m": how.createhome,
            "-M": not how.createhome,
            "-U": fields.gid is None and how.usergroup is True,
            "-N": fields.gid is None and how.usergroup is False,
            "-l": how.nologinit,
        }
        self._run(f"add the user {name}", ["useradd", *flags(options), "--", account_name("user", name)])

    def change_user(self, name: str, fields: UserFields, move_home: bool = False) -> None:
        options = fields.options() | {
            "-o": not fields.unique and fields.uid is not None,
            "-m": move_home and fields.home is not None,
            "-l": fields.name,
        }
        self._run(f"change the user {name}", ["usermod", *flags(options), "--", name])

    def delete_user(self, name: str, remove_home: bool, force: bool) -> None:
        self._run(f"remove the user {name}", ["userdel", *flags({"-r": remove_home, "-f": force}), "--", name])

    def _set_password(self, name: str, hashed: str) -> None:
        self._run(f"set the password of {name}", ["chpasswd", "-e"], stdin=f"{name}:{hashed}\n")

    def set_ageing(self, name: str, days: Mapping[str, int]) -> None:
        options = {_CHAGE_FLAGS[field]: value for field, value in days.items()}
        self._run(f"set the password ageing of {name}", ["chage", *flags(options), "--", name])

    def add_group(self, name: str, gid: int | None, system: bool, unique: bool) -> None:
        options = {"-g": gid, "-r": system, "-o": not unique and gid is not None}
        self._run(f"add the group {name}", ["groupadd", *flags(options), "--", account_name("group", name)])

    def set_gid(self, name: str, gid: int, unique: bool) -> None:
        self._run(f"change the group {name}", ["groupmod", *flags({"-g": gid, "-o": not unique}), "--", name])

    def set_members(self, name: str, members: Sequence[str]) -> None:
        self._run(f"set the members of {name}", ["gpasswd", "-M", ",".join(members), "--", name])

    def change_members(self, name: str, joining: Sequence[str], leaving: Sequence[str]) -> None:
        # One at a time, under gpasswd's own lock. A whole list is refused if it holds a user who is gone.
        members = self.group(name).get("members", ())
        for user in (each for each in joining if each not in members):
            self._run(f"add {user} to {name}", ["gpasswd", "-a", account_name("user", user), "--", name])
        for user in (each for each in leaving if each in members):
            self._run(f"take {user} out of {name}", ["gpasswd", "-d", user, "--", name])

    def delete_group(self, name: str) -> None:
        self._run(f"remove the group {name}", ["groupdel", "--", name])
