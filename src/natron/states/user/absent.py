"""Keeping a user off the system."""

from __future__ import annotations

from natron.modules.user import accounts
from natron.sdk import Action, Context, Footprint, Plan, ReadContext, Report, Thing, state
from natron.system.accounts.records import group_record, user_record


@state("user.absent")
def absent(ctx: ReadContext, name: str, purge: bool = False, force: bool = False) -> Plan:
    """Keep a user from existing. `purge` removes the home too, and `force` goes ahead while the user is logged in."""
    if not (have := user_record(name)):
        return Plan(settled=f"User {name} is not present")

    def remove(ctx: Context) -> Report:
        groups = [group for group in have["groups"] if group_record(group)]
        accounts(ctx).delete_user(name, purge, force)
        gone = {f"{group} group": "removed" for group in groups if not group_record(group)}
        return Report(f"Removed user {name}", gone | {name: "removed"})

    footprint = Footprint(writes=[Thing("user", name)])
    return Plan(Action(remove, would=Report(f"User {name} set for removal"), footprint=footprint))
