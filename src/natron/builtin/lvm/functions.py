"""LVM's commands. None is told yes unless the caller gives `force`, so LVM's own checks stand."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any

from natron.builtin.disk import contents, refuse_to_erase
from natron.builtin.lvm.reports import physical_volumes, volumes
from natron.grains.probe import pairs
from natron.host.listing import plain_name
from natron.sdk import ArgumentError, CommandError, Context, Missing, Names, ReadContext, function
from natron.sdk.keywords import known_only

PV_OPTIONS = (
    *("dataalignment", "dataalignmentoffset", "labelsector", "metadatacopies", "metadataignore", "metadatasize"),
    *("norestorefile", "pvmetadatacopies", "restorefile", "setphysicalvolumesize", "uuid"),
)
VG_OPTIONS = (
    *("addtag", "alloc", "autobackup", "clustered", "maxlogicalvolumes", "maxphysicalvolumes", "metadatacopies"),
    *("metadatatype", "physicalextentsize", "vgmetadatacopies", "zero"),
)
LV_OPTIONS = (
    *("activate", "addtag", "chunksize", "contiguous", "discards", "ignoremonitoring", "minor", "mirrors", "monitor"),
    *("nosync", "noudevsync", "permission", "persistent", "poolmetadatasize", "readahead", "regionsize", "stripes"),
    *("stripesize", "type", "virtualsize", "wipesignatures", "zero"),
)
_SWITCHES = ("ignoremonitoring", "norestorefile", "nosync", "noudevsync")
_PV_FIELDS = (
    *("Physical Volume Device", "Volume Group Name", "Physical Volume Size (kB)", "Internal Physical Volume Number"),
    *("Physical Volume Status", "Physical Volume (not) Allocatable", "Current Logical Volumes Here"),
    *("Physical Extent Size (kB)", "Total Physical Extents", "Free Physical Extents", "Allocated Physical Extents"),
)
_VG_FIELDS = (
    *("Volume Group Name", "Volume Group Access", "Volume Group Status", "Internal Volume Group Number"),
    *("Maximum Logical Volumes", "Current Logical Volumes", "Open Logical Volumes", "Maximum Logical Volume Size"),
    *("Maximum Physical Volumes", "Current Physical Volumes", "Actual Physical Volumes", "Volume Group Size (kB)"),
    *("Physical Extent Size (kB)", "Total Physical Extents", "Allocated Physical Extents", "Free Physical Extents"),
    "UUID",
)
_LV_FIELDS = (
    *("Logical Volume Name", "Volume Group Name", "Logical Volume Access", "Logical Volume Status"),
    *("Internal Logical Volume Number", "Open Logical Volumes", "Logical Volume Size"),
    *("Current Logical Extents Associated", "Allocated Logical Extents", "Allocation Policy", "Read Ahead Sectors"),
    *("Major Device Number", "Minor Device Number"),
)
_SHRINKABLE = ("ext2", "ext3", "ext4")
_NOT_FOUND = 5
Listing = dict[str, dict[str, str]]


def _flags(ctx: ReadContext, given: Mapping[str, Any], known: Collection[str]) -> list[str]:
    flags = []
    for key, value in known_only(ctx, given, known).items():
        if key in _SWITCHES:
            flags += [f"--{key}"] * bool(value)
        else:
            flags += [f"--{key}", "ny"[value] if isinstance(value, bool) else str(value)]
    return flags


def _lvm(ctx: Context, command: str, flags: Sequence[str], *names: str) -> str:
    argv = ["lvm", command, *flags, *(plain_name("volume or device", name) for name in names)]
    return ctx.run(argv).check(f"{command} {' '.join(names)}").stdout.strip()


def _display(ctx: ReadContext, command: str, name: str, fields: Sequence[str]) -> Listing:
    done = ctx.query(["lvm", command, "--colon", *([plain_name("volume", name)] if name else [])])
    if name and done.retcode == _NOT_FOUND:
        return {}
    rows = (line.strip().split(":") for line in done.check("list LVM's volumes").stdout.splitlines())
    return {row[0]: dict(zip(fields, row, strict=False)) for row in rows if len(row) >= len(fields)}


def _amount(size: str | None, extents: str | None, size_flag: str = "--size") -> list[str]:
    if (size is None) == (extents is None):
        raise ArgumentError("Give either 'size' or 'extents'")
    return [f"{size_flag}={size}" if extents is None else f"--extents={extents}"]


def check_blank(ctx: ReadContext, device: str, force: bool) -> str:
    """Refuse a device that holds anything, unless `force` allows it. Gives what it holds."""
    if not os.path.exists(device):
        raise Missing(f"{device} does not exist")
    held = contents(ctx, device)[1]
    if not force:
        refuse_to_erase(device, held)
    return held


def check_shrinkable(ctx: ReadContext, path: str, force: bool, resizefs: bool) -> None:
    if not force:
        raise CommandError(f"{path} is larger than that", hint="To reduce it, give force=True and resizefs=True")
    if not os.path.exists(path):
        raise CommandError(f"{path} is not active, so what it holds cannot be checked before it is reduced")
    fs_type, held = contents(ctx, path)
    if held and not (resizefs and fs_type in _SHRINKABLE):
        hint = "resizefs=True shrinks it first" if fs_type in _SHRINKABLE else None
        raise CommandError(f"Reducing {path} would cut off {held}", hint=hint)


@function("lvm.fullversion", read_only=True)
def fullversion(ctx: ReadContext) -> dict[str, str]:
    """The versions of LVM, its library and its driver."""
    return pairs(ctx.query(["lvm", "version"]).check().stdout, ":")


@function("lvm.version", read_only=True)
def version(ctx: ReadContext) -> str:
    """The version of LVM."""
    return fullversion(ctx)["LVM version"]


@function("lvm.pvdisplay", read_only=True)
def pvdisplay(ctx: ReadContext, pvname: str = "", real: bool = False, quiet: bool = False) -> Listing:
    """Describe every physical volume, or one. With `real`, one is listed under its device and not the name given.

    `quiet` is not needed, since one that is missing is no error.
    """
    found = _display(ctx, "pvdisplay", pvname and os.path.realpath(pvname), _PV_FIELDS)
    if real or not pvname or not found or pvname in found:
        return found
    [(device, described)] = found.items()
    return {pvname: described | {"Physical Volume Device": pvname, "Real Physical Volume Device": device}}


@function("lvm.vgdisplay", read_only=True)
def vgdisplay(ctx: ReadContext, vgname: str = "", quiet: bool = False) -> Listing:
    """Describe every volume group, or one. `quiet` is not needed, since one that is missing is no error."""
    return _display(ctx, "vgdisplay", vgname, _VG_FIELDS)


@function("lvm.lvdisplay", read_only=True)
def lvdisplay(ctx: ReadContext, lvname: str = "", quiet: bool = False) -> Listing:
    """Describe every logical volume, or one. `quiet` is not needed, since one that is missing is no error.

    Example: natron exec '*' lvm.lvdisplay /dev/data/home
    """
    return _display(ctx, "lvdisplay", lvname, _LV_FIELDS)


@function("lvm.pvcreate", exclusive=True)
def pvcreate(
    ctx: Context, devices: Names, override: bool = True, force: bool = False, **kwargs: Annotated[Any, PV_OPTIONS]
) -> bool:
    """Make physical volumes. A device that holds anything needs `force`. Without `override`, none may be one yet."""
    known = physical_volumes(ctx)
    new = [device for device in devices if os.path.realpath(device) not in known]
    if not override and new != devices:
        raise CommandError(f"{', '.join(sorted({*devices} - {*new}))} is already a physical volume")
    for device in new:
        check_blank(ctx, device, force)
    flags = _flags(ctx, kwargs, PV_OPTIONS)
    if new:
        for device in new if force else ():  # pvcreate will not take a device that has a partition table.
            ctx.call("disk.wipe", device)
        _lvm(ctx, "pvcreate", flags, *new)
    return True


def _among_physical(ctx: Context, command: str, devices: Sequence[str], override: bool) -> bool:
    known = physical_volumes(ctx)
    if chosen := [device for device in devices if not override or os.path.realpath(device) in known]:
        _lvm(ctx, command, [], *chosen)
    return True


@function("lvm.pvremove", exclusive=True)
def pvremove(ctx: Context, devices: Names, override: bool = True, force: bool = True) -> bool:
    """Remove physical volumes that are in no group, whatever `force` says. `override` skips other devices."""
    return _among_physical(ctx, "pvremove", devices, override)


@function("lvm.pvresize", exclusive=True)
def pvresize(ctx: Context, devices: Names, override: bool = True, force: bool = True) -> bool:
    """Fit physical volumes to the size of their devices. `override` skips other devices, and `force` is not needed."""
    return _among_physical(ctx, "pvresize", devices, override)


@function("lvm.vgcreate", exclusive=True)
def vgcreate(
    ctx: Context, vgname: str, devices: Names, force: bool = False, **kwargs: Annotated[Any, VG_OPTIONS]
) -> dict[str, Any]:
    """Make a volume group. A device that holds anything needs `force`."""
    flags = _flags(ctx, kwargs, VG_OPTIONS)
    pvcreate(ctx, devices, force=force)
    output = _lvm(ctx, "vgcreate", flags, vgname, *devices)
    return {**vgdisplay(ctx, vgname), "Output from vgcreate": output}


@function("lvm.vgextend", exclusive=True)
def vgextend(ctx: Context, vgname: str, devices: Names, force: bool = False) -> dict[str, str]:
    """Add devices to a volume group. One that holds anything needs `force`."""
    pvcreate(ctx, devices, force=force)
    return {"Output from vgextend": _lvm(ctx, "vgextend", [], vgname, *devices)}


@function("lvm.vgreduce", exclusive=True)
def vgreduce(ctx: Context, vgname: str, devices: Names) -> str:
    """Take devices that no volume uses out of a volume group."""
    if not devices:
        raise ArgumentError("Name at least one device")
    return _lvm(ctx, "vgreduce", [], vgname, *devices)


def check_empty(ctx: ReadContext, group: str, force: bool) -> None:
    if not force and (inside := volumes(ctx, group)):
        raise CommandError(f"The volume group {group} holds {', '.join(inside)}", hint="force=True removes them too")


@function("lvm.vgremove", exclusive=True)
def vgremove(ctx: Context, vgname: str, force: bool = False) -> str:
    """Remove a volume group. One that has logical volumes needs `force`, which removes them too."""
    check_empty(ctx, vgname, force)
    return _lvm(ctx, "vgremove", ["--force"] * force, vgname)


@function("lvm.lvcreate", exclusive=True)
def lvcreate(
    ctx: Context,
    lvname: str,
    vgname: str,
    size: str | None = None,
    extents: str | None = None,
    snapshot: str | None = None,
    pv: Names | None = None,
    thinvolume: bool = False,
    thinpool: bool = False,
    force: bool = False,
    **kwargs: Annotated[Any, LV_OPTIONS],
) -> dict[str, Any]:
    """Make a logical volume, or a snapshot of the volume `snapshot`. For a `thinvolume`, `vgname` is `GROUP/POOL`.

    `force` wipes the signatures that an earlier volume has left in the same place.

    Example: natron exec 'db*' lvm.lvcreate home data size=10G
    """
    if thinvolume and thinpool:
        raise ArgumentError("Give 'thinvolume' or 'thinpool', not both")
    flags = [f"--name={plain_name('volume', lvname)}", *_flags(ctx, kwargs, LV_OPTIONS), *["--yes"] * force]
    if size or extents or not snapshot:  # A snapshot of a thin volume has no size.
        flags += _amount(size, extents, "--virtualsize" if thinvolume else "--size")
    flags += ["--snapshot"] if snapshot else ["--thin"] * (thinvolume or thinpool)
    devices = [device for each in pv or () for device in each.split()]
    output = _lvm(ctx, "lvcreate", flags, f"{vgname}/{snapshot}" if snapshot else vgname, *devices)
    return {**lvdisplay(ctx, f"/dev/{vgname.partition('/')[0]}/{lvname}"), "Output from lvcreate": output}


def check_unneeded(ctx: ReadContext, name: str, group: str) -> None:
    if others := [each.name for each in volumes(ctx, group).values() if name in each.relies_on]:
        raise CommandError(f"Removing {group}/{name} would also remove {', '.join(others)}", hint="Remove those first")


@function("lvm.lvremove", exclusive=True)
def lvremove(ctx: Context, lvname: str, vgname: str, force: bool = True) -> str:
    """Remove a logical volume that is not in use, and has no snapshots or thin volumes that would go with it."""
    check_unneeded(ctx, plain_name("volume", lvname), vgname)
    return _lvm(ctx, "lvremove", ["--yes"] * force, f"{vgname}/{lvname}")


@function("lvm.lvextend", exclusive=True)
def lvextend(
    ctx: Context,
    size: str | None = None,
    lvpath: str = "",
    extents: str | None = None,
    force: bool = False,
    resizefs: bool = False,
) -> dict[str, str]:
    """Grow a logical volume, and with `resizefs` its file system. `force` is not needed.

    Example: natron exec 'db*' lvm.lvextend +10G /dev/data/home resizefs=True
    """
    flags = [*_amount(size, extents), *["--resizefs"] * resizefs]
    return {"Output from lvextend": _lvm(ctx, "lvextend", flags, lvpath)}


@function("lvm.lvresize", exclusive=True)
def lvresize(
    ctx: Context,
    size: str | None = None,
    lvpath: str = "",
    extents: str | None = None,
    force: bool = False,
    resizefs: bool = False,
) -> dict[str, str]:
    """Grow or reduce a logical volume. To reduce one needs `force`, and `resizefs` too unless it is blank."""
    flags = _amount(size, extents)
    if not ctx.run(["lvm", "lvextend", "--test", *flags, plain_name("volume", lvpath)]).ok and force:
        check_shrinkable(ctx, lvpath if lvpath.startswith("/") else f"/dev/{lvpath}", force, resizefs)
        command = "lvresize"
    else:
        command = "lvextend"
    flags += [*["--resizefs"] * resizefs, *["--force", "--yes"] * (command == "lvresize")]
    return {"Output from lvresize": _lvm(ctx, command, flags, lvpath)}
