"""Groups of packages, on dnf and pacman."""

from __future__ import annotations

from typing import Any

from natron.builtin.pkg.functions.transactions import install
from natron.builtin.pkg.groups import Groups
from natron.builtin.pkg.providers import packages
from natron.builtin.pkg.providers.manager import MEMBERSHIPS, Changes
from natron.builtin.pkg.targets import parse_options
from natron.sdk import Context, Names, function
from natron.sdk.places import Place


@function("pkg.group_list", read_only=True)
def group_list(ctx: Context, *, place: Place, **options: Any) -> dict[str, Any]:
    """The names of the groups, by whether they are installed. dnf lists environments apart."""
    manager = packages(ctx, place)
    groups = manager.groups(parse_options(ctx, manager, options))
    listed = {
        status: sorted(each.name for each in groups if each.status == status) for status in manager.group_statuses
    }
    return {**listed, "available languages": {}} if manager.tool == "dnf" else listed


@function("pkg.group_info")
def group_info(
    ctx: Context, name: str, expand: bool = False, ignore_groups: Names | None = None, *, place: Place, **options: Any
) -> dict[str, Any]:
    """A group's `mandatory`, `default`, `optional` and `conditional` members.

    Those of an environment are groups. `expand` gives their packages instead, except those of `ignore_groups`.

    Example: natron exec '*' pkg.group_info 'Development Tools'
    """
    manager = packages(ctx, place)
    groups = Groups(manager, parse_options(ctx, manager, options))
    group = groups.find(name)
    members = groups.packages(group, ignore_groups or ()) if expand else group.members
    return {
        **{kind: sorted(members.get(kind, ())) for kind in MEMBERSHIPS},
        "type": "environment group" if group.is_environment else "package group",
        "group": group.name,
        "id": group.id,
        "description": group.description,
    }


@function("pkg.group_diff")
def group_diff(ctx: Context, name: str, *, place: Place, **options: Any) -> dict[str, dict[str, list[str]]]:
    """For each kind of member of a group, the packages that are `installed` and `not installed`."""
    members, have = group_info(ctx, name, True, place=place, **options), packages(ctx, place).installed()
    return {
        kind: {
            "installed": [each for each in members[kind] if each in have],
            "not installed": [each for each in members[kind] if each not in have],
        }
        for kind in MEMBERSHIPS
    }


@function("pkg.group_install", "pkg.groupinstall")
def group_install(
    ctx: Context,
    name: Names,
    skip: Names | None = None,
    include: Names | None = None,
    *,
    refresh: bool = False,
    place: Place,
    **options: Any,
) -> Changes:
    """Install one group or several. The arguments are those of the state `pkg.group_installed`."""
    manager = packages(ctx, place)
    how = parse_options(ctx, manager, options)
    manager.refresh_if(refresh, how)
    missing = Groups(manager, how).select(name, skip or (), include or ()).missing
    return install(ctx, pkgs=missing, place=place, **options) if missing else {}
