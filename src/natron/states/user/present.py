"""Keeping a user as declared."""

from __future__ import annotations

import os
from typing import Any

from natron.modules.shadow import Day
from natron.modules.user import accounts
from natron.sdk import (
    ArgumentError,
    Change,
    CommandError,
    Context,
    Footprint,
    Names,
    Plan,
    ReadContext,
    Report,
    Reversal,
    Thing,
    state,
)
from natron.states.user._credentials import AGEING_ARGUMENTS, Credentials
from natron.system.access import find_gid, group_name
from natron.system.accounts import UserFields
from natron.system.accounts.manager import account_name, check_hash
from natron.system.accounts.records import GECOS, group_record, join_gecos, split_gecos, user_record
from natron.system.files import Entry

_NO_HOME = "/nonexistent"
"""By convention, the home of accounts that have none."""


@state("user.present")
def present(
    ctx: ReadContext,
    name: str,
    uid: int | None = None,
    gid: str | None = None,
    usergroup: bool | None = None,
    groups: Names | None = None,
    optional_groups: Names | None = None,
    remove_groups: bool = True,
    home: str | None = None,
    createhome: bool = True,
    persist_home: bool = False,
    password: Any = None,
    hash_password: bool = False,
    enforce_password: bool = True,
    empty_password: bool = False,
    shell: str | None = None,
    unique: bool = True,
    system: bool = False,
    fullname: str | None = None,
    roomnumber: str | None = None,
    workphone: str | None = None,
    homephone: str | None = None,
    other: str | None = None,
    loginclass: str | None = None,
    date: Day | None = None,
    mindays: int | None = None,
    maxdays: int | None = None,
    inactdays: int | None = None,
    warndays: int | None = None,
    expire: Day | None = None,
    *,
    nologinit: bool = False,
    allow_uid_change: bool = False,
    allow_gid_change: bool = False,
    password_lock: bool | None = None,
    gid_from_name: bool = False,
) -> Plan:
    """Keep a user in existence. What is not declared is left as it is.

    `gid` is a group's name or number; `usergroup` says whether a new user gets a group of the same name. The user is
    in `groups` and in those of `optional_groups` that exist, and in no others unless `remove_groups` is False.
    Changing an id leaves files with the old owner, so it needs `allow_uid_change` or `allow_gid_change`. A missing
    home is made unless `createhome` is False, and `persist_home` moves the files to a new one.

    `password` is a hash, or plain text with `hash_password`. With `enforce_password` off, it is set only if there is
    none. `empty_password` allows login without one, and `password_lock` locks or unlocks it. `date`, `mindays`,
    `maxdays`, `warndays`, `inactdays` and `expire` are the fields of shadow(5).

    Example:
        deploy:
          user.present:
            - shell: /bin/bash
            - groups: [www-data]
    """
    manager, have = accounts(ctx), user_record(account_name("user", name))
    password = None if password in (None, "", False) else str(password)
    if password:
        ctx.secrets.add(password)
        if not hash_password:
            check_hash(password)
    # An expiry of 0 is how trees write "none", while to chage it is a day in 1970.
    days = dict(zip(AGEING_ARGUMENTS, (date, mindays, maxdays, warndays, inactdays, expire or None), strict=True))
    ageing = {field: value for field, value in days.items() if value is not None}
    if ignored := [AGEING_ARGUMENTS[field] for field in ageing if field not in manager.ageing_fields]:
        ageing = {field: value for field, value in ageing.items() if field in manager.ageing_fields}
        if ctx.state:
            ctx.state.warn(
                f"This system keeps password ageing in login classes, so these are ignored: {', '.join(ignored)}"
            )
    credentials = Credentials(password, hash_password, enforce_password, empty_password, password_lock, ageing)
    given = zip(GECOS, (fullname, roomnumber, workphone, homephone, other), strict=True)
    details = {key: value for key, value in given if value is not None}
    if gid_from_name and not gid and group_record(name):
        gid = name
    if groups is not None or optional_groups:
        optional = [group for group in optional_groups or () if group_record(group)]
        groups = sorted({*(groups or ()), *optional}) if groups is not None or optional else None
    fields = UserFields(uid, gid or None, groups, home or None, shell or None, loginclass=loginclass, unique=unique)
    if fields.home and not os.path.isabs(fields.home):
        raise ArgumentError(f"'home' must be an absolute path, not '{home}'")
    if not have:
        creation = {"system": system, "createhome": createhome, "usergroup": usergroup, "log_init": not nologinit}
        return Plan(_AddUser(name, fields._replace(gecos=join_gecos(details) or None), credentials, creation))

    if manager.login_class(name) in (None, loginclass):
        fields = fields._replace(loginclass=None)
    fields = _differing(have, fields, details, remove_groups)
    for kind, wanted, allowed in (("uid", fields.uid, allow_uid_change), ("gid", fields.gid, allow_gid_change)):
        if wanted is not None and not allowed:
            raise CommandError(
                f"Changing {kind} ({have[kind]} -> {wanted}) not permitted",
                hint=f"Set allow_{kind}_change: True. Files outside the home keep the old {kind}",
            )
    folder = fields.home or have["home"]
    missing_home = (
        createhome and os.path.isabs(folder) and folder != _NO_HOME and not ctx.files.kind(folder, follow=False)
    )
    change = _ChangeUser(have, fields, credentials, credentials.drift(manager, name), missing_home, persist_home)
    return Plan(change) if change.expected else Plan(settled=f"User {name} is present and up to date")


def _differing(have: dict[str, Any], fields: UserFields, details: dict[str, str], remove_groups: bool) -> UserFields:
    """The fields that are not yet as wanted."""
    gid = have["gid"] if fields.gid is None else find_gid(fields.gid)
    old_primary = str(group_name(have["gid"]))
    primary = str(fields.gid if gid is None else group_name(gid))
    current = set(have["groups"])
    if have["name"] not in group_record(old_primary).get("members", ()):
        current.discard(old_primary)
    groups = current if fields.groups is None else set(fields.groups) | (set() if remove_groups else current)
    # A comma in a field spills into the next ones, whose present values then mean nothing.
    spills = any("," in details.get(key, "") for key in GECOS[:-1])
    gecos = join_gecos(details if spills else have | details)
    return fields._replace(
        uid=None if fields.uid == have["uid"] else fields.uid,
        gid=None if gid == have["gid"] else fields.gid,
        groups=None if groups - {primary} == current - {primary} else sorted(groups),
        home=None
        if not fields.home or os.path.normpath(fields.home) == os.path.normpath(have["home"])
        else fields.home,
        shell=None if fields.shell == have["shell"] else fields.shell,
        gecos=None if gecos == join_gecos(have) else gecos,
    )


def _needed_groups(fields: UserFields) -> list[Thing]:
    primary = [] if fields.gid is None else [str(fields.gid)]
    return [Thing("group", group) for group in (*primary, *(fields.groups or ()))]


class _AddUser(Change):
    def __init__(self, name: str, fields: UserFields, credentials: Credentials, creation: dict[str, Any]) -> None:
        self._name = name
        self._credentials = credentials
        self._creation = creation
        self._gets_own_group = fields.gid is None and creation["usergroup"] is not False
        if self._gets_own_group and fields.groups:
            fields = fields._replace(groups=[group for group in fields.groups if group != name])
        self._fields = fields

    def footprint(self) -> Footprint:
        own_group = [Thing("group", self._name)] if self._gets_own_group else []
        return Footprint(_needed_groups(self._fields), [Thing("user", self._name), *own_group])

    def reversal(self) -> Reversal:
        return Reversal(f"Remove the user {self._name}, keeping its home", "user.delete", [self._name])

    def preview(self, ctx: ReadContext) -> Report:
        home = self._fields.home or f"/home/{self._name}"
        if self._creation["createhome"]:
            for folder in ctx.files.missing_folders(home):
                ctx.files.foresee(folder, Entry("dir", 0o755, os.geteuid(), os.getegid()))
        return Report(f"User {self._name} set to be added")

    def apply(self, ctx: Context) -> Report:
        manager, name = accounts(ctx), self._name
        fields = self._fields
        if fields.gid is not None and list(map(find_gid, fields.groups or ())) == [find_gid(fields.gid)]:
            fields = fields._replace(groups=None)  # A primary group needs no entry in the group file.
        manager.add_user(name, fields, **self._creation)
        try:
            drift = self._credentials.apply(manager, name)
        except CommandError as error:
            return Report(f"New user {name} created, but: {error}", user_record(name), False)
        names = AGEING_ARGUMENTS | {"passwd": "password"}
        shown = {names.get(field, field): value for field, value in drift.items()}
        return Report(f"New user {name} created", user_record(name) | shown)


class _ChangeUser(Change):
    def __init__(
        self,
        have: dict[str, Any],
        fields: UserFields,
        credentials: Credentials,
        drift: dict[str, Any],
        missing_home: bool,
        move_home: bool,
    ) -> None:
        self._have = have
        self._name: str = have["name"]
        self._fields = fields
        self._credentials = credentials
        self._missing_home = missing_home
        self._move_home = move_home
        self._changed = {key: value for key, value in fields._asdict().items() if value is not None and key != "unique"}
        self._reversible = not drift and not missing_home
        self.expected = self._changed | drift
        if (gecos := self.expected.pop("gecos", None)) is not None:
            self.expected |= {key: value for key, value in split_gecos(gecos).items() if value != have[key]}
        if missing_home:
            self.expected["homeDoesNotExist"] = fields.home or have["home"]

    def footprint(self) -> Footprint:
        return Footprint(_needed_groups(self._fields), [Thing("user", self._name)])

    def reversal(self) -> Reversal | None:
        have = self._have
        groups = [group for group in have["groups"] if self._name in group_record(group).get("members", ())]
        old = have | {"gecos": join_gecos(have), "groups": groups}
        if not self._reversible or not self._changed.keys() <= old.keys():
            return None  # An old password hash is not something to store.
        fields = {key: old[key] for key in self._changed} | {"persist": self._move_home}
        return Reversal(f"Restore the account of {self._name}", "user.modify", [self._name], fields)

    def preview(self, ctx: ReadContext) -> Report:
        lines = "".join(f"{AGEING_ARGUMENTS.get(key, key)}: {value}\n" for key, value in self.expected.items())
        return Report(f"The following user attributes are set to be changed:\n{lines}")

    def apply(self, ctx: Context) -> Report:
        manager, name = accounts(ctx), self._name
        changes: dict[str, Any] = {}
        try:
            if self._changed:
                manager.change_user(name, self._fields, self._move_home)
            now = user_record(name)
            changes = {key: value for key, value in now.items() if value != self._have[key]}
            if self._fields.loginclass is not None:
                changes["loginclass"] = self._fields.loginclass
            if self._missing_home and not os.path.lexists(now["home"]):
                os.makedirs(now["home"])
                os.chown(now["home"], now["uid"], now["gid"])
                changes["home"] = now["home"]
            changes |= self._credentials.apply(manager, name)
        except (CommandError, OSError) as error:
            return Report(str(error), changes, False)
        if stuck := set(now["groups"]) - {*(self._fields.groups or now["groups"]), str(group_name(now["gid"]))}:
            return Report(f"{name} is still in groups that are not local: {', '.join(sorted(stuck))}", changes, False)
        return Report(f"Updated user {name}", changes)
