"""Jobs and variables in users' crontabs. Other lines stay as they are."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.builtin.cron.crontab import FIELDS, Crontab, Job, as_crontab, read_crontab
from natron.builtin.cron.functions import replace_tab
from natron.host.access import find_uid
from natron.host.lines import diff_bytes, encode
from natron.sdk import Action, Footprint, Plan, ReadContext, Report, Resource, Reversal, state
from natron.sdk.siblings import siblings

_WORDS = {
    "new": ("added", "added to {user}'s crontab"),
    "updated": ("updated", "updated"),
    "removed": ("removed", "removed from {user}'s crontab"),
}


@state("cron.present", exclusive=True, manages="cron job")
def present(
    ctx: ReadContext,
    name: str,
    user: str = "root",
    minute: str = "*",
    hour: str = "*",
    daymonth: str = "*",
    month: str = "*",
    dayweek: str = "*",
    comment: str | None = None,
    commented: bool = False,
    identifier: Any = False,
    special: str | None = None,
) -> Plan:
    """Keep the command `name` scheduled. With an `identifier`, a changed command replaces the old one.

    A time field may be `random` or `random:LOW:HIGH`, drawn once. `special` is a word such as `@reboot`.

    Example:
        /usr/local/bin/backup:
          cron.present:
            - identifier: backup
            - hour: 3
            - minute: random
    """
    when = (special,) if special else (minute, hour, daymonth, month, dayweek)
    job = Job(when, name, _identifier(name, identifier), comment, commented)
    taken = [
        (str(low["special"]),) if low.get("special") else tuple(str(low.get(field, "*")) for field in FIELDS)
        for low in siblings(ctx, "cron.present")
        if low.get("user", "root") == user and _identifier(name, low.get("identifier", False)) == job.identifier
    ]
    return _edit(ctx, user, "Cron", name.strip(), lambda tab: tab.set_job(job, taken))


@state("cron.absent", exclusive=True, manages="cron job")
def absent(
    ctx: ReadContext,
    name: str,
    user: str = "root",
    identifier: Any = False,
    special: str | None = None,
    **times: Any,  # So that a `present` can be turned into an `absent` as it stands.
) -> Plan:
    """Keep out the job with this `identifier`, or else with the command `name`.

    Its time does not matter, except that with `special` the command's jobs at other times stay.
    """
    known = [*FIELDS, "comment", "commented"]
    for key in times:
        if ctx.state and key not in known:
            ctx.state.unknown_argument(key, [*known, "user", "identifier", "special"])
    if _has_no_crontab(ctx, user):
        return Plan(settled=f"Cron {name} already absent")

    def remove(tab: Crontab) -> str:
        found = tab.matching(name, _identifier(name, identifier))
        return tab.remove([each for each in found if identifier or not special or each[1].when == (special,)])

    return _edit(ctx, user, "Cron", name.strip(), remove)


@state("cron.env_present", exclusive=True, manages="cron variable")
def env_present(ctx: ReadContext, name: str, value: str = "", user: str = "root") -> Plan:
    """Keep a variable set for a user's managed jobs."""
    return _edit(ctx, user, "Cron env", name, lambda tab: tab.set_variable(name, value))


@state("cron.env_absent", exclusive=True, manages="cron variable")
def env_absent(ctx: ReadContext, name: str, user: str = "root") -> Plan:
    """Keep a variable out of a user's crontab."""
    if _has_no_crontab(ctx, user):
        return Plan(settled=f"Cron env {name} already absent")
    return _edit(ctx, user, "Cron env", name, lambda tab: tab.remove_variable(name))


@state("cron.file", exclusive=True, manages=Resource("crontab", "{user}"))
def file(
    ctx: ReadContext,
    name: str,
    source_hash: Any = "",
    source_hash_name: str | None = None,
    user: str = "root",
    template: str | None = None,
    context: Any = None,
    replace: bool = True,
    defaults: Any = None,
    backup: Any = "",  # `natron undo` restores the old crontab.
    **variables: Any,
) -> Plan:
    """Keep a user's whole crontab equal to the source `name`, which may be a template."""
    from natron.builtin.file import Trust, choose_source, template_variables
    from natron.host.files import read_content

    for key in () if template else variables:
        if ctx.state:
            ctx.state.unknown_argument(key, ["user", "template", "context", "defaults", "replace", "source_hash"])
    old = read_crontab(ctx.host.shell, user)
    if old and not replace:
        return Plan(settled=f"User {user} already has a crontab. No changes made")
    source = choose_source(ctx, name, Trust(source_hash, source_hash_name))
    if template:
        data = encode(
            source.rendered(ctx, template, {"user": user, **variables, **template_variables(defaults, context)})
        )
    else:
        data = read_content(source.content(ctx))
    if (new := as_crontab(data)) == old:
        return Plan(settled=f"Crontab for user {user} is in the correct state")
    changes = {"diff": diff_bytes(encode(old), encode(new))}
    would = Report(f"Crontab for user {user} is set to be updated", changes)
    return _install(user, old, new, would, Report(f"Crontab for user {user} was updated", changes))


def _identifier(name: str, identifier: Any) -> str | None:
    return name if identifier is False else None if identifier is None else str(identifier)


def _has_no_crontab(ctx: ReadContext, user: str) -> bool:
    return find_uid(user) is None or not ctx.host.shell.which("crontab")


def _edit(ctx: ReadContext, user: str, noun: str, name: str, edit: Callable[[Crontab], str]) -> Plan:
    tab = Crontab(old := read_crontab(ctx.host.shell, user))
    if (outcome := edit(tab)) not in _WORDS:
        in_test = f"{noun} {name} is absent" if outcome == "absent" else None
        return Plan(settled=f"{noun} {name} already {outcome}", settled_in_test=in_test)
    pending, made = _WORDS[outcome]
    done = Report(f"{noun} {name} {made.format(user=user)}", {user: name})
    return _install(user, old, tab.text, Report(f"{noun} {name} is set to be {pending}"), done)


def _install(user: str, old: str, new: str, would: Report, done: Report) -> Plan:
    undo = Reversal(f"Restore the crontab of {user}", "cron.replace_tab", [user, old], {"expected": new})
    return Plan(
        Action(lambda ctx: replace_tab(ctx, user, new), would=would, done=done, footprint=Footprint(), reversal=undo)
    )
