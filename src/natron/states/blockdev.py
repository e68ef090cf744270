"""Block devices."""

from __future__ import annotations

from typing import Any

from natron.modules import disk
from natron.sdk import AbsPath, CommandError, Missing, Plan, ReadContext, state
from natron.states._onestep import one_step


@state("blockdev.formatted")
def formatted(ctx: ReadContext, name: AbsPath, fs_type: str = "ext4", force: bool = False, **options: Any) -> Plan:
    """Keep a file system of some type on a device, made by `disk.format`. Erasing another type needs `force`."""
    if ctx.files.kind(name) is None:
        raise Missing(f"{name} does not exist")
    if (have := disk.fstype(ctx, name)) == fs_type:
        return Plan(settled=f"{name} already formatted with {fs_type}")
    if have and not force:
        raise CommandError(f"{name} holds a file system of the type {have}", hint="force: True erases it")
    return one_step(
        lambda ctx: ctx.call("disk.format", name, fs_type, force=force, **options),
        f"Changes to {name} will be applied",
        f"{name} has been formatted with {fs_type}",
        {"old": have, "new": fs_type},
    )
