"""Jobs and variables in users' crontabs. Other lines stay as they are."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.modules.cron import as_crontab, replace_tab
from natron.sdk import Action, Footprint, Plan, ReadContext, Report, Reversal, state
from natron.system.access import find_uid
from natron.system.lines import diff_bytes, encode
from natron.system.settings.crontab import Crontab, Job, read_crontab

_WORDS = {
    "new": ("added", "added to {user}'s crontab"),
    "updated": ("updated", "updated"),
    "removed": ("removed", "removed from {user}'s crontab"),
}


@state("cron.present")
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
    return _edit(ctx, user, "Cron", name.strip(), lambda tab: tab.set_job(job))


@state("cron.absent")
def absent(
    ctx: ReadContext,
    name: str,
    user: str = "root",
    identifier: Any = False,
    special: str | None = None,  # A job is removed whatever its time.
    **times: Any,  # Likewise.
) -> Plan:
    """Keep out the job with this `identifier`, or else with the command `name`, whatever its time."""
    if _has_no_crontab(ctx, user):
        return Plan(settled=f"Cron {name} already absent")
    return _edit(
        ctx, user, "Cron", name.strip(), lambda tab: tab.remove(tab.matching(name, _identifier(name, identifier)))
    )


@state("cron.env_present")
def env_present(ctx: ReadContext, name: str, value: str = "", user: str = "root") -> Plan:
    """Keep a variable set for a user's managed jobs."""
    return _edit(ctx, user, "Cron env", name, lambda tab: tab.set_variable(name, value))


@state("cron.env_absent")
def env_absent(ctx: ReadContext, name: str, user: str = "root") -> Plan:
    """Keep a variable out of a user's crontab."""
    if _has_no_crontab(ctx, user):
        return Plan(settled=f"Cron env {name} already absent")
    return _edit(ctx, user, "Cron env", name, lambda tab: tab.remove_variable(name))


@state("cron.file")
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
    from natron.states.file._sources import Trust, choose_source, template_variables
    from natron.system.files import read_content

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
