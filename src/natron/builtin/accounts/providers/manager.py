"""The interface of the tools that change accounts."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from natron.builtin.accounts.providers.records import AccountFiles, NameService
from natron.errors import ArgumentError, CommandError
from natron.host.host import Host
from natron.host.listing import Listing, file_stamps, plain_name
from natron.sdk.places import HERE, Place, PlacedProvider

AGEING = {
    "lstchg": "date",
    "min": "mindays",
    "max": "maxdays",
    "warn": "warndays",
    "inact": "inactdays",
    "expire": "expire",
}
"""The fields of shadow(5), each with the argument that sets it. They count days, and -1 means unset."""


class UserFields(NamedTuple):
    """What to set on a user. None leaves a field alone, or to the system's default."""

    uid: int | None = None
    gid: int | str | None = None
    groups: Sequence[str] | None = None
    home: str | None = None
    shell: str | None = None
    gecos: str | None = None
    loginclass: str | None = None
    name: str | None = None
    unique: bool = True

    def options(self) -> dict[str, object]:
        """Those that useradd, usermod and pw spell alike."""
        groups = None if self.groups is None else ",".join(self.groups)
        return {"-u": self.uid, "-g": self.gid, "-G": groups, "-d": self.home, "-s": self.shell, "-c": self.gecos}


class Creation(NamedTuple):
    """How a user is added."""

    system: bool
    createhome: bool
    usergroup: bool | None
    nologinit: bool


class AccountManager(PlacedProvider):
    """Methods that change accounts raise `CommandError` with the tool's own reason."""

    changing = (
        *("add_user", "change_user", "delete_user", "set_password", "set_ageing", "set_locked"),
        *("add_group", "set_gid", "set_members", "change_members", "delete_group"),
    )
    password_file: str
    lock_prefix: str
    """What goes before a hash to lock it."""
    ageing_fields: Collection[str] = AGEING

    def __init__(self, host: Host, place: Place = HERE) -> None:
        super().__init__(host, place)
        self.is_name_service = not place
        """Whether its accounts are those that this system's name service knows."""
        self.records = AccountFiles(self.path("/etc/passwd"), self.path("/etc/group")) if place else NameService()
        self._passwords = Listing(self._read_passwords, lambda: file_stamps([self.path(self.password_file)]))

    @abstractmethod
    def _parse_password(self, fields: list[str]) -> dict[str, Any]: ...

    @abstractmethod
    def add_user(self, name: str, fields: UserFields, how: Creation) -> None: ...

    @abstractmethod
    def change_user(self, name: str, fields: UserFields, move_home: bool = False) -> None: ...

    @abstractmethod
    def delete_user(self, name: str, remove_home: bool, force: bool) -> None: ...

    @abstractmethod
    def _set_password(self, name: str, hashed: str) -> None: ...

    @abstractmethod
    def set_ageing(self, name: str, days: Mapping[str, int]) -> None:
        """Set some of `ageing_fields`."""

    @abstractmethod
    def add_group(self, name: str, gid: int | None, system: bool, unique: bool) -> None: ...

    @abstractmethod
    def set_gid(self, name: str, gid: int, unique: bool) -> None: ...

    @abstractmethod
    def set_members(self, name: str, members: Sequence[str]) -> None: ...

    @abstractmethod
    def delete_group(self, name: str) -> None: ...

    def change_members(self, name: str, joining: Sequence[str], leaving: Sequence[str]) -> None:
        """Add and remove some members, and leave the others."""
        members = dict.fromkeys([*self.group(name).get("members", ()), *joining])
        self.set_members(name, [user for user in members if user not in leaving])

    def user(self, name: str) -> dict[str, Any]:
        """Empty if there is no such user."""
        return self.records.user(name)

    def group(self, name: str) -> dict[str, Any]:
        return self.records.group(name)

    def find_gid(self, group: int | str) -> int | None:
        return self.records.find_gid(group)

    def group_name(self, gid: int) -> str:
        return self.records.group_name(gid)

    def make_folder(self, path: str, owner: tuple[int, int] | None = None) -> None:
        """Make a folder of the place, and those above it."""
        if self.place.kind == "jail":  # From inside, since a link that is made there meanwhile could lead out.
            self.shell.run(["mkdir", "-p", "--", path], umask=0o022).check(f"make {path}")
            if owner:
                self._run(f"hand over {path}", ["chown", "-h", "--", f"{owner[0]}:{owner[1]}", path])
            return
        if not os.path.isdir(self.path(parent := os.path.dirname(path.rstrip("/")))):
            self.make_folder(parent)
        os.mkdir(folder := self.path(path))
        if owner:
            os.chown(folder, *owner)
        else:
            os.chmod(folder, 0o755)

    def login_class(self, name: str) -> str | None:
        """None where the system has no login classes."""
        return None

    def passwords(self) -> dict[str, dict[str, Any]]:
        """Each local user's `name`, `passwd` and `AGEING` fields."""
        return self._passwords.get()

    def password(self, name: str) -> dict[str, Any]:
        """Empty if the user has no entry."""
        return self.passwords().get(name, {})

    def set_password(self, name: str, hashed: str) -> None:
        self._set_password(account_name("user", name), check_hash(hashed))

    def is_locked(self, hashed: str) -> bool:
        return hashed.startswith(self.lock_prefix)

    def with_lock(self, hashed: str, locked: bool) -> str:
        bare = hashed.removeprefix(self.lock_prefix)
        if not locked and hashed and not bare:
            raise CommandError("Unlocking would leave the account with no password", hint="Set a password first")
        return self.lock_prefix + bare if locked else bare

    def set_locked(self, name: str, hashed: str, locked: bool) -> None:
        """Lock or unlock the user's present hash. The password is no younger for it."""
        if self.is_locked(hashed) == locked:
            return
        changed_on = self.password(name)["lstchg"]
        self.set_password(name, self.with_lock(hashed, locked))
        if "lstchg" in self.ageing_fields:
            self.set_ageing(name, {"lstchg": changed_on})

    def _read_passwords(self) -> dict[str, dict[str, Any]]:
        try:
            with open(path := self.path(self.password_file), encoding="utf-8", errors="surrogateescape") as file:
                rows = [line.rstrip("\n").split(":") for line in file if line[0] != "#"]
        except OSError as error:
            raise CommandError(f"Cannot read {path}: {error.strerror}") from None
        return {row[0]: self._parse_password(row) for row in rows if len(row) >= 8}

    def _run(self, doing: str, argv: Sequence[object], stdin: str | None = None) -> None:
        self._passwords.forget()
        self.shell.run([str(word) for word in argv], stdin=stdin).check(doing)


def account_name(kind: str, name: str) -> str:
    if ":" in name or "," in name:
        raise ArgumentError(f"{name!r} is not a valid {kind} name")
    return plain_name(kind, name)


def check_hash(hashed: str) -> str:
    if ":" in hashed or not hashed.isprintable():
        raise ArgumentError(
            "A password hash cannot hold a colon or a line break",
            hint="For a plain password, set hash_password: True. In YAML, `|` adds a line break and `|-` does not",
        )
    return hashed


def flags(values: Mapping[str, object]) -> list[object]:
    """Options for a command line. True gives a bare switch; None and False give nothing."""
    words: list[object] = []
    for flag, value in values.items():
        if value is not None and value is not False:
            words += [flag] if value is True else [flag, value]
    return words
