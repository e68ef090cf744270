"""Users' crontabs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from natron.builtin.cron.crontab import FIELDS, Crontab, Job, as_crontab, install_crontab, read_crontab
from natron.host.access import find_uid
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, function
from natron.sdk.groups import argument_group


@argument_group
class _Entry(NamedTuple):
    """A job without its time."""

    cmd: str
    commented: bool = False
    comment: str | None = None
    identifier: str | None = None

    def at(self, *when: str) -> Job:
        return Job(when, self.cmd, self.identifier, self.comment, self.commented)


def _edit(ctx: Context, user: str, edit: Callable[[Crontab], str]) -> str:
    tab = Crontab(raw_cron(ctx, user))
    if (outcome := edit(tab)) not in ("present", "absent"):
        install_crontab(ctx.host.shell, user, tab.text)
    return outcome


@function("cron.raw_cron", read_only=True)
def raw_cron(ctx: Context, user: str) -> str:
    """A user's crontab as text. It is empty if there is no such user, since a template may ask before one is added."""
    return "" if find_uid(user) is None else read_crontab(ctx.host.shell, user)


@function("cron.list_tab", "cron.ls", read_only=True)
def list_tab(ctx: Context, user: str) -> dict[str, list[Any]]:
    """A user's managed jobs (`crons`, `special`) and variables (`env`), and the lines above them (`pre`)."""
    tab = Crontab(raw_cron(ctx, user))
    listed: dict[str, list[Any]] = {"pre": tab.unmanaged(), "crons": [], "special": []}
    for _, job in tab.jobs():
        special = len(job.when) == 1
        when = dict(zip(["spec"] if special else FIELDS, job.when, strict=True))
        rest = {key: value for key, value in job._asdict().items() if key != "when"}
        listed["special" if special else "crons"].append(when | rest)
    return listed | {"env": [{"name": name, "value": value} for _, name, value in tab.variables()]}


@function("cron.get_entry", read_only=True)
def get_entry(ctx: Context, user: str, identifier: str | None = None, cmd: str | None = None) -> Any:
    """The job with this identifier or command, or False."""
    if identifier and cmd:
        raise ArgumentError("Give 'identifier' or 'cmd', not both")
    tab = list_tab(ctx, user)
    key, wanted = ("identifier", identifier) if identifier else ("cmd", cmd)
    return next((job for job in tab["crons"] + tab["special"] if job[key] == wanted), False)


@function("cron.set_job", exclusive=True)
def set_job(
    ctx: Context, user: str, minute: str, hour: str, daymonth: str, month: str, dayweek: str, entry: _Entry
) -> str:
    """Add or update a job. Gives `new`, `updated` or `present`.

    Example: natron call cron.set_job root 0 3 '*' '*' '*' /usr/local/bin/backup
    """
    return _edit(ctx, user, lambda tab: tab.set_job(entry.at(minute, hour, daymonth, month, dayweek)))


@function("cron.set_special", exclusive=True)
def set_special(ctx: Context, user: str, special: str, entry: _Entry) -> str:
    """Add or update a job whose time is a word such as `@reboot`."""
    return _edit(ctx, user, lambda tab: tab.set_job(entry.at(special)))


@function("cron.rm_job", "cron.rm", exclusive=True)
def rm_job(
    ctx: Context,
    user: str,
    cmd: str,
    minute: str | None = None,
    hour: str | None = None,
    daymonth: str | None = None,
    month: str | None = None,
    dayweek: str | None = None,
    identifier: str | None = None,
) -> str:
    """Remove a job, if it has the time fields that are given. Gives `removed` or `absent`."""
    return _remove(ctx, user, cmd, identifier, (minute, hour, daymonth, month, dayweek))


@function("cron.rm_special", exclusive=True)
def rm_special(ctx: Context, user: str, cmd: str, special: str | None = None, identifier: str | None = None) -> str:
    """Remove a job whose time is a word such as `@reboot`."""
    return _remove(ctx, user, cmd, identifier, (special,))


def _remove(ctx: Context, user: str, cmd: str, identifier: str | None, when: tuple[str | None, ...]) -> str:
    def fits(job: Job) -> bool:
        return len(when) == len(job.when) and all(a in (None, b) for a, b in zip(when, job.when, strict=True))

    return _edit(ctx, user, lambda tab: tab.remove([each for each in tab.matching(cmd, identifier) if fits(each[1])]))


@function("cron.set_env", exclusive=True)
def set_env(ctx: Context, user: str, name: str, value: str = "") -> str:
    """Set a variable for a user's managed jobs."""
    return _edit(ctx, user, lambda tab: tab.set_variable(name, value))


@function("cron.rm_env", exclusive=True)
def rm_env(ctx: Context, user: str, name: str) -> str:
    """Remove a variable from a user's crontab."""
    return _edit(ctx, user, lambda tab: tab.remove_variable(name))


@function("cron.write_cron_file", exclusive=True)
def write_cron_file(ctx: Context, user: str, path: AbsPath) -> bool:
    """Replace a user's crontab with a local file."""
    if (data := ctx.files.read_bytes(path)) is None:
        raise CommandError(f"File not found: {path}")
    install_crontab(ctx.host.shell, user, as_crontab(data))
    return True


@function("cron.replace_tab", exclusive=True)
def replace_tab(ctx: Context, user: str, text: str, expected: str | None = None) -> bool:
    """Replace a user's crontab with `text`, unless it differs from `expected`."""
    if expected is not None and raw_cron(ctx, user) != expected:
        raise CommandError(f"The crontab of {user} has changed in the meantime, and is left as it is")
    install_crontab(ctx.host.shell, user, text)
    return True
