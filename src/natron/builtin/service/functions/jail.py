"""FreeBSD's jails."""

from __future__ import annotations

from natron.builtin.service.providers import jails
from natron.host.listing import plain_name
from natron.sdk import CommandError, Context, function

_FSTAB_FIELDS = ("device", "mountpoint", "fstype", "options", "dump", "pass")


def _control(ctx: Context, verb: str, jail: str) -> bool:
    done = ctx.run(["service", "jail", f"one{verb}", *([plain_name("jail", jail)] if jail else [])])
    # rc.d/jail ends with status 0 whatever became of the jails.
    is_up = {jail: status(ctx, jail)} if jail else jails.status_at_boot(ctx.host.shell)
    wrong = [name for name, up in is_up.items() if up == (verb == "stop")]
    outcome = done._replace(retcode=done.retcode or bool(wrong), stderr=done.stdout + done.stderr)
    return outcome.check(f"{verb} {', '.join(wrong) or jail or 'the jails'}").ok


@function("jail.start")
def start(ctx: Context, jail: str = "") -> bool:
    """Start a jail, or all that start at boot.

    Example: natron exec host1 jail.start www
    """
    return _control(ctx, "start", jail)


@function("jail.stop")
def stop(ctx: Context, jail: str = "") -> bool:
    """Stop a jail, or all that start at boot."""
    return _control(ctx, "stop", jail)


@function("jail.restart")
def restart(ctx: Context, jail: str = "") -> bool:
    """Restart a jail, or all that start at boot."""
    return _control(ctx, "restart", jail)


@function("jail.status", read_only=True)
def status(ctx: Context, jail: str) -> bool:
    """Whether the jail with this name, id or host name is running."""
    return jails.find(jails.running(ctx.host.shell), jail) is not None


@function("jail.is_enabled", read_only=True)
def is_enabled(ctx: Context) -> bool:
    """Whether jails start at boot."""
    return ctx.query(["service", "jail", "enabled"]).ok


@function("jail.get_enabled", read_only=True)
def get_enabled(ctx: Context) -> list[str]:
    """The jails in rc.conf's `jail_list`."""
    return jails.in_jail_list(ctx.host.shell)


@function("jail.show_config", read_only=True)
def show_config(ctx: Context, jail: str) -> dict[str, str | bool]:
    """A jail's parameters: the kernel's if it is running, or else those of jail.conf."""
    if found := _find(ctx, jail, "jls", "-nq") or _configured(ctx, jail):
        return found
    raise CommandError(f"There is no jail {jail}")


@function("jail.fstab", read_only=True)
def fstab(ctx: Context, jail: str) -> list[dict[str, str]] | bool:
    """The entries of a jail's `mount.fstab`; False if it has none."""
    path = (_configured(ctx, jail) or {}).get("mount.fstab")
    data = ctx.files.read_bytes(path) if isinstance(path, str) else None
    rows = (line.partition("#")[0].split() for line in (data or b"").decode(errors="replace").splitlines())
    return [dict(zip(_FSTAB_FIELDS, [*row, "0", "0"], strict=False)) for row in rows if len(row) >= 4] or False


@function("jail.sysctl", read_only=True)
def sysctl(ctx: Context) -> dict[str, str]:
    """The kernel's `security.jail` settings."""
    lines = ctx.query(["sysctl", "security.jail"]).check("read the kernel's settings").stdout.splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def _configured(ctx: Context, jail: str) -> dict[str, str | bool] | None:
    own = f"/etc/jail.conf.d/{plain_name('jail', jail)}.conf"
    return _find(ctx, jail, "jail", *(["-f", own] if ctx.files.kind(own) else []), "-e", " ")


def _find(ctx: Context, jail: str, *listing: str) -> jails.Jail | None:
    return jails.find(jails.listed(ctx.host.shell, *listing), jail)
