"""What `force` and `backupname` may do to whatever is in a state's way."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

from natron.host.files import normal
from natron.host.filesteps import Move, Remove, Step
from natron.sdk import CommandError, ReadContext, Resource


def check_replaceable(ctx: ReadContext, name: str, kind: str | None, hint: str) -> None:
    """Refuse to put a `kind` at `name` where a folder to put it in was probably meant."""
    path = normal(name)
    if kind != "dir" and name.endswith("/"):
        raise CommandError(f"{name} names a directory, which force does not replace with a file", hint=hint)
    if kind != "dir" and ctx.files.kind(path, follow=False) == "dir" and any(ctx.files.walk(path, max_depth=0)):
        raise CommandError(f"{name} is a directory with files in it, which force does not replace", hint=hint)


def backup_steps(ctx: ReadContext, name: str, backup: str, may_copy: bool = True) -> list[Step]:
    """The steps that move `name` to `backup`, in place of any older backup."""
    move = Move(name, path := normal(backup), may_copy=may_copy)
    if (old := ctx.files.kind(path, follow=False)) is None:
        return [move]
    hint, moving = "Give backupname the backup's own path", ctx.files.kind(name, follow=False)
    if backup.endswith("/"):
        raise CommandError(f"The backupname {backup} exists, and names a directory to hold the backup", hint=hint)
    check_replaceable(ctx, path, moving, hint)
    return [Remove(path), move] if "dir" in (old, moving) else [move]


def backup_of(given: Mapping[str, Any]) -> Iterator[Resource]:
    """Where a state moves what is in its way."""
    if backup := given.get("backupname"):
        folder = os.path.dirname(str(given["name"]).rstrip("/"))
        yield Resource("path", os.path.join(folder, str(backup)), "needs", drift="never")
