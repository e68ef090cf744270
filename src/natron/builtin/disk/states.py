"""Block devices."""

from __future__ import annotations

import os

from natron.builtin.disk.functions import format_
from natron.builtin.disk.signatures import contents, refuse_to_erase, same_type
from natron.sdk import AbsPath, Irreversible, Missing, Plan, ReadContext, state
from natron.sdk.onestep import one_step


@state("blockdev.formatted", exclusive=True, manages="file system")
def formatted(
    ctx: ReadContext,
    name: AbsPath,
    fs_type: str = "ext4",
    force: bool = False,
    inode_size: int | None = None,
    lazy_itable_init: int | None = None,
    fat: int | None = None,
) -> Plan:
    """Keep a file system of some type on a device, made by `disk.format`.

    Erasing anything else, such as another file system or a partition table, needs `force`.
    """
    if not os.path.exists(name):
        raise Missing(f"{name} does not exist")
    have, held = contents(ctx, name)
    if same_type(have, fs_type):
        return Plan(settled=f"{name} already formatted with {fs_type}")
    if not force:
        refuse_to_erase(name, held)
    return one_step(
        lambda ctx: format_(ctx, name, fs_type, inode_size, lazy_itable_init, fat, force),
        f"Changes to {name} will be applied" + (f", which erases {held}" if held else ""),
        f"{name} has been formatted with {fs_type}",
        {"old": have, "new": fs_type},
        Irreversible(f"Formatting overwrites what {name} held"),
    )
