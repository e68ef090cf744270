"""Mail aliases: /etc/aliases, or the file that the setting `aliases.file` names."""

from __future__ import annotations

from typing import Annotated, Any

from natron.sdk import Context, ReadContext, function
from natron.sdk.arguments import as_text
from natron.system.settings.aliases import read_aliases, same_target, with_alias


def _as_target(value: Any) -> str:
    return ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


Target = Annotated[str, _as_target]


def aliases_path(ctx: ReadContext) -> str:
    return str(ctx.opts.get("aliases.file") or ctx.pillar.get("aliases.file") or "/etc/aliases")


def rebuild(ctx: Context) -> None:
    """Have the mail server, if there is one, index the file again."""
    if ctx.host.shell.which("newaliases"):
        ctx.run(["newaliases"]).check(f"index {aliases_path(ctx)}, which was changed")


@function("aliases.list_aliases", read_only=True)
def list_aliases(ctx: ReadContext) -> dict[str, str]:
    """Each alias with its target."""
    return read_aliases(ctx.files.read_bytes(aliases_path(ctx)))


@function("aliases.get_target", read_only=True)
def get_target(ctx: ReadContext, alias: str) -> str:
    """An alias's target; empty if there is no such alias."""
    return list_aliases(ctx).get(alias, "")


@function("aliases.has_target", read_only=True)
def has_target(ctx: ReadContext, alias: str, target: Target) -> bool:
    """Whether an alias has exactly this target."""
    return bool(have := get_target(ctx, alias)) and same_target(have, target)


@function("aliases.set_target")
def set_target(ctx: Context, alias: str, target: Target) -> bool:
    """Add an alias, or change its target."""
    return has_target(ctx, alias, target) or _write(ctx, alias, target)


@function("aliases.rm_alias")
def rm_alias(ctx: Context, alias: str) -> bool:
    """Remove an alias."""
    return alias not in list_aliases(ctx) or _write(ctx, alias, None)


def _write(ctx: Context, alias: str, target: str | None) -> bool:
    path = aliases_path(ctx)
    ctx.files.write_atomically(path, with_alias(ctx.files.read_bytes(path), alias, target))
    rebuild(ctx)
    return True
