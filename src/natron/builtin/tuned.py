"""The profiles of TuneD."""

from __future__ import annotations

import re

from natron.host.listing import plain_name
from natron.sdk import CommandError, Context, Plan, ReadContext, Reversal, function, state
from natron.sdk.onestep import one_step


@function("tuned.list", read_only=True)
def list_profiles(ctx: ReadContext) -> list[str]:
    """List the profiles."""
    done = ctx.query(["tuned-adm", "list"])  # It fails after the list if no profile is active.
    return re.findall(r"^- (\S+)", done.stdout or done.check().stdout, re.MULTILINE)


@function("tuned.active", read_only=True)
def active(ctx: ReadContext) -> str:
    """Give the profile that is in effect, or `none`. One that is chosen while the daemon is stopped is not."""
    done = ctx.query(["tuned-adm", "active"])
    if found := re.search(r"^Current active profile: (.+)", done.stdout, re.MULTILINE):
        return found[1]
    if "No current active profile" not in done.stdout:
        done.check()
    return "none"


@function("tuned.profile")
def profile(ctx: Context, profile_name: str) -> str:
    """Put a profile into effect, or several with spaces between them."""
    names = [plain_name("profile", each) for each in profile_name.split() or [""]]
    # It exits with 0 also where it could not start the daemon.
    said = ctx.run(["tuned-adm", "profile", *names]).check(f"choose the profile {profile_name}").stdout
    if active(ctx).split() != names:
        raise CommandError(f"The profile {profile_name} is not in effect. {said}".strip())
    return profile_name


@function("tuned.off")
def off(ctx: Context) -> bool:
    """Take back all tuning."""
    return ctx.run(["tuned-adm", "off"]).check("turn TuneD off").ok


def _switching(ctx: ReadContext, new: str) -> Plan:
    if (old := active(ctx)).split() == new.split():
        return Plan(settled="System already in the correct state")
    undo = Reversal(f"Choose the profile {old} again", "tuned.profile", [old])
    return one_step(
        lambda ctx: off(ctx) if new == "none" else profile(ctx, new),
        f"The profile would be set to {new}",
        f"The profile was set to {new}",
        {"old": old, "new": new},
        Reversal("Turn TuneD off", "tuned.off") if old == "none" else undo,
    )


@state("tuned.profile", manages="tuning profile")
def profile_active(ctx: ReadContext, name: str) -> Plan:
    """Keep a profile in effect."""
    return _switching(ctx, name)


@state("tuned.off", manages="tuning profile")
def turned_off(ctx: ReadContext, name: str) -> Plan:
    """Keep every profile out of effect."""
    return _switching(ctx, "none")
