"""What is mounted, what is swapped to, and their entries in fstab, whose other lines stay as they are."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from typing import Any, Literal

from natron.builtin.disk import parse_blkid
from natron.builtin.mount import functions as mounting
from natron.builtin.mount.comparing import current_options, has_device, is_bind, unmet_options
from natron.builtin.mount.fstab import FSTAB, Entry, Fstab, Options, hide_password
from natron.builtin.mount.kernel import Mount, device_path, mounts
from natron.sdk import (
    AbsPath,
    Action,
    Change,
    Context,
    Footprint,
    Irreversible,
    Missing,
    Names,
    Plan,
    ReadContext,
    Report,
    Reversal,
    Thing,
    state,
)
from natron.sdk.edits import Rewrite
from natron.sdk.onestep import WayBack, one_change

_NO_REMOUNT = ("nfs", "cifs", "smb", "glusterfs", "fuse")
"""These take new options only when they are mounted afresh."""
_FOR_BOOT = ("x-", "comment=", "nofail", "noauto", "auto", "_netdev", "defaults")


@state("mount.mounted", manages="mount")
def mounted(
    ctx: ReadContext,
    name: AbsPath,
    device: str,
    fstype: str,
    mkmnt: bool = False,
    opts: Options = "defaults",
    dump: str = "0",
    pass_num: str = "0",
    config: AbsPath = FSTAB,
    persist: bool = True,
    mount: bool = True,
    user: str | None = None,
    match_on: Names | None = None,
    device_name_regex: Any = None,
    extra_mount_invisible_options: Names | None = None,
    extra_mount_invisible_keys: Names | None = None,
    *,
    hidden_opts: Names | None = None,
    extra_mount_ignore_fs_keys: Any = None,  # Only the kernel's flags and a size are compared.
    extra_mount_translate_options: Any = None,  # Likewise.
    bind_mount_copy_active_opts: bool = True,  # Only the flags that are asked for are compared.
) -> Plan:
    """Keep a device mounted at `name` and, with `persist`, listed in fstab. What cannot be mounted is not listed.

    It is remounted when its flags (`ro`, `noexec` and so on) or size differ, or when its options change in fstab.

    Example:
        /srv/data:
          mount.mounted:
            - device: UUID=2f6c0e9a-61c5-4c1e-9a0b-5d7d3c1f8e42
            - fstype: ext4
            - opts: [noatime, nodev]
            - mkmnt: True
    """
    want = Entry.given(device, os.path.normpath(name), fstype, opts, dump, pass_num)
    name, opts = want.name, want.opts
    hide_password(ctx, opts)
    listing = persisting(ctx, config, want, match_on) if persist else []
    if not mount:
        return Plan(*listing, settled=f"{name} is as declared in {config}")
    patterns = [device_name_regex] if isinstance(device_name_regex, str) else device_name_regex or []
    changes: list[Change] = []
    if (have := mounts(ctx).get(os.path.realpath(name))) is None:
        changes = [attaching(ctx, want, mkmnt, user)]
    elif not has_device(ctx, have, want, patterns):
        reason = f"Forced unmount because devices don't match. Wanted: {device}, current: {have.device}"
        changes = [_detaching(name, have, user, reason), attaching(ctx, want, mkmnt, user)]
    else:
        ignored = [*(extra_mount_invisible_options or ()), *(extra_mount_invisible_keys or ()), *(hidden_opts or ())]
        unmet = unmet_options(have, want, ignored)
        for old in Fstab(ctx.files.read_bytes(config)).matching(want).values() if listing else ():
            had, asked = old.opts.split(","), opts.split(",")
            dropped = [each for each in had if each not in (*asked, "rw") and each in have.opts + have.superopts]
            unmet += [each for each in asked if each not in had and not each.startswith(_FOR_BOOT)] + dropped
        if unmet:
            names = ",".join(dict.fromkeys(each.partition("=")[0] for each in unmet))
            changes = [_remounting(want, have, user, f"Forced remount because options ({names}) changed")]
    on_watch = _remounting(want, None, user, "Remounted because a watched state changed")
    return Plan(*changes, *listing, settled="Target was already mounted", on_watch=on_watch)


def _remounting(want: Entry, have: Mount | None, user: str | None, reason: str) -> Change:
    """`have` is the mount whose options are to change, if any are."""

    def remount(ctx: Context) -> None:
        if want.fstype.startswith(_NO_REMOUNT):
            mounting.umount(ctx, want.name, user=user)
        mounting.remount(ctx, want.name, want.device, False, want.fstype, want.opts, user)

    undo: WayBack = Irreversible("The kernel does not show all the options that a remount replaces")
    if have and not want.fstype.startswith(_NO_REMOUNT):
        opts = "bind," * is_bind(want) + current_options(have) if have.number else ",".join(have.opts)
        undo = Reversal(
            f"Remount {want.name} as it was", "mount.remount", [want.name, want.device], {"opts": opts, "user": user}
        )
    return one_change(remount, f"{want.name} would be remounted", f"{want.name} remounted", {"umount": reason}, undo)


def _detaching(name: str, have: Mount, user: str | None, reason: str | bool) -> Change:
    undo: WayBack
    if have.fstype in ("tmpfs", "ramfs"):
        undo = Irreversible(f"What a {have.fstype} holds is lost when it is unmounted")
    elif (
        have.root != "/"
        or have.fstype.startswith(_NO_REMOUNT)
        or not os.path.exists(have.device)
        or have.device.startswith("/dev/loop")
    ):
        undo = Irreversible(f"The kernel does not show how {name} was mounted")
    else:
        how = {"fstype": have.fstype, "opts": ",".join(have.opts + have.superopts[1:]), "user": user}
        undo = Reversal(f"Mount {have.device} at {name} again", "mount.mount", [name, have.device], how)
    would, done = f"{name} would be unmounted", "Target was successfully unmounted"
    return one_change(lambda ctx: mounting.umount(ctx, name, user=user), would, done, {"umount": reason}, undo)


@state("mount.unmounted", manages="mount")
def unmounted(
    ctx: ReadContext,
    name: AbsPath,
    device: str | None = None,
    config: AbsPath = FSTAB,
    persist: bool = False,
    user: str | None = None,
) -> Plan:
    """Keep nothing, or else not `device`, mounted at `name`. `persist` also removes its entry."""
    entry = Entry.given(device or "", name, "")
    have, changes = mounts(ctx).get(os.path.realpath(entry.name)), []
    if have and (not device or _is_from(ctx, have, entry)):
        changes.append(_detaching(entry.name, have, user, True))
    return Plan(
        *changes, *(purging(ctx, config, name, device) if persist else ()), settled="Target was already unmounted"
    )


def _is_from(ctx: ReadContext, have: Mount, entry: Entry) -> bool:
    opts = "bind" if os.path.isdir(entry.device) and entry.device[0] == "/" else ""
    try:
        return entry.device == have.fstype or has_device(ctx, have, entry._replace(opts=opts), [])
    except Missing:
        return False


@state("mount.swap", manages="swap")
def swap(ctx: ReadContext, name: str, persist: bool = True, config: AbsPath = FSTAB) -> Plan:
    """Keep swapping to a device or file and, with `persist`, keep it in fstab. An existing entry stays as it is."""
    changes: list[Change] = []
    if device_path(ctx, name) not in mounting.swaps(ctx):
        changes.append(
            Action(
                lambda ctx: Report(f"Swap {name} activated", mounting.swapon(ctx, name)),
                would=Report(f"Swap {name} is set to be activated"),
                footprint=Footprint(),
                reversal=Reversal(f"Stop swapping to {name}", "mount.swapoff", [name]),
            )
        )
    entry = Entry.given(name, "none", "swap")
    if persist and not _lists_swap(ctx, config, entry):
        changes += persisting(ctx, config, entry)
    return Plan(*changes, settled=f"Swap {name} already active")


def _lists_swap(ctx: ReadContext, config: str, entry: Entry) -> bool:
    """Whether fstab has this swap area under any of its names, such as its UUID."""
    path = device_path(ctx, entry.device)
    for each in Fstab(ctx.files.read_bytes(config)).entries.values():
        with contextlib.suppress(Missing):
            if each.fstype == "swap" and device_path(ctx, each.device.replace('"', "")) == path:
                return True
    return False


MountBy = Literal["device", "label", "uuid", "partlabel", "partuuid"]


def persisting(ctx: ReadContext, config: str, entry: Entry, match_on: Sequence[str] | None = None) -> list[Change]:
    hide_password(ctx, entry.opts)
    outcome, data = Fstab(ctx.files.read_bytes(config)).with_entry(entry, match_on or ["auto"])
    if outcome == "present":
        return []
    verb, changes = ("added to", {"persist": "new"}) if outcome == "new" else ("updated in", {"persist": "update"})
    subject = f"The entry for {entry.name if entry.name[0] == '/' else entry.device}"
    would, done = (Report(f"{subject} {tense} {verb} {config}", changes) for tense in ("would be", "was"))
    return [Rewrite(ctx, config, data, would=would, done=done)]


def purging(ctx: ReadContext, config: str, name: str, device: str | None, word: str = "purged") -> list[Change]:
    if (data := Fstab(ctx.files.read_bytes(config)).without(name, device)) is None:
        return []
    would, done = (
        Report(f"The entry for {name} {verb} removed from {config}", {"persist": word}) for verb in ("would be", "was")
    )
    return [Rewrite(ctx, config, data, would=would, done=done)]


def _spelled(ctx: ReadContext, device: str, mount_by: str | None) -> str:
    if mount_by in (None, "device"):
        return device
    tag = str(mount_by).upper()
    path = device_path(ctx, device)
    value = ctx.query(["blkid", "-o", "value", "-s", tag, path]).stdout.strip()
    if value.startswith(f"{path}:"):  # BusyBox's blkid ignores its options.
        value = parse_blkid(value).get(path, {}).get(tag, "")
    if not value:
        raise Missing(f"The device {device} has no {tag}")
    return f"{tag}={value}"


@state("mount.fstab_present", manages="fstab entry")
def fstab_present(
    ctx: ReadContext,
    name: str,
    fs_file: str,
    fs_vfstype: str,
    fs_mntops: Options = "defaults",
    fs_freq: str = "0",
    fs_passno: str = "0",
    mount_by: MountBy | None = None,
    config: AbsPath = FSTAB,
    mount: bool = True,
    match_on: Names | None = None,
    not_change: bool = False,
    fs_mount: bool = True,
) -> Plan:
    """Keep an entry for the device `name` at `fs_file`, and mount a new one unless `mount` is False.

    `not_change` leaves an existing entry as it is.
    """
    entry = Entry.given(_spelled(ctx, name, mount_by), fs_file, fs_vfstype, fs_mntops, fs_freq, fs_passno)
    keeps = not_change and Fstab(ctx.files.read_bytes(config)).matching(entry, match_on or ["auto"])
    changes = [] if keeps else persisting(ctx, config, entry, match_on)
    is_mountable = fs_file[:1] == "/" and fs_vfstype != "swap" and "noauto" not in fs_mntops.split(",")
    if changes and mount and fs_mount and is_mountable and not mounting.is_mounted(ctx, entry.name):
        changes.insert(0, attaching(ctx, entry, mkmnt=True))
    return Plan(*changes, settled=f"{fs_file} entry was already in {config}.")


@state("mount.fstab_absent", manages="fstab entry")
def fstab_absent(
    ctx: ReadContext, name: str, fs_file: str, mount_by: MountBy | None = None, config: AbsPath = FSTAB
) -> Plan:
    """Keep out the entry for the device `name` at `fs_file`. Nothing is unmounted."""
    changes = purging(ctx, config, fs_file, _spelled(ctx, name, mount_by), "removed")
    return Plan(*changes, settled=f"{fs_file} entry is already missing in {config}.")


def attaching(ctx: ReadContext, entry: Entry, mkmnt: bool, user: str | None = None) -> Change:
    folders = ctx.files.missing_folders(entry.name) if mkmnt and not ctx.files.kind(entry.name) else []
    return Action(
        lambda ctx: mounting.mount(ctx, entry.name, entry.device, mkmnt, entry.fstype, entry.opts, user),
        would=Report(f"{entry.name} would be mounted", {"mount": True}),
        done=Report("Target was successfully mounted", {"mount": True}),
        footprint=Footprint(writes=[Thing("dir", folder) for folder in folders]),
        reversal=Reversal(f"Unmount {entry.name}", "mount.umount", [entry.name], {"user": user}),
    )
