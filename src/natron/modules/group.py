"""Groups, through shadow-utils or FreeBSD's pw."""

from __future__ import annotations

import grp
from typing import Any

from natron.modules.user import accounts
from natron.sdk import Context, Missing, Names, function
from natron.system.accounts.records import describe_group, group_record


def _members(name: str) -> list[str]:
    if record := group_record(name):
        return record["members"]
    raise Missing(f"Group '{name}' does not exist")


@function("group.info", read_only=True)
def info(ctx: Context, name: str) -> dict[str, Any]:
    """A group's id and members. Empty if there is no such group."""
    return group_record(name)


@function("group.getent", read_only=True)
def getent(
    ctx: Context,
    refresh: bool = False,  # Nothing is cached.
) -> list[dict[str, Any]]:
    """The `group.info` of every group."""
    return [describe_group(entry) for entry in grp.getgrall()]


@function("group.add")
def add(ctx: Context, name: str, gid: int | None = None, system: bool = False, *, non_unique: bool = False) -> bool:
    """Add a group."""
    accounts(ctx).add_group(name, gid, system, not non_unique)
    return True


@function("group.delete")
def delete(ctx: Context, name: str) -> bool:
    """Remove a group."""
    accounts(ctx).delete_group(name)
    return True


@function("group.chgid")
def chgid(ctx: Context, name: str, gid: int, *, non_unique: bool = False) -> bool:
    """Change a group's id."""
    accounts(ctx).set_gid(name, gid, not non_unique)
    return True


@function("group.members")
def members(ctx: Context, name: str, members_list: Names) -> bool:
    """Set a group's members."""
    accounts(ctx).set_members(name, members_list)
    return True


@function("group.adduser")
def adduser(ctx: Context, name: str, username: str) -> bool:
    """Add a user to a group."""
    return username in _members(name) or members(ctx, name, [*_members(name), username])


@function("group.deluser")
def deluser(ctx: Context, name: str, username: str) -> bool:
    """Take a user out of a group."""
    return username not in _members(name) or members(ctx, name, [each for each in _members(name) if each != username])
