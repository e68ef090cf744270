"""Mail aliases: /etc/aliases, or the file that the setting `aliases.file` names."""

from __future__ import annotations

from natron.builtin.aliases.table import (
    Target,
    aliases_path,
    read_aliases,
    same_target,
    targets,
    with_alias,
)
from natron.sdk import CommandError, Context, ReadContext, function


@function("aliases.rebuild", exclusive=True)
def rebuild(ctx: Context) -> bool:
    """Have the mail server, if there is one, index the file again."""
    if ctx.host.shell.which("newaliases"):
        ctx.run(["newaliases"]).check(f"index {aliases_path(ctx)}")
    return True


def rebuild_or_restore(ctx: Context, old: bytes | None) -> None:
    """An edit that cannot be indexed is taken back, or the next run would find it in place and report success."""
    try:
        rebuild(ctx)
    except CommandError:
        ctx.files.write_atomically(aliases_path(ctx), old or b"", keep_links=True)
        raise


@function("aliases.list_aliases", read_only=True)
def list_aliases(ctx: ReadContext) -> dict[str, str]:
    """Each alias with its target."""
    return read_aliases(ctx.files.read_bytes(aliases_path(ctx)))


@function("aliases.get_target", read_only=True)
def get_target(ctx: ReadContext, alias: str) -> str:
    """An alias's target; empty if there is no such alias."""
    return next(reversed(targets(ctx, alias)), "")


@function("aliases.has_target", read_only=True)
def has_target(ctx: ReadContext, alias: str, target: Target) -> bool:
    """Whether an alias has exactly this target."""
    return bool(have := targets(ctx, alias)) and all(each and same_target(each, target) for each in have)


@function("aliases.set_target", exclusive=True)
def set_target(ctx: Context, alias: str, target: Target) -> bool:
    """Add an alias, or change its target."""
    return has_target(ctx, alias, target) or _write(ctx, alias, target)


@function("aliases.rm_alias", exclusive=True)
def rm_alias(ctx: Context, alias: str) -> bool:
    """Remove an alias."""
    return not targets(ctx, alias) or _write(ctx, alias, None)


def _write(ctx: Context, alias: str, target: str | None) -> bool:
    path = aliases_path(ctx)
    ctx.files.write_atomically(path, with_alias(old := ctx.files.read_bytes(path), alias, target), keep_links=True)
    rebuild_or_restore(ctx, old)
    return True
