"""file.copy and file.rename."""

from __future__ import annotations

import os

from natron.builtin.file.outcomes import not_there
from natron.builtin.file.replacing import check_replaceable
from natron.host.access import Access
from natron.host.files import FileReader, normal
from natron.host.filesteps import Link, Move, Remove, Step, Write, copy_steps, make_folders
from natron.sdk import AbsPath, CommandError, Mode, Plan, ReadContext, Report, Resource, state
from natron.sdk.edits import FileChange


@state("file.copy", manages=Resource("path", role="fills"))
def copy(
    ctx: ReadContext,
    name: AbsPath,
    source: AbsPath,
    force: bool = False,
    makedirs: bool = False,
    preserve: bool = False,
    user: str | int | None = None,
    group: str | int | None = None,
    mode: Mode | None = None,
    dir_mode: Mode | None = None,
    subdir: bool = False,
) -> Plan:
    """Copy a file or directory of this machine to `name`, unless something is there.

    `force` replaces what differs, but does not put a file in place of a folder that holds anything. `preserve` keeps
    the source's owner and mode. `subdir` copies into the folder `name`.
    """
    origin = ctx.files.resolve(normal(source))
    if (entry := ctx.files.inspect(origin)) is None:
        raise not_there(ctx, f'Source file "{source}" is not present')
    if subdir and entry.kind != "dir":
        name = os.path.join(name, os.path.basename(source))
    path = normal(name)
    have = ctx.files.inspect(path, follow=False)
    if have and not force:
        return Plan(settled=f'The target file "{name}" exists and will not be overwritten')
    access = (
        Access(entry.uid, entry.gid, entry.mode)
        if preserve
        else Access(user, group, entry.mode if mode is None else mode).with_login_group()
    )
    if ctx.files.relies_on(path, origin, follow=False) or ctx.files.relies_on(source, path):
        raise CommandError(f"Cannot put {source} at {path}: one is inside the other, or they are the same")
    if have:
        check_replaceable(ctx, name, entry.kind, "Set subdir: True to copy into it")
    copies = copy_steps(ctx.files, origin, path, access, preserve)
    if have and _is_copied(ctx.files, path, copies):
        return Plan(settled=f'The target file "{name}" is already a copy of "{source}"')
    steps: list[Step] = [Remove(path)] if have and (have.kind, entry.kind) != ("file", "file") else []
    if makedirs:
        steps += make_folders(ctx.files, os.path.dirname(path), access.for_parents(dir_mode))
    steps += copies
    drift = {} if preserve else access.drift(os.geteuid(), os.getegid(), entry.mode)
    would = Report(f'File "{source}" is set to be copied to "{name}"{_replacing(have and have.kind)}')
    return Plan(
        FileChange(ctx, steps, would=would, done=Report(f'Copied "{source}" to "{name}"', {name: source, **drift}))
    )


@state("file.rename", manages=Resource("path", role="fills", drift="never"))
def rename(ctx: ReadContext, name: AbsPath, source: AbsPath, force: bool = False, makedirs: bool = False) -> Plan:
    """Move `source` to `name`, if it is still there. `force` replaces what is in the way.

    A folder that holds anything is replaced only by another folder.
    """
    origin, path = normal(source), normal(name)
    moving, in_the_way = ctx.files.kind(origin, follow=False), ctx.files.kind(path, follow=False)
    if moving is None:
        return Plan(settled=f'Source file "{source}" has already been moved out of place')
    if in_the_way and not force:
        return Plan(settled=f'The target file "{name}" exists and will not be overwritten')
    if in_the_way:
        check_replaceable(ctx, name, moving, "Give the file's whole new path as the name")
    steps: list[Step] = [Remove(path)] if in_the_way and "dir" in (moving, in_the_way) else []
    if makedirs:
        steps += make_folders(ctx.files, os.path.dirname(path))
    elif not ctx.files.rehearsing and ctx.files.kind(os.path.dirname(path)) != "dir":
        raise CommandError(f"The target directory {os.path.dirname(path)} is not present")
    would = Report(f'File "{source}" is set to be moved to "{name}"{_replacing(in_the_way)}')
    done = Report(f'Moved "{source}" to "{name}"', {name: source})
    return Plan(FileChange(ctx, [*steps, Move(origin, path)], would=would, done=done))


def _is_copied(files: FileReader, path: str, copies: list[Step]) -> bool:
    """Whether `path` holds what these steps would make, and nothing else."""

    def is_made(step: Step) -> bool:
        if (have := files.inspect(step.path, follow=False)) is None:
            return False
        if isinstance(step, Link):
            return have.target == step.target and not have.drift(step.access._replace(mode=None))
        if isinstance(step, Write):
            return have.kind == "file" and not have.drift(step.access) and files.holds(step.path, have, step.content)
        return have.kind == "dir" and not have.drift(step.access)

    return all(map(is_made, copies)) and (files.kind(path) != "dir" or len(list(files.walk(path))) == len(copies) - 1)


def _replacing(kind: str | None) -> str:
    noun = "whole directory" if kind == "dir" else "link" if kind == "link" else "file"
    return f". The {noun} that is there would be removed" if kind else ""
