"""Entries of fstab. Comments, order and other lines stay as they are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from natron.builtin.disk import parse_blkid
from natron.builtin.mount import functions as mounting
from natron.builtin.mount.fstab import FSTAB, Entry, Fstab, Options, hide_password
from natron.builtin.mount.kernel import device_path
from natron.sdk import (
    AbsPath,
    Action,
    Change,
    Footprint,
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
