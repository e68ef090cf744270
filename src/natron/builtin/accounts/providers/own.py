"""Accounts through users' own `user`, `group` and `shadow` modules. The system's tools do what those leave out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from natron.builtin.accounts.providers.manager import AGEING, AccountManager, Creation, UserFields
from natron.builtin.accounts.providers.records import GECOS, split_gecos
from natron.sdk.replacing import OwnModule

_USER_SETTERS = {"uid": "chuid", "gid": "chgid", "groups": "chgroups", "home": "chhome", "shell": "chshell"}
_USER_SETTERS |= {"loginclass": "chloginclass", "name": "rename"}


class OwnAccounts(AccountManager):
    """A module with its own `info` keeps its own accounts, so the system's tools never stand in for its functions."""

    def __init__(self, system: AccountManager, users: OwnModule, groups: OwnModule, shadow: OwnModule) -> None:
        self._system = system
        self.password_file, self.lock_prefix = system.password_file, system.lock_prefix
        self.ageing_fields = system.ageing_fields
        super().__init__(users.host)
        self.is_name_service = "info" not in users and "info" not in groups
        self._users, self._groups, self._shadow = users, groups, shadow

    def user(self, name: str) -> dict[str, Any]:
        if "info" not in self._users:
            return self._system.user(name)
        blank: dict[str, Any] = {"name": name, "uid": None, "gid": None, "groups": []}
        return (
            blank | dict.fromkeys(("home", "shell", *GECOS), "") | found
            if (found := self._users.ask("info", name))
            else {}
        )

    def group(self, name: str) -> dict[str, Any]:
        if "info" not in self._groups:
            return self._system.group(name)
        return {"name": name, "gid": None, "members": []} | found if (found := self._groups.ask("info", name)) else {}

    def find_gid(self, group: int | str) -> int | None:
        return int(group) if str(group).isdecimal() else self.group(str(group)).get("gid")

    def group_name(self, gid: int) -> str:
        if "getent" in self._groups:
            return next((each["name"] for each in self._groups.ask("getent") if each["gid"] == gid), str(gid))
        return str(gid) if gid is None else self._system.group_name(gid)

    def password(self, name: str) -> dict[str, Any]:
        if "info" not in self._shadow:
            return self._system.password(name)
        found = self._shadow.ask("info", name)
        return dict.fromkeys(AGEING, -1) | found if found and found.get("name") else {}

    def _parse_password(self, fields: list[str]) -> dict[str, Any]:
        return self._system._parse_password(fields)

    def login_class(self, name: str) -> str | None:
        return self._system.login_class(name)

    def add_user(self, name: str, fields: UserFields, how: Creation) -> None:
        if not _does(self._users, "add"):
            return self._system.add_user(name, fields, how)
        given = {key: value for key, value in fields._asdict().items() if value is not None and key != "gecos"}
        return self._users.do("add", name, **given, **split_gecos(fields.gecos or ""), **how._asdict())

    def change_user(self, name: str, fields: UserFields, move_home: bool = False) -> None:
        if fields.gecos is not None:
            have = self.user(name)
            changed = {key: value for key, value in split_gecos(fields.gecos).items() if value != have[key]}
            if any(_does(self._users, f"ch{key}") for key in changed):
                for key, text in changed.items():
                    self._users.do(f"ch{key}", name, text)
            else:
                self._system.change_user(name, UserFields(gecos=fields.gecos))
        for key, member in _USER_SETTERS.items():
            if (value := getattr(fields, key)) is None:
                continue
            if _does(self._users, member):
                value = self.find_gid(value) if key == "gid" else value
                self._users.do(member, name, value, **({"persist": move_home} if key == "home" else {}))
            else:
                self._system.change_user(name, UserFields(unique=fields.unique, **{key: value}), move_home)

    def delete_user(self, name: str, remove_home: bool, force: bool) -> None:
        if _does(self._users, "delete"):
            return self._users.do("delete", name, remove=remove_home, force=force)
        return self._system.delete_user(name, remove_home, force)

    def _set_password(self, name: str, hashed: str) -> None:
        if _does(self._shadow, "set_password"):
            return self._shadow.do("set_password", name, hashed)
        return self._system.set_password(name, hashed)

    def set_ageing(self, name: str, days: Mapping[str, int]) -> None:
        for field, value in days.items():
            if _does(self._shadow, member := f"set_{AGEING[field]}"):
                self._shadow.do(member, name, value)
            else:
                self._system.set_ageing(name, {field: value})

    def add_group(self, name: str, gid: int | None, system: bool, unique: bool) -> None:
        if _does(self._groups, "add"):
            return self._groups.do("add", name, gid=gid, system=system, non_unique=not unique)
        return self._system.add_group(name, gid, system, unique)

    def set_gid(self, name: str, gid: int, unique: bool) -> None:
        if _does(self._groups, "chgid"):
            return self._groups.do("chgid", name, gid, non_unique=not unique)
        return self._system.set_gid(name, gid, unique)

    def set_members(self, name: str, members: Sequence[str]) -> None:
        if _does(self._groups, "members"):
            return self._groups.do("members", name, ",".join(members))
        return self._system.set_members(name, members)

    def change_members(self, name: str, joining: Sequence[str], leaving: Sequence[str]) -> None:
        if "adduser" in self._groups and "deluser" in self._groups:
            for member, users in (("adduser", joining), ("deluser", leaving)):
                for user in users:
                    self._groups.do(member, name, user)
        elif _does(self._groups, "members"):
            super().change_members(name, joining, leaving)
        else:
            self._system.change_members(name, joining, leaving)

    def delete_group(self, name: str) -> None:
        return self._groups.do("delete", name) if _does(self._groups, "delete") else self._system.delete_group(name)


def _does(module: OwnModule, member: str) -> bool:
    return member in module or "info" in module
