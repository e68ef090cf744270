"""Keeping a user off the system."""

from __future__ import annotations

from natron.builtin.accounts.functions.user import delete
from natron.builtin.accounts.homes import why_not_own
from natron.builtin.accounts.providers import accounts
from natron.sdk import Action, CommandError, Context, Footprint, Irreversible, Plan, ReadContext, Report, Thing, state


@state("user.absent", exclusive=True, manages="user")
def absent(ctx: ReadContext, name: str, purge: bool = False, force: bool = False) -> Plan:
    """Keep a user from existing. `force` goes ahead while the user is logged in.

    `purge` removes the home too, unless it belongs to another user, or holds another's home or a mount point.
    """
    manager = accounts(ctx)
    have, foreseen = manager.user(name), ctx.files.foreseen.get(("user", name))
    if not (have if foreseen is None else foreseen):
        return Plan(settled=f"User {name} is not present")
    reason = why_not_own(have) if purge and have else None
    takes_home = purge and not reason and bool(have and ctx.files.kind(have["home"]))
    note = f". The home stays, as {reason}" if reason else ""

    def remove(ctx: Context) -> Report:
        groups, failure = [group for group in have["groups"] if manager.group(group)], None
        try:
            delete(ctx, name, purge and not reason, force)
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
    user = Thing("user", name)
    return Plan(Action(remove, would=would, footprint=Footprint(writes=[user]), reversal=lost), leaves={user: {}})
