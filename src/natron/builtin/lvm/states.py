"""LVM's states. They erase or reduce nothing that holds data unless they are given `force`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any

from natron.builtin.lvm import functions as lvm
from natron.builtin.lvm.reports import Volume, groups, physical_volumes, volumes
from natron.sdk import (
    AbsPath,
    ArgumentError,
    Change,
    CommandError,
    Irreversible,
    Missing,
    Names,
    Plan,
    ReadContext,
    Resource,
    Reversal,
    state,
)
from natron.sdk.keywords import known_only
from natron.sdk.onestep import WayBack, one_step

_UNITS = {"b": 1, "s": 512} | {unit: 1024**power for power, unit in enumerate("kmgtpe", 1)}
_VOLUME = Resource("logical volume", "{vgname}/{name}")


def _bytes(size: str) -> int:
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?)(?:([kmgtpe])(?:i?b)?|([bs]))?", size.lower())):
        raise ArgumentError(f"'size' must be a size such as 10G, not {size!r}")
    return int(float(found[1]) * _UNITS[found[2] or found[3] or "m"])


def _labelling(ctx: ReadContext, device: str, force: bool, options: Mapping[str, Any]) -> Plan:
    held = lvm.check_blank(ctx, device, force)
    undo: WayBack = Reversal(f"Remove the physical volume {device}", "lvm.pvremove", [[device]])
    plan = one_step(
        lambda ctx: lvm.pvcreate(ctx, [device], force=force, **options),
        f"Physical Volume {device} is set to be created" + (f", which erases {held}" if held else ""),
        f"Created Physical Volume {device}",
        {"created": {device: "physical volume"}},
        Irreversible(f"It overwrites what {device} held") if held else undo,
    )
    return Plan(*plan.changes, leaves={("physical volume", os.path.realpath(device)): True})


@state("lvm.pv_present", exclusive=True, manages="physical volume")
def pv_present(ctx: ReadContext, name: AbsPath, force: bool = False, **kwargs: Annotated[Any, lvm.PV_OPTIONS]) -> Plan:
    """Keep a device as a physical volume. One that holds anything needs `force`. Other options go to `pvcreate`."""
    options = known_only(ctx, kwargs, lvm.PV_OPTIONS)
    if os.path.realpath(name) in physical_volumes(ctx):
        return Plan(settled=f"Physical Volume {name} already present")
    return _labelling(ctx, name, force, options)


@state("lvm.pv_absent", exclusive=True, manages="physical volume")
def pv_absent(ctx: ReadContext, name: AbsPath) -> Plan:
    """Keep a device from being a physical volume. It must be in no volume group."""
    if (group := physical_volumes(ctx).get(os.path.realpath(name))) is None:
        return Plan(settled=f"Physical Volume {name} does not exist")
    if group and ctx.files.foreseen.get(("volume group", group), True):
        raise CommandError(f"{name} is a part of the volume group {group}")
    would, done = f"Physical Volume {name} is set to be removed", f"Removed Physical Volume {name}"
    undo = Reversal(f"Make {name} a physical volume", "lvm.pvcreate", [[name]])
    return one_step(lambda ctx: lvm.pvremove(ctx, [name]), would, done, {"removed": name}, undo)


@state("lvm.vg_present", exclusive=True, manages="volume group")
def vg_present(
    ctx: ReadContext,
    name: str,
    devices: Names | None = None,
    force: bool = False,
    **kwargs: Annotated[Any, lvm.VG_OPTIONS],
) -> Plan:
    """Keep a volume group that has at least these devices. Other options go to `vgcreate`."""
    options, owners, exists = known_only(ctx, kwargs, lvm.VG_OPTIONS), physical_volumes(ctx), name in groups(ctx)
    wanted = {os.path.realpath(device): device for each in devices or () for device in each.split()}
    new = [device for real, device in wanted.items() if owners.get(real) != name]
    changes: list[Change] = []
    for real, device in wanted.items():
        if owners.get(real) not in (None, "", name):
            raise CommandError(f"{device} is a part of the volume group {owners[real]}")
        if real not in owners and ("physical volume", real) not in ctx.files.foreseen:
            changes += _labelling(ctx, device, force, {}).changes
    if exists and not new:
        return Plan(settled=f"Volume Group {name} already present")
    if not new:
        raise ArgumentError(f"The volume group {name} does not exist, so it needs 'devices'")
    if exists:
        plan = one_step(
            lambda ctx: lvm.vgextend(ctx, name, new),
            f"{', '.join(new)} is set to be added to Volume Group {name}",
            f"Added {', '.join(new)} to Volume Group {name}",
            dict.fromkeys(new, f"added to {name}"),
            Reversal(f"Take {', '.join(new)} out of {name}, if unused", "lvm.vgreduce", [name, new]),
        )
    else:
        plan = one_step(
            lambda ctx: lvm.vgcreate(ctx, name, new, **options),
            f"Volume Group {name} is set to be created",
            f"Created Volume Group {name}",
            {"created": {name: "volume group"}},
            Reversal(f"Remove the volume group {name}, if it is empty", "lvm.vgremove", [name]),
        )
    return Plan(*changes, *plan.changes, leaves={("volume group", name): True})


@state("lvm.vg_absent", exclusive=True, manages="volume group")
def vg_absent(ctx: ReadContext, name: str, force: bool = False) -> Plan:
    """Keep a volume group from existing. One that has logical volumes needs `force`, which removes them too."""
    if name not in groups(ctx):
        return Plan(settled=f"Volume Group {name} already absent")
    inside = [each for each in volumes(ctx, name) if ctx.files.foreseen.get(("logical volume", f"{name}/{each}"), True)]
    if inside:
        lvm.check_empty(ctx, name, force)
    plan = one_step(
        lambda ctx: lvm.vgremove(ctx, name, force),
        f"Volume Group {name} is set to be removed" + (f", with {', '.join(inside)}" if inside else ""),
        f"Removed Volume Group {name}",
        {"removed": name},
        Irreversible("A removed volume group is not made again. LVM keeps its layout in /etc/lvm/archive"),
    )
    return Plan(*plan.changes, leaves={("volume group", name): False})


def _resizing(ctx: ReadContext, path: str, have: Volume, size: int, force: bool, resizefs: bool) -> Plan:
    if 0 <= have.size - size < have.extent * have.stripes:  # LVM rounds up to an extent on each stripe.
        return Plan(settled=f"Logical Volume {have.name} already present")
    if size < have.size:
        lvm.check_shrinkable(ctx, path, force, resizefs)
    size += -size % have.extent
    return one_step(
        lambda ctx: lvm.lvresize(ctx, f"{size}b", path, force=size < have.size, resizefs=resizefs),
        f"Logical Volume {have.name} is set to be resized",
        f"Resized Logical Volume {have.name}",
        {"resized": {"old": have.size, "new": size}},
        Irreversible("A volume keeps its new size, since going back could cut off data"),
    )


@state("lvm.lv_present", exclusive=True, manages=_VOLUME)
def lv_present(
    ctx: ReadContext,
    name: str,
    vgname: str,
    size: str | None = None,
    extents: str | None = None,
    snapshot: str | None = None,
    pv: Names | None = None,
    thinvolume: bool = False,
    thinpool: bool = False,
    force: bool = False,
    resizefs: bool = False,
    **kwargs: Annotated[Any, lvm.LV_OPTIONS],
) -> Plan:
    """Keep a logical volume of some size. `extents` as a percentage sets only the size that it starts with.

    To reduce a volume needs `force`, and `resizefs` too unless it is blank. With `snapshot`, `name` is the origin, and
    the volume that is kept is its snapshot of that name. For a `thinvolume`, `vgname` is `GROUP/POOL`.
    """
    options, group = known_only(ctx, kwargs, lvm.LV_OPTIONS), vgname.partition("/")[0]
    name, origin = (snapshot, name) if snapshot else (name, None)
    wanted = _bytes(size) if size else None
    if size and extents:
        raise ArgumentError("Give either 'size' or 'extents'")
    if have := volumes(ctx, group).get(name):
        wanted = int(extents) * have.extent if extents and extents.isdecimal() else wanted
        size_now = have.size if origin else wanted or have.size  # LVM grows and caps a snapshot by itself.
        return _resizing(ctx, f"/dev/{group}/{name}", have, size_now, force, resizefs)
    if not ctx.files.foreseen.get(("volume group", group), group in groups(ctx)):
        raise Missing(f"The volume group {group} does not exist")
    if not (size or extents or origin):
        raise ArgumentError(f"The logical volume {name} does not exist, so it needs 'size' or 'extents'")
    return one_step(
        lambda ctx: lvm.lvcreate(ctx, name, vgname, size, extents, origin, pv, thinvolume, thinpool, force, **options),
        f"Logical Volume {name} is set to be created",
        f"Created Logical Volume {name}",
        {"created": {f"/dev/{group}/{name}": size or extents or "snapshot"}},
        Irreversible("A new volume stays, since it may hold data by then"),
    )


@state("lvm.lv_absent", exclusive=True, manages=_VOLUME)
def lv_absent(ctx: ReadContext, name: str, vgname: str) -> Plan:
    """Keep a logical volume from existing. It must not be in use, or have snapshots or thin volumes."""
    found = volumes(ctx, vgname)
    if name not in found:
        return Plan(settled=f"Logical Volume {name} already absent")
    staying = (each for each in found.values() if ("logical volume", f"{vgname}/{each.name}") not in ctx.files.foreseen)
    if any(name in each.relies_on for each in staying):
        lvm.check_unneeded(ctx, name, vgname)
    plan = one_step(
        lambda ctx: lvm.lvremove(ctx, name, vgname),
        f"Logical Volume {name} is set to be removed",
        f"Removed Logical Volume {name}",
        {"removed": name},
        Irreversible("What a removed volume held is not kept"),
    )
    return Plan(*plan.changes, leaves={("logical volume", f"{vgname}/{name}"): False})
