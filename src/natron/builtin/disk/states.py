"""Block devices."""

from __future__ import annotations

import os
import re
from typing import Annotated, Any

from natron.builtin.disk.functions import dump, format_, tune
from natron.builtin.disk.signatures import contents, refuse_to_erase, same_type
from natron.sdk import (
    AbsPath,
    ArgumentError,
    CommandError,
    Footprint,
    Irreversible,
    Missing,
    Plan,
    ReadContext,
    Resource,
    Reversal,
    state,
)
from natron.sdk.arguments import as_bool, as_int, converting
from natron.sdk.keywords import known_only
from natron.sdk.onestep import one_step

_TUNING = ("read-ahead", "filesystem-read-ahead", "read-only", "read-write")
Limit = Annotated[int, lambda value: as_int(re.sub(r"(?i)\s*(%|KB)$", "", str(value)))]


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


@state("blockdev.tuned", manages="block device settings")
def tuned(ctx: ReadContext, name: AbsPath, **kwargs: Annotated[Any, _TUNING]) -> Plan:
    """Keep a block device's `read-ahead`, `filesystem-read-ahead`, `read-only` or `read-write`, until the next boot."""
    given = known_only(ctx, kwargs, _TUNING)
    with converting("A setting of blockdev.tuned"):
        wanted = {key: as_int(value) if key.endswith("ahead") else as_bool(value) for key, value in given.items()}
    if any(value % 8 for key, value in wanted.items() if key.endswith("ahead")):
        raise ArgumentError("A read-ahead must be a multiple of 8 sectors, since the kernel counts it in pages")
    if not os.path.exists(name):
        raise Missing(f"{name} does not exist")
    found = {key: int(value) for key, value in dump(ctx, name).items()}
    have = dict(zip(_TUNING, (found["getra"], found["getfra"], bool(found["getro"]), not found["getro"]), strict=True))
    if not (new := {key: value for key, value in wanted.items() if value != have[key]}):
        return Plan(settled=f"Block device {name} already in correct state")
    return one_step(
        lambda ctx: tune(ctx, name, **new),
        f"Changes to {name} will be applied",
        f"Block device {name} successfully modified",
        {key: f"Changed from {have[key]} to {value}" for key, value in new.items()},
        Reversal(f"Restore the settings of {name}", "disk.tune", [name], {key: have[key] for key in new}),
        Footprint(),
    )


@state("disk.status", manages=Resource("disk space", drift="never"))
def status(
    ctx: ReadContext,
    name: AbsPath,
    maximum: Limit | None = None,
    minimum: Limit | None = None,
    absolute: bool = False,
    free: bool = False,
) -> Plan:
    """Fail unless the used space, or with `free` the free space, is within limits in percent, or `absolute` KB.

    `name` is a mount point, any path in the file system, or its device.
    """
    if not os.path.exists(name):
        raise Missing(f"Disk mount {name} not present.")
    listing = ctx.query(["df", "-Pk", name]).check(f"measure {name}").stdout
    if not (found := re.search(r"(\d+) +(-?\d+) +(\d+)% +/", listing)):
        raise CommandError(f"The file system of {name} has no size")
    used, available, percent = map(int, found.groups())
    amount = (available if free else used) if absolute else 100 - percent if free else percent
    subject, unit = f"Disk {'available' if free else 'used'} space", "KB" if absolute else "%"
    if maximum is not None and amount > maximum:
        raise CommandError(f"{subject} is above maximum of {maximum} {unit} at {amount} {unit}")
    if minimum is not None and amount < minimum:
        raise CommandError(f"{subject} is below minimum of {minimum} {unit} at {amount} {unit}")
    return Plan(settled="Disk in acceptable range")
