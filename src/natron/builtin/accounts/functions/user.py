"""User accounts, through shadow-utils or FreeBSD's pw."""

from __future__ import annotations

from typing import Any

from natron.builtin.accounts.homes import prepare_move, why_not_own
from natron.builtin.accounts.providers import UserFields, accounts
from natron.builtin.accounts.providers.manager import Creation
from natron.builtin.accounts.providers.records import GECOS, join_gecos
from natron.sdk import CommandError, Context, Missing, Names, ReadContext, function
from natron.sdk.groups import DEFAULTS
from natron.sdk.places import Place


def _existing(ctx: ReadContext, place: Place, name: str) -> dict[str, Any]:
    if record := accounts(ctx, place).user(name):
        return record
    raise Missing(f"User '{name}' does not exist")


@function("user.info", read_only=True)
def info(ctx: Context, name: str = "", place: Place = DEFAULTS) -> dict[str, Any]:
    """A user's ids, groups, home, shell and contact details. Empty if there is no such user.

    Example: natron exec '*' user.info deploy
    """
    return accounts(ctx, place).user(name)


@function("user.getent", read_only=True)
def getent(
    ctx: Context,
    refresh: bool = False,  # Nothing is cached.
    place: Place = DEFAULTS,
) -> list[dict[str, Any]]:
    """The `user.info` of every user."""
    records = accounts(ctx, place).records
    return [*map(records.describe_user, records.users())]


@function("user.list_users", read_only=True)
def list_users(ctx: Context, place: Place) -> list[str]:
    """The name of every user."""
    return sorted(entry.pw_name for entry in accounts(ctx, place).records.users())


@function("user.list_groups", read_only=True)
def list_groups(ctx: Context, name: str, place: Place) -> list[str]:
    """The groups that a user is in."""
    return accounts(ctx, place).user(name).get("groups", [])


@function("user.primary_group", read_only=True)
def primary_group(ctx: Context, name: str, place: Place) -> str:
    """The name of a user's primary group."""
    return accounts(ctx, place).group_name(_existing(ctx, place, name)["gid"])


@function("user.get_loginclass", read_only=True)
def get_loginclass(ctx: Context, name: str, place: Place) -> str | bool:
    """A user's login class; False where the system has none."""
    found = accounts(ctx, place).login_class(name)
    return False if found is None else found


@function("user.add", exclusive=True)
def add(
    ctx: Context,
    name: str,
    uid: int | None = None,
    gid: str | None = None,
    groups: Names | None = None,
    home: str | None = None,
    shell: str | None = None,
    unique: bool = True,
    system: bool = False,
    fullname: str = "",
    roomnumber: str = "",
    workphone: str = "",
    homephone: str = "",
    other: str = "",
    createhome: bool = True,
    loginclass: str | None = None,
    nologinit: bool = False,
    place: Place = DEFAULTS,
    usergroup: bool | None = None,
) -> bool:
    """Add a user. The arguments are those of the state `user.present`."""
    gecos = join_gecos(dict(zip(GECOS, (fullname, roomnumber, workphone, homephone, other), strict=True)))
    fields = UserFields(uid, gid, groups, home, shell, gecos or None, loginclass, unique=unique)
    accounts(ctx, place).add_user(name, fields, Creation(system, createhome, usergroup, nologinit))
    return True


@function("user.delete", exclusive=True)
def delete(
    ctx: Context,
    name: str,
    remove: bool = False,
    force: bool = False,
    place: Place = DEFAULTS,
    *,
    keep_group: bool = False,
) -> bool:
    """Remove a user. `remove` takes the home too, and `force` goes ahead while the user is logged in.

    The user's own group goes too, unless `keep_group` is set or it is another user's primary group.
    """
    manager = accounts(ctx, place)
    if remove and (have := manager.user(name)) and (reason := why_not_own(manager, have)):
        raise CommandError(f"Cannot remove the home of {name}: {reason}", hint="Remove the user without it")
    group = manager.group(name)
    is_used = any(each.pw_gid == group.get("gid") and each.pw_name != name for each in manager.records.users())
    try:
        manager.delete_user(name, remove, force)
    finally:
        if group and (keep_group or is_used) and not manager.group(name):  # userdel has no switch for this.
            manager.add_group(name, group["gid"], system=False, unique=False)
    return True


@function("user.modify", exclusive=True)
def modify(
    ctx: Context,
    name: str,
    uid: int | None = None,
    gid: str | None = None,
    groups: Names | None = None,
    home: str | None = None,
    shell: str | None = None,
    gecos: str | None = None,
    loginclass: str | None = None,
    persist: bool = False,
    *,
    place: Place,
) -> bool:
    """Change several of a user's fields in one step. With `persist`, the files move to the new `home`."""
    have = _existing(ctx, place, name)
    if persist and home:
        prepare_move(accounts(ctx, place), have, home)
    if (fields := UserFields(uid, gid, groups, home, shell, gecos, loginclass)) != UserFields():
        accounts(ctx, place).change_user(name, fields, persist)
    return True


@function("user.rename", exclusive=True)
def rename(ctx: Context, name: str, new_name: str, place: Place) -> bool:
    """Change a user's name."""
    accounts(ctx, place).change_user(name, UserFields(name=new_name))
    return True


@function("user.chuid", exclusive=True)
def chuid(ctx: Context, name: str, uid: int, place: Place) -> bool:
    """Change a user's id."""
    return modify(ctx, name, uid=uid, place=place)


@function("user.chgid", exclusive=True)
def chgid(ctx: Context, name: str, gid: str, place: Place) -> bool:
    """Change a user's primary group."""
    return modify(ctx, name, gid=gid, place=place)


@function("user.chshell", exclusive=True)
def chshell(ctx: Context, name: str, shell: str, place: Place) -> bool:
    """Change a user's shell."""
    return modify(ctx, name, shell=shell, place=place)


@function("user.chhome", exclusive=True)
def chhome(ctx: Context, name: str, home: str, persist: bool = False, place: Place = DEFAULTS) -> bool:
    """Change a user's home. With `persist`, the files move there."""
    return modify(ctx, name, home=home, persist=persist, place=place)


@function("user.chgroups", exclusive=True)
def chgroups(ctx: Context, name: str, groups: Names, append: bool = False, place: Place = DEFAULTS) -> bool:
    """Set the groups that a user is in or, with `append`, add to them."""
    kept = set(_existing(ctx, place, name)["groups"]) - {primary_group(ctx, name, place)} if append else set()
    return modify(ctx, name, groups=sorted(kept.union(groups)), place=place)


@function("user.chloginclass", exclusive=True)
def chloginclass(ctx: Context, name: str, loginclass: str, place: Place) -> bool:
    """Change a user's login class; False where the system has none."""
    return accounts(ctx, place).login_class(name) is not None and modify(ctx, name, loginclass=loginclass, place=place)


def _set_detail(ctx: Context, place: Place, name: str, **detail: str) -> bool:
    return modify(ctx, name, gecos=join_gecos(_existing(ctx, place, name) | detail), place=place)


@function("user.chfullname", exclusive=True)
def chfullname(ctx: Context, name: str, fullname: str, place: Place) -> bool:
    """Change a user's full name."""
    return _set_detail(ctx, place, name, fullname=fullname)


@function("user.chroomnumber", exclusive=True)
def chroomnumber(ctx: Context, name: str, roomnumber: str, place: Place) -> bool:
    """Change a user's room number."""
    return _set_detail(ctx, place, name, roomnumber=roomnumber)


@function("user.chworkphone", exclusive=True)
def chworkphone(ctx: Context, name: str, workphone: str, place: Place) -> bool:
    """Change a user's work phone."""
    return _set_detail(ctx, place, name, workphone=workphone)


@function("user.chhomephone", exclusive=True)
def chhomephone(ctx: Context, name: str, homephone: str, place: Place) -> bool:
    """Change a user's home phone."""
    return _set_detail(ctx, place, name, homephone=homephone)


@function("user.chother", exclusive=True)
def chother(ctx: Context, name: str, other: str, place: Place) -> bool:
    """Change the last, free field of a user's details."""
    return _set_detail(ctx, place, name, other=other)
