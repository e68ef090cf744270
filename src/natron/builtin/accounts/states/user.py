"""Keeping a user as declared, or off the system."""

from __future__ import annotations

import os
from typing import Any

from natron.builtin.accounts.credentials import Credentials, Day
from natron.builtin.accounts.functions.user import delete
from natron.builtin.accounts.homes import check_move, exists, prepare_move, why_not_own
from natron.builtin.accounts.providers import AccountManager, UserFields, accounts
from natron.builtin.accounts.providers.manager import AGEING, Creation, account_name, check_hash
from natron.builtin.accounts.providers.records import GECOS, join_gecos, split_gecos
from natron.host.files import Entry
from natron.sdk import (
    Action,
    ArgumentError,
    Change,
    CommandError,
    Context,
    Footprint,
    Irreversible,
    Names,
    Plan,
    ReadContext,
    Report,
    Reversal,
    Thing,
    state,
)
from natron.sdk.places import Place, in_its_place

_NO_HOME = "/nonexistent"
"""By convention, the home of accounts that have none."""


@state("user.present", exclusive=True, manages=in_its_place("user"))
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
    place: Place,
) -> Plan:
    """Keep a user in existence. What is not declared is left as it is.

    `gid` is a group's name or number; `usergroup` says whether a new user gets a group of the same name. The user is
    in `groups` and in those of `optional_groups` that exist, and in no others unless `remove_groups` is False.
    Changing an id leaves files with the old owner, so it needs `allow_uid_change` or `allow_gid_change`. A missing
    home is made unless `createhome` is False, and `persist_home` moves the files to a new one.

    `password` is a hash, or plain text with `hash_password`. With `enforce_password` off, it is set only if there is
    none. `empty_password` allows login without one, and `password_lock` locks or unlocks it. `date`, `mindays`,
    `maxdays`, `warndays`, `inactdays` and `expire` are the fields of shadow(5).

    `jail`, `chroot` or `root` names another system on this machine to act in. Paths are then as that system sees them.

    Example:
        deploy:
          user.present:
            - shell: /bin/bash
            - groups: [www-data]
    """
    manager, user = accounts(ctx, place), place.thing("user", name)
    have = manager.user(account_name("user", name))
    password = None if password is False or password in (None, "") else str(password)
    if password:
        ctx.secrets.add(password)
        if not hash_password:
            check_hash(password)
    # An expiry of 0 is how trees write "none", while to chage it is a day in 1970.
    days = dict(zip(AGEING, (date, mindays, maxdays, warndays, inactdays, expire or None), strict=True))
    ageing = {field: value for field, value in days.items() if value is not None}
    if ignored := [AGEING[field] for field in ageing if field not in manager.ageing_fields]:
        ageing = {field: value for field, value in ageing.items() if field in manager.ageing_fields}
        if ctx.state:
            ctx.state.warn(
                f"This system keeps password ageing in login classes, so these are ignored: {', '.join(ignored)}"
            )
    credentials = Credentials(password, hash_password, enforce_password, empty_password, password_lock, ageing)
    given = zip(GECOS, (fullname, roomnumber, workphone, homephone, other), strict=True)
    details = {key: value for key, value in given if value is not None}
    if gid_from_name and not gid and manager.group(name):
        gid = name
    if groups is not None or optional_groups:
        optional = [
            group
            for group in optional_groups or ()
            if ctx.files.foreseen.get(place.thing("group", group), manager.group(group))
        ]
        groups = sorted({*(groups or ()), *optional}) if groups is not None or optional else None
    fields = UserFields(uid, gid or None, groups, home or None, shell or None, loginclass=loginclass, unique=unique)
    if fields.home and not os.path.isabs(fields.home):
        raise ArgumentError(f"'home' must be an absolute path, not '{home}'")
    declared, earlier = (
        _declared(fields, details, credentials, createhome, remove_groups),
        ctx.files.foreseen.get(user),
    )
    settled = f"User {name} is present and up to date"
    leaves: dict[tuple[str, str], object] = {user: (earlier or {}) | declared}
    if earlier and declared.items() <= earlier.items():
        return Plan(settled=settled)
    if not have or earlier == {}:
        creation = Creation(system, createhome, usergroup, nologinit)
        fields = fields._replace(gecos=join_gecos(details) or None)
        return Plan(_AddUser(manager, name, fields, credentials, creation), leaves=leaves)

    if manager.login_class(name) in (None, loginclass):
        fields = fields._replace(loginclass=None)
    fields = _differing(manager, have, fields, details, remove_groups)
    for kind, wanted, allowed in (("uid", fields.uid, allow_uid_change), ("gid", fields.gid, allow_gid_change)):
        if wanted is not None and not allowed:
            raise CommandError(
                f"Changing {kind} ({have[kind]} -> {wanted}) not permitted",
                hint=f"Set allow_{kind}_change: True. Files outside the home keep the old {kind}",
            )
    folder = fields.home or have["home"]
    missing_home = (
        createhome
        and os.path.isabs(folder)
        and folder != _NO_HOME
        and not ctx.files.kind(manager.path(folder, follow=False), follow=False)
    )
    if persist_home and fields.home:
        check_move(manager, have, fields.home)
    drift = credentials.drift(manager, name)
    account = _ChangeUser(manager, have, fields, missing_home, persist_home, drift)
    changes: list[Change] = [account] if account.expected else []
    if drift:
        changes.append(_change_credentials(manager, name, credentials, drift, is_alone=not changes))
    return Plan(*changes, settled=settled, leaves=leaves)


def _declared(
    fields: UserFields, details: dict[str, str], credentials: Credentials, createhome: bool, remove_groups: bool
) -> dict[str, object]:
    """All that a state asks for. In a dry run, a later state that asks for no more has nothing to do."""
    asked = {
        **fields._asdict(),
        **details,
        **credentials.ageing,
        "password": credentials[:4] if credentials.password or credentials.empty else None,
        "password_lock": credentials.lock,
        "createhome": createhome or None,
        "remove_groups": (remove_groups and fields.groups is not None) or None,
    }
    return {key: value for key, value in asked.items() if value is not None}


def _would_change(expected: dict[str, Any]) -> Report:
    lines = "".join(f"{AGEING.get(key, key)}: {value}\n" for key, value in expected.items())
    return Report(f"The following user attributes are set to be changed:\n{lines}")


def _change_credentials(
    manager: AccountManager, name: str, credentials: Credentials, drift: dict[str, Any], is_alone: bool
) -> Change:
    """A change of its own, so that undo restores the account's other fields even if it cannot restore this."""
    undo: Reversal | Irreversible = Irreversible("the old password hash is not kept")
    if "passwd" not in drift:
        old = {field: manager.password(name)[field] for field in drift if field in AGEING}
        old |= {"locked": not drift["password_lock"]} if "password_lock" in drift else {}
        undo = manager.place.aimed(Reversal(f"Restore the password settings of {name}", "shadow.modify", [name], old))
    return Action(
        lambda ctx: Report(f"Updated user {name}" * is_alone, credentials.apply(manager, name)),
        would=_would_change(drift) if is_alone else Report(),
        footprint=Footprint(writes=[manager.place.thing("user", name)]),
        reversal=undo,
    )


def _differing(
    manager: AccountManager, have: dict[str, Any], fields: UserFields, details: dict[str, str], remove_groups: bool
) -> UserFields:
    """The fields that are not yet as wanted."""
    gid = have["gid"] if fields.gid is None else manager.find_gid(fields.gid)
    old_primary = manager.group_name(have["gid"])
    primary = str(fields.gid if gid is None else manager.group_name(gid))
    current = set(have["groups"])
    if have["name"] not in manager.group(old_primary).get("members", ()):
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


def _needed_groups(manager: AccountManager, fields: UserFields) -> list[Thing]:
    if not manager.is_name_service:
        return []
    primary = [] if fields.gid is None else [str(fields.gid)]
    return [Thing("group", group) for group in (*primary, *(fields.groups or ()))]


class _AddUser(Change):
    def __init__(
        self, manager: AccountManager, name: str, fields: UserFields, credentials: Credentials, creation: Creation
    ) -> None:
        self._manager = manager
        self._name = name
        self._credentials = credentials
        self._creation = creation
        self._gets_own_group = fields.gid is None and creation.usergroup is not False
        if self._gets_own_group and fields.groups and not manager.group(name):  # It comes only with the user.
            fields = fields._replace(groups=[group for group in fields.groups if group != name])
        self._fields = fields

    def footprint(self) -> Footprint:
        thing = self._manager.place.thing
        own_group = [thing("group", self._name)] if self._gets_own_group else []
        return Footprint(_needed_groups(self._manager, self._fields), [thing("user", self._name), *own_group])

    def reversal(self) -> Reversal:
        how = {"keep_group": True} if self._manager.group(self._name) else {}
        undo = Reversal(f"Remove the user {self._name}, keeping its home", "user.delete", [self._name], how)
        return self._manager.place.aimed(undo)

    def preview(self, ctx: ReadContext) -> Report:
        home = self._fields.home or f"/home/{self._name}"
        if self._creation.createhome:
            for folder in ctx.files.missing_folders(self._manager.path(home)):
                ctx.files.foresee(folder, Entry("dir", 0o755, os.geteuid(), os.getegid()))
        return Report(f"User {self._name} set to be added")

    def apply(self, ctx: Context) -> Report:
        manager, name = self._manager, self._name
        fields = self._fields
        if fields.gid is not None and list(map(manager.find_gid, fields.groups or ())) == [
            manager.find_gid(fields.gid)
        ]:
            fields = fields._replace(groups=None)  # A primary group needs no entry in the group file.
        try:
            manager.add_user(name, fields, self._creation)
            if not manager.user(name):
                raise CommandError(f"User {name} is not present after it was added")
            drift = self._credentials.apply(manager, name)
        except CommandError as error:
            if not manager.user(name):  # useradd can fail at the home, when the account is made.
                raise
            return Report(f"New user {name} created, but: {error}", manager.user(name), False)
        names = AGEING | {"passwd": "password"}
        shown = {names.get(field, field): value for field, value in drift.items()}
        return Report(f"New user {name} created", manager.user(name) | shown)


class _ChangeUser(Change):
    """`drift` is what the next change does to the password, which a dry run lists with the rest."""

    def __init__(
        self,
        manager: AccountManager,
        have: dict[str, Any],
        fields: UserFields,
        missing_home: bool,
        move_home: bool,
        drift: dict[str, Any],
    ) -> None:
        self._manager = manager
        self._have = have
        self._name: str = have["name"]
        self._fields = fields
        self._move_home = move_home and bool(fields.home) and exists(manager, have["home"])
        self._new_home: str | None = (fields.home or have["home"]) if missing_home and not self._move_home else None
        self._drift = drift
        self._changed = {key: value for key, value in fields._asdict().items() if value is not None and key != "unique"}
        self.expected = dict(self._changed)
        if (gecos := self.expected.pop("gecos", None)) is not None:
            self.expected |= {key: value for key, value in split_gecos(gecos).items() if value != have[key]}
        if self._move_home:
            self.expected["moved from"] = have["home"]
        if self._new_home:
            self.expected["homeDoesNotExist"] = self._new_home

    def footprint(self) -> Footprint:
        home = [Thing("dir", self._manager.path(self._new_home))] if self._new_home else []
        account = [self._manager.place.thing("user", self._name)] if self._changed else []
        return Footprint(_needed_groups(self._manager, self._fields), [*account, *home])

    def reversal(self) -> Reversal | None:
        have, manager = self._have, self._manager
        groups = [group for group in have["groups"] if self._name in manager.group(group).get("members", ())]
        old = have | {"gecos": join_gecos(have), "groups": groups, "loginclass": manager.login_class(self._name)}
        fields = {key: old[key] for key in self._changed} | {"persist": self._move_home}
        undo = Reversal(f"Restore the account of {self._name}", "user.modify", [self._name], fields)
        return manager.place.aimed(undo) if self._changed else None

    def preview(self, ctx: ReadContext) -> Report:
        if home := self._new_home or (self._move_home and self._fields.home):
            for folder in ctx.files.missing_folders(self._manager.path(home)):
                ctx.files.foresee(folder, Entry("dir", 0o755, self._have["uid"], self._have["gid"]))
        return _would_change(self.expected | self._drift)

    def apply(self, ctx: Context) -> Report:
        manager, name, failure = self._manager, self._name, None
        try:
            if self._move_home and self._fields.home:
                prepare_move(manager, self._have, self._fields.home)
            if self._changed:
                manager.change_user(name, self._fields, self._move_home)
        except (CommandError, OSError) as error:
            failure = str(error)
        now = manager.user(name)
        changes = {key: value for key, value in now.items() if value != self._have[key]}
        if failure:
            return Report(failure, changes, False)
        if self._fields.loginclass is not None:
            changes["loginclass"] = self._fields.loginclass
        if self._new_home and not exists(manager, self._new_home):
            try:
                manager.make_folder(self._new_home, (now["uid"], now["gid"]))
            except (CommandError, OSError) as error:
                return Report(str(error), changes, False)
            changes["home"] = now["home"]
        if stuck := set(now["groups"]) - {*(self._fields.groups or now["groups"]), manager.group_name(now["gid"])}:
            return Report(f"{name} is still in groups that are not local: {', '.join(sorted(stuck))}", changes, False)
        if not changes:
            return Report(f"User {name} is as it was, although its change succeeded", result=False)
        return Report(f"Updated user {name}", changes)


@state("user.absent", exclusive=True, manages=in_its_place("user"))
def absent(ctx: ReadContext, name: str, purge: bool = False, force: bool = False, *, place: Place) -> Plan:
    """Keep a user from existing. `force` goes ahead while the user is logged in.

    `purge` removes the home too, unless it belongs to another user, or holds another's home or a mount point.
    """
    manager, user = accounts(ctx, place), place.thing("user", name)
    have, foreseen = manager.user(name), ctx.files.foreseen.get(user)
    if not (have if foreseen is None else foreseen):
        return Plan(settled=f"User {name} is not present")
    reason = why_not_own(manager, have) if purge and have else None
    takes_home = purge and not reason and bool(have and ctx.files.kind(manager.path(have["home"])))
    note = f". The home stays, as {reason}" if reason else ""

    def remove(ctx: Context) -> Report:
        groups, failure = [group for group in have["groups"] if manager.group(group)], None
        try:
            delete(ctx, name, purge and not reason, force, place)
        except CommandError as error:
            failure = str(error)
        if manager.user(name):
            return Report(failure or f"User {name} is still present after its removal", result=False)
        changes = {f"{group} group": "removed" for group in groups if not manager.group(group)} | {name: "removed"}
        return Report(failure or f"Removed user {name}{note}", changes, not failure)

    if takes_home:
        would = Report(f"User {name} set for removal, with the home {have['home']}", {have["home"]: "removed"})
    else:
        would = Report(f"User {name} set for removal{note}")
    lost = Irreversible(f"the account{' and its home are' if takes_home else ' and its password are'} not kept")
    return Plan(Action(remove, would=would, footprint=Footprint(writes=[user]), reversal=lost), leaves={user: {}})
