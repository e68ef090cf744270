"""file.symlink and file.hardlink."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

from natron.builtin.file.outcomes import not_there
from natron.builtin.file.replacing import backup_of, backup_steps
from natron.host.access import Access, group_name, user_name
from natron.host.files import normal
from natron.host.filesteps import Link, SetAccess, Step, make_folders
from natron.sdk import AbsPath, ArgumentError, CommandError, Mode, Plan, ReadContext, Report, Resource, state
from natron.sdk.edits import FileChange


def _link(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    yield Resource("link", str(given["name"]), content=given.get("target"), drift="snapshot")
    yield from backup_of(given)


@state("file.symlink", manages=_link)
def symlink(
    ctx: ReadContext,
    name: AbsPath,
    target: str,
    force: bool = False,
    backupname: str | None = None,
    makedirs: bool = False,
    user: str | int | None = None,
    group: str | int | None = None,
    mode: Mode | None = None,
    *,
    atomic: bool = False,
    disallow_copy_and_unlink: bool = False,
    inherit_user_and_group: bool = False,
    follow_symlinks: bool = True,  # A link counts as present even if it dangles.
) -> Plan:
    """Keep a symbolic link to `target`. It is always swapped in one step, whatever `atomic` says.

    Anything in its way is moved to `backupname`; `force` replaces a file, but never a directory. `mode` is that of the
    folders that `makedirs` creates. With `disallow_copy_and_unlink`, the backup must be on the same file system.

    Example:
        /etc/nginx/sites-enabled/shop:
          file.symlink:
            - target: ../sites-available/shop
    """
    if not target:
        raise ArgumentError("The target of a symlink may not be empty")
    name = normal(name)
    have, folder = ctx.files.inspect(name, follow=False), os.path.dirname(name)
    if inherit_user_and_group and (parent := ctx.files.inspect(folder)):
        user, group = user or user_name(parent.uid), group or group_name(parent.gid)
    owner = Access(user, group).with_login_group()
    group = owner.group
    if have and have.kind == "link" and _parts(have.target) == _parts(target):
        old = f"{user_name(have.uid)}:{group_name(have.gid)}"
        if not have.drift(owner):
            return Plan(settled=f"Symlink {name} is present and owned by {old}")
        new = f"{user or user_name(have.uid)}:{group or group_name(have.gid)}"
        would = Report(f"The symlink {name} is present, but its ownership would be set to {new}", {"ownership": old})
        done = Report(f"Set ownership of symlink {name} to {new}", {"ownership": new})
        return Plan(FileChange(ctx, [SetAccess(name, owner)], would=would, done=done))

    destination = os.path.join(folder, target)
    if have and have.kind != "link" and ctx.files.relies_on(destination, name):
        raise CommandError(f"{name} cannot become a link to {target}, which leads back to it")
    steps: list[Step] = make_folders(ctx.files, folder, Access(user, group, mode)) if makedirs else []
    if have is None:
        would = Report(f"Symlink {name} to {target} is set for creation", {"new": name})
    elif have.kind == "link":
        would = Report(f"Link {name} target is set to be changed to {target}", {"change": name})
    elif backupname:
        if not os.path.isabs(backupname) and "/" in backupname:
            raise ArgumentError(f"Backupname must be an absolute path or a file name: {backupname}")
        backupname = os.path.join(folder, backupname)
        if replaced := ctx.files.kind(backupname, follow=False):
            if not force:
                raise CommandError(
                    f"Symlink & backup dest exists and Force not set. {name} -> {target} - backup: {backupname}"
                )
            if ctx.files.relies_on(destination, backupname):
                raise CommandError(f"The backup would replace {backupname}, which the link is to lead to")
        steps += backup_steps(ctx, name, backupname, may_copy=not disallow_copy_and_unlink)
        comment = f"{name} is in the way of the symlink and would be moved to {backupname}"
        comment += f". The existing backup {backupname} would be removed" if replaced else ""
        would = Report(comment)
    elif not force:
        raise CommandError(
            f"File or directory exists where the symlink {name} should be", hint="Set force or backupname"
        )
    elif have.kind == "dir":
        hint = "Set backupname, or use file.absent first"
        raise CommandError(f"{name} is a directory, which force does not remove", hint=hint)
    else:
        would = Report(f"The file {name} is set for removal to make way for a new symlink targeting {target}")
    done = Report(f"Created new symlink {name} -> {target}", {"new": name})
    return Plan(FileChange(ctx, [*steps, Link(name, target, owner)], would=would, done=done))


def _parts(target: str) -> tuple[bool, list[str]]:
    return os.path.isabs(target), [part for part in target.split("/") if part not in ("", ".")]


@state("file.hardlink", manages="file")
def hardlink(
    ctx: ReadContext,
    name: AbsPath,
    target: AbsPath,
    force: bool = False,
    makedirs: bool = False,
    user: str | int | None = None,
    group: str | int | None = None,
    dir_mode: Mode | None = None,
) -> Plan:
    """Keep a hard link to the file `target`. `force` replaces a file in its way.

    `user`, `group` and `dir_mode` are those of the folders that `makedirs` creates.
    """
    kind, in_the_way = ctx.files.kind(target), ctx.files.kind(name, follow=False)
    if kind is None:
        raise not_there(ctx, f"Target {target} for hard link does not exist")
    if "dir" in (kind, in_the_way):
        raise CommandError(f"Unable to hard link the directory {target if kind == 'dir' else name}")
    on_disk = in_the_way == "file" and os.path.exists(name)
    if in_the_way != "link" and os.path.exists(name) and os.path.exists(target) and os.path.samefile(name, target):
        return Plan(settled=f"Target of hard link {name} is already pointing to {target}")
    would = Report(f"Hard link {name} to {target} is set for creation", {"new": name})
    done = Report(f"Created new hard link {name} -> {target}", {"new": name})
    if on_disk and os.stat(name).st_nlink > 1:
        would = Report(f"Link {name} target is set to be changed to {target}", {"change": name})
        done = Report(f"Set target of hard link {name} -> {target}", {"new": name})
    elif in_the_way:
        if not force:
            raise CommandError(f"File exists where the hard link {name} should be", hint="Set force")
        would = Report(f"The file {name} is set for removal to make way for a new hard link targeting {target}")
        done = done._replace(changes={"forced": "File for hard link was forcibly replaced", "new": name})
    steps = make_folders(ctx.files, os.path.dirname(name), Access(user, group, dir_mode)) if makedirs else []
    return Plan(FileChange(ctx, [*steps, Link(name, ctx.files.resolve(target), hard=True)], would=would, done=done))
