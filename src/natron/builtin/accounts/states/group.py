"""Groups."""

from __future__ import annotations

from natron.builtin.accounts.providers import accounts
from natron.builtin.accounts.providers.manager import account_name
from natron.sdk import (
    Action,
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
from natron.sdk.places import Place, in_its_place


@state("group.present", exclusive=True, manages=in_its_place("group"))
def present(
    ctx: ReadContext,
    name: str,
    gid: int | None = None,
    system: bool = False,
    addusers: Names | None = None,
    delusers: Names | None = None,
    members: Names | None = None,
    non_unique: bool = False,
    *,
    place: Place,
) -> Plan:
    """Keep a group in existence. `members` is its exact membership; `addusers` and `delusers` leave others alone.

    Example:
        deploy:
          group.present:
            - gid: 4000
            - addusers: [www-data]
    """
    if members is not None and (addusers or delusers):
        raise ArgumentError("'members' cannot be combined with 'addusers' or 'delusers'")
    if both := set(addusers or ()) & set(delusers or ()):
        raise ArgumentError(f"Both 'addusers' and 'delusers' name {', '.join(sorted(both))}")
    manager, group = accounts(ctx, place), place.thing("group", name)
    have = ctx.files.foreseen.get(group, manager.group(account_name("group", name)))
    before: list[str] = have.get("members", [])
    listed = [*before, *(addusers or ())] if members is None else members
    after = [user for user in dict.fromkeys(listed) if user not in (delusers or ())]
    joining, leaving = [user for user in after if user not in before], [user for user in before if user not in after]
    footprint = Footprint([Thing("user", user) for user in joining if manager.is_name_service], [group])
    leaves: dict[tuple[str, str], object] = {group: {"gid": have.get("gid") if gid is None else gid, "members": after}}
    if not have:

        def add(ctx: Context) -> Report:
            manager.add_group(name, gid, system, not non_unique)
            try:
                if joining:
                    manager.change_members(name, joining, ())
            except CommandError as error:
                return Report(f"New group {name} created, but: {error}", manager.group(name), False)
            return Report(f"New group {name} created", manager.group(name))

        undo = Reversal(f"Remove the group {name}", "group.delete", [name])
        would = Report(f"Group {name} set to be added")
        return Plan(Action(add, would=would, footprint=footprint, reversal=place.aimed(undo)), leaves=leaves)
    changes: list[Change] = []
    if gid is not None and gid != have["gid"]:
        changes.append(
            Action(
                lambda ctx: manager.set_gid(name, gid, not non_unique),
                would=Report(f"The gid of group {name} is set to be changed", {"gid": gid}),
                done=Report(f"Changed the gid of group {name}", {"gid": gid}),
                footprint=footprint,
                reversal=place.aimed(Reversal(f"Give {name} its old gid", "group.chgid", [name, have["gid"]])),
            )
        )
    if joining or leaving:
        changes.append(
            Action(
                lambda ctx: manager.change_members(name, joining, leaving),
                would=Report(f"The members of group {name} are set to be changed", {"members": after}),
                done=Report(f"Changed the members of group {name}", {"members": after}),
                footprint=footprint,
                reversal=place.aimed(
                    Reversal(f"Give {name} its old members", "group.change_members", [name, leaving, joining])
                ),
            )
        )
    return Plan(*changes, settled=f"Group {name} is present and up to date", leaves=leaves)


@state("group.absent", exclusive=True, manages=in_its_place("group"))
def absent(ctx: ReadContext, name: str, *, place: Place) -> Plan:
    """Keep a group from existing."""
    group = place.thing("group", name)
    if not (have := ctx.files.foreseen.get(group, accounts(ctx, place).group(name))):
        return Plan(settled="Group not present")
    undo = Reversal(f"Add the group {name} again", "group.add", [name, have["gid"]], {"members": have["members"]})
    return Plan(
        Action(
            lambda ctx: accounts(ctx, place).delete_group(name),
            would=Report(f"Group {name} is set for removal"),
            done=Report(f"Removed group {name}", {name: ""}),
            footprint=Footprint(writes=[group]),
            reversal=place.aimed(undo),
        ),
        leaves={group: {}},
    )
