"""FreeBSD's pw."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

from natron.builtin.accounts.providers.manager import AGEING, AccountManager, Creation, UserFields, account_name, flags
from natron.errors import ArgumentError

_DAY = 86400


class FreeBsdPw(AccountManager):
    tool = "pw"
    places = ("jail", "chroot", "root")
    root_options = {"pw": "-R"}
    password_file = "/etc/master.passwd"
    lock_prefix = "*LOCKED*"
    ageing_fields = ("expire",)

    def _parse_password(self, fields: list[str]) -> dict[str, Any]:
        name, hashed, _, _, login_class, change, expire = fields[:7]
        days = round(int(expire or 0) / _DAY) or -1  # pw stores a local midnight.
        extras = {"expire": days, "change": int(change or 0), "loginclass": login_class}
        return {"name": name, "passwd": hashed, **dict.fromkeys(AGEING, -1), **extras}

    def login_class(self, name: str) -> str | None:
        return self.passwords().get(name, {}).get("loginclass", "")

    def add_user(self, name: str, fields: UserFields, how: Creation) -> None:
        if fields.gid is None and self.group(name):
            fields = fields._replace(gid=name)
        options = fields._replace(groups=fields.groups or None).options()
        options |= {"-L": fields.loginclass, "-o": not fields.unique, "-m": how.createhome}
        self._pw(f"add the user {name}", "useradd", account_name("user", name), options)

    def change_user(self, name: str, fields: UserFields, move_home: bool = False) -> None:
        old_home = self.user(name).get("home")
        options = fields.options() | {"-L": fields.loginclass, "-l": fields.name}
        self._pw(f"change the user {name}", "usermod", name, options)
        if move_home and fields.home and old_home:  # pw's own -m makes a new, empty home.
            homes = [home if self.is_entered else self.path(home, follow=False) for home in (old_home, fields.home)]
            shell = self.shell if self.is_entered else self.host.shell
            shell.run(["mv", "-n", "--", *homes]).check(f"move the home of {name}")

    def delete_user(self, name: str, remove_home: bool, force: bool) -> None:
        self._pw(f"remove the user {name}", "userdel", name, {"-r": remove_home})

    def _set_password(self, name: str, hashed: str) -> None:
        self._pw(f"set the password of {name}", "usermod", name, {"-H": 0} if hashed else {"-w": "none"}, f"{hashed}\n")

    def set_ageing(self, name: str, days: Mapping[str, int]) -> None:
        if set(days) != {"expire"}:
            raise ArgumentError("FreeBSD keeps password ageing in login classes; only expire can be set on a user")
        date = time.strftime("%d-%m-%Y", time.gmtime(days["expire"] * _DAY)) if days["expire"] > 0 else "0"
        self._pw(f"set the expiry of {name}", "usermod", name, {"-e": date})

    def add_group(self, name: str, gid: int | None, system: bool, unique: bool) -> None:
        self._pw(f"add the group {name}", "groupadd", account_name("group", name), {"-g": gid, "-o": not unique})

    def set_gid(self, name: str, gid: int, unique: bool) -> None:
        self._pw(f"change the group {name}", "groupmod", name, {"-g": gid})

    def set_members(self, name: str, members: Sequence[str]) -> None:
        self._pw(f"set the members of {name}", "groupmod", name, {"-M": ",".join(members)})

    def delete_group(self, name: str) -> None:
        self._pw(f"remove the group {name}", "groupdel", name, {})

    def _pw(self, doing: str, verb: str, name: str, options: Mapping[str, object], stdin: str | None = None) -> None:
        self._run(doing, ["pw", verb, "-n", name, *flags(options)], stdin)
