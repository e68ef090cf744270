"""User accounts, through shadow-utils or FreeBSD's pw."""

from __future__ import annotations

import pwd
from typing import Any

from natron.builtin.accounts.homes import prepare_move, why_not_own
from natron.builtin.accounts.providers import UserFields, accounts
from natron.builtin.accounts.providers.manager import Creation
from natron.builtin.accounts.providers.records import GECOS, describe_user, join_gecos
from natron.sdk import CommandError, Context, Missing, Names, ReadContext, function


def _existing(ctx: ReadContext, name: str) -> dict[str, Any]:
    if record := accounts(ctx).user(name):
        return record
    raise Missing(f"User '{name}' does not exist")


@function("user.info", read_only=True)
def info(ctx: Context, name: str = "") -> dict[str, Any]:
    """A user's ids, groups, home, shell and contact details. Empty if there is no such user.

    Example: natron exec '*' user.info deploy
    """
    return accounts(ctx).user(name)


@function("user.getent", read_only=True)
def getent(
    ctx: Context,
    refresh: bool = False,  # Nothing is cached.
) -> list[dict[str, Any]]:
    """The `user.info` of every user."""
    return [describe_user(entry) for entry in pwd.getpwall()]


@function("user.list_users", read_only=True)
def list_users(ctx: Context) -> list[str]:
    """The name of every user."""
    return sorted(entry.pw_name for entry in pwd.getpwall())


@function("user.list_groups", read_only=True)
def list_groups(ctx: Context, name: str) -> list[str]:
    """The groups that a user is in."""
    return accounts(ctx).user(name).get("groups", [])


@function("user.primary_group", read_only=True)
def primary_group(ctx: Context, name: str) -> str:
    """The name of a user's primary group."""
    return accounts(ctx).group_name(_existing(ctx, name)["gid"])


@function("user.get_loginclass", read_only=True)
def get_loginclass(ctx: Context, name: str) -> str | bool:
    """A user's login class; False where the system has none."""
    found = accounts(ctx).login_class(name)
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
    *,
    usergroup: bool | None = None,
) -> bool:
    """Add a user. The arguments are those of the state `user.present`."""
    gecos = join_gecos(dict(zip(GECOS, (fullname, roomnumber, workphone, homephone, other), strict=True)))
    fields = UserFields(uid, gid, groups, home, shell, gecos or None, loginclass, unique=unique)
    accounts(ctx).add_user(name, fields, Creation(system, createhome, usergroup, nologinit))
    return True


@function("user.delete", exclusive=True)
def delete(ctx: Context, name: str, remove: bool = False, force: bool = False, *, keep_group: bool = False) -> bool:
    """Remove a user. `remove` takes the home too, and `force` goes ahead while the user is logged in.

    The user's own group goes too, unless `keep_group` is set or it is another user's primary group.
    """
    manager = accounts(ctx)
    if remove and (have := manager.user(name)) and (reason := why_not_own(have)):
        raise CommandError(f"Cannot remove the home of {name}: {reason}", hint="Remove the user without it")
    group = manager.group(name)
    is_used = any(each.pw_gid == group.get("gid") and each.pw_name != name for each in pwd.getpwall())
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
) -> bool:
    """Change several of a user's fields in one step. With `persist`, the files move to the new `home`."""
    have = _existing(ctx, name)
    if persist and home:
        prepare_move(ctx.files, have, home)
    if (fields := UserFields(uid, gid, groups, home, shell, gecos, loginclass)) != UserFields():
        accounts(ctx).change_user(name, fields, persist)
    return True


@function("user.rename", exclusive=True)
def rename(ctx: Context, name: str, new_name: str) -> bool:
    """Change a user's name."""
    accounts(ctx).change_user(name, UserFields(name=new_name))
    return True


@function("user.chuid", exclusive=True)
def chuid(ctx: Context, name: str, uid: int) -> bool:
    """Change a user's id."""
    return modify(ctx, name, uid=uid)


@function("user.chgid", exclusive=True)
def chgid(ctx: Context, name: str, gid: str) -> bool:
    """Change a user's primary group."""
    return modify(ctx, name, gid=gid)


@function("user.chshell", exclusive=True)
def chshell(ctx: Context, name: str, shell: str) -> bool:
    """Change a user's shell."""
    return modify(ctx, name, shell=shell)


@function("user.chhome", exclusive=True)
def chhome(ctx: Context, name: str, home: str, persist: bool = False) -> bool:
    """Change a user's home. With `persist`, the files move there."""
    return modify(ctx, name, home=home, persist=persist)


@function("user.chgroups", exclusive=True)
def chgroups(ctx: Context, name: str, groups: Names, append: bool = False) -> bool:
    """Set the groups that a user is in or, with `append`, add to them."""
    kept = set(_existing(ctx, name)["groups"]) - {primary_group(ctx, name)} if append else set()
    return modify(ctx, name, groups=sorted(kept.union(groups)))


@function("user.chloginclass", exclusive=True)
def chloginclass(ctx: Context, name: str, loginclass: str) -> bool:
    """Change a user's login class; False where the system has none."""
    return accounts(ctx).login_class(name) is not None and modify(ctx, name, loginclass=loginclass)


def _set_detail(ctx: Context, name: str, **detail: str) -> bool:
    return modify(ctx, name, gecos=join_gecos(_existing(ctx, name) | detail))


@function("user.chfullname", exclusive=True)
def chfullname(ctx: Context, name: str, fullname: str) -> bool:
    """Change a user's full name."""
    return _set_detail(ctx, name, fullname=fullname)


@function("user.chroomnumber", exclusive=True)
def chroomnumber(ctx: Context, name: str, roomnumber: str) -> bool:
    """Change a user's room number."""
    return _set_detail(ctx, name, roomnumber=roomnumber)


@function("user.chworkphone", exclusive=True)
def chworkphone(ctx: Context, name: str, workphone: str) -> bool:
    """Change a user's work phone."""
    return _set_detail(ctx, name, workphone=workphone)


@function("user.chhomephone", exclusive=True)
def chhomephone(ctx: Context, name: str, homephone: str) -> bool:
    """Change a user's home phone."""
    return _set_detail(ctx, name, homephone=homephone)


@function("user.chother", exclusive=True)
def chother(ctx: Context, name: str, other: str) -> bool:
    """Change the last, free field of a user's details."""
    return _set_detail(ctx, name, other=other)
