"""The earlier versions that `backup: minion` keeps. The newest has the id 0."""

from __future__ import annotations

import os
from datetime import datetime
from typing import Any

from natron.host.backups import Backups
from natron.sdk import Context, function
from natron.sdk.arguments import Path


@function("file.list_backups", "file.list_backup", read_only=True)
def list_backups(ctx: Context, path: Path, limit: int | None = None) -> dict[int, dict[str, Any]]:
    """A file's backups by id, or the newest `limit` of them."""
    return {
        number: {
            "Backup Time": datetime.fromtimestamp(backup.saved_ns / 1e9).strftime("%a %b %d %Y %H:%M:%S.%f"),
            "Size": os.path.getsize(backup.location),
            "Location": backup.location,
        }
        for number, backup in enumerate(Backups(ctx.opts).of(path)[:limit])
    }


@function("file.list_backups_dir", read_only=True)
def list_backups_dir(ctx: Context, path: Path, limit: int | None = None) -> dict[str, dict[int, dict[str, Any]]]:
    """The backups of each file in a directory."""
    originals = sorted({backup.path for backup in Backups(ctx.opts).in_folder(path)})
    return {os.path.basename(original): list_backups(ctx, original, limit) for original in originals}


@function("file.restore_backup", exclusive=True)
def restore_backup(ctx: Context, path: Path, backup_id: int) -> dict[str, Any]:
    """Put a backup in place, with the owner and mode that it had. The version that it replaces is backed up first.

    Example: natron call file.restore_backup /etc/motd 0
    """
    store = Backups(ctx.opts)
    if (backup := dict(enumerate(store.of(path))).get(backup_id)) is None:
        return _unknown(ctx, path, backup_id)
    content = backup.content()
    store.save(ctx.files, path)
    ctx.files.write_atomically(path, content, backup.access)
    return {"result": True, "comment": f"Successfully restored {backup.location} to {path}"}


@function("file.delete_backup", "file.remove_backup", exclusive=True)
def delete_backup(ctx: Context, path: Path, backup_id: int) -> dict[str, Any]:
    """Delete one of a file's backups."""
    store = Backups(ctx.opts)
    if (backup := dict(enumerate(store.of(path))).get(backup_id)) is None:
        return _unknown(ctx, path, backup_id)
    store.delete(backup)
    return {"result": True, "comment": f"Successfully removed {backup.location}"}


def _unknown(ctx: Context, path: str, backup_id: int) -> dict[str, Any]:
    ctx.retcode = 1
    return {"result": False, "comment": f"backup_id '{backup_id}' does not exist for {path}"}
