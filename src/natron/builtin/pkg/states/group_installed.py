"""Keeping a group of packages installed."""

from __future__ import annotations

from typing import Annotated, Any

from natron.builtin.pkg.groups import Groups
from natron.builtin.pkg.install import Install, foreseen, is_met
from natron.builtin.pkg.providers import packages
from natron.builtin.pkg.targets import KEYWORDS, parse_options
from natron.sdk import Names, Plan, ReadContext, state
from natron.sdk.places import Place, in_its_place


@state("pkg.group_installed", manages=in_its_place("package group"))
def group_installed(
    ctx: ReadContext,
    name: str,
    skip: Names | None = None,
    include: Names | None = None,
    *,
    refresh: bool | None = None,
    place: Place,
    **options: Annotated[Any, KEYWORDS],
) -> Plan:
    """Keep the mandatory and default packages of a group installed, on dnf or pacman.

    `name` is the name or id of a group or an environment. `skip` leaves out default packages, and `include` adds any
    others. A member that no repository offers is passed over, with a warning. The options are those of `pkg.installed`.

    Example:
        Development Tools:
          pkg.group_installed:
            - skip: [subversion]
    """
    manager = packages(ctx, place)
    how = parse_options(ctx, manager, options)
    if refresh:
        manager.refresh(how)
    missing, unavailable = Groups(manager, how).select([name], skip or (), include or ())
    if unavailable and ctx.state:
        ctx.state.warn(f"No repository offers these packages of the group: {', '.join(unavailable)}")
    coming = foreseen(ctx, place)
    if not (pending := [each for each in missing if not coming.get(each) and not is_met(manager, each, None, None)]):
        return Plan(settled=f"Group '{name}' is already installed")
    return Plan(Install(manager, dict.fromkeys(pending), how, refresh=None if refresh is None else False))
