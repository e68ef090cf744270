"""Groups, through shadow-utils or FreeBSD's pw."""

from __future__ import annotations

from typing import Any

from natron.builtin.accounts.providers import accounts
from natron.builtin.accounts.providers.records import describe_group
from natron.sdk import Context, Missing, Names, function
from natron.sdk.groups import DEFAULTS
from natron.sdk.places import Place


@function("group.info", read_only=True)
def info(ctx: Context, name: str, place: Place) -> dict[str, Any]:
    """A group's id and members. Empty if there is no such group."""
    return accounts(ctx, place).group(name)


@function("group.getent", read_only=True)
def getent(
    ctx: Context,
    refresh: bool = False,  # Nothing is cached.
    place: Place = DEFAULTS,
) -> list[dict[str, Any]]:
    """The `group.info` of every group."""
    return [describe_group(entry) for entry in accounts(ctx, place).records.groups()]


@function("group.add", exclusive=True)
def add(
    ctx: Context,
    name: str,
    gid: int | None = None,
    system: bool = False,
    place: Place = DEFAULTS,
    non_unique: bool = False,
    *,
    members: Names | None = None,
) -> bool:
    """Add a group."""
    accounts(ctx, place).add_group(name, gid, system, not non_unique)
    return not members or change_members(ctx, name, members, place=place)


@function("group.delete", exclusive=True)
def delete(ctx: Context, name: str, place: Place) -> bool:
    """Remove a group."""
    accounts(ctx, place).delete_group(name)
    return True


@function("group.chgid", exclusive=True)
def chgid(ctx: Context, name: str, gid: int, place: Place, non_unique: bool = False) -> bool:
    """Change a group's id."""
    accounts(ctx, place).set_gid(name, gid, not non_unique)
    return True


@function("group.members", exclusive=True)
def members(ctx: Context, name: str, members_list: Names, place: Place) -> bool:
    """Set a group's members."""
    accounts(ctx, place).set_members(name, members_list)
    return True


@function("group.change_members", exclusive=True)
def change_members(
    ctx: Context, name: str, addusers: Names | None = None, delusers: Names | None = None, *, place: Place
) -> bool:
    """Add some users to a group and take some out. Its other members stay."""
    if not accounts(ctx, place).group(name):
        raise Missing(f"Group '{name}' does not exist")
    accounts(ctx, place).change_members(name, addusers or (), delusers or ())
    return True


@function("group.adduser", exclusive=True)
def adduser(ctx: Context, name: str, username: str, place: Place) -> bool:
    """Add a user to a group."""
    return change_members(ctx, name, addusers=[username], place=place)


@function("group.deluser", exclusive=True)
def deluser(ctx: Context, name: str, username: str, place: Place) -> bool:
    """Take a user out of a group."""
    return change_members(ctx, name, delusers=[username], place=place)
