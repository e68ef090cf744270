"""file.directory."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

from natron.builtin.file.outcomes import only_reports
from natron.builtin.file.replacing import backup_of, backup_steps
from natron.host.access import Access
from natron.host.files import normal
from natron.host.filesteps import MakeDir, Remove, SetAccess, Step, make_folders
from natron.sdk import AbsPath, ArgumentError, CommandError, Mode, Names, Plan, ReadContext, Report, Resource, state
from natron.sdk.arguments import is_on
from natron.sdk.edits import FileChange

_RECURSE = ("user", "group", "mode", "ignore_files", "ignore_dirs", "silent")


def _folder(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    yield Resource("dir", str(given["name"]), cleans=is_on(given.get("clean")), drift="snapshot")
    yield from backup_of(given)


@state("file.directory", manages=_folder)
def directory(
    ctx: ReadContext,
    name: AbsPath,
    user: str | int | None = None,
    group: str | int | None = None,
    recurse: Names | None = None,
    max_depth: int | None = None,
    dir_mode: Mode | None = None,
    file_mode: Mode | None = None,
    makedirs: bool = False,
    clean: bool = False,
    *,
    exclude_pat: Any = None,
    follow_symlinks: bool = False,
    force: bool = False,
    backupname: str | None = None,
    allow_symlink: bool = True,
    children_only: bool = False,
    mode: Mode | None = None,
) -> Plan:
    """Keep a directory, with its owner and its `mode` (or `dir_mode`).

    `recurse` lists what to enforce below it, `max_depth` levels down: user, group and mode (`file_mode`, if given,
    for files), with ignore_files, ignore_dirs and silent. `clean` removes everything in it that does not match
    `exclude_pat`, is not mounted and belongs to no state of the run. A file in its way is moved to `backupname`, or
    removed with `force`. If it is a link, its target's owner and mode are set only with `follow_symlinks`.

    Example:
        /srv/www:
          file.directory:
            - user: www-data
            - makedirs: True
            - recurse: [user]
    """
    name = normal(name)
    access = Access(user, group, mode if dir_mode is None else dir_mode)
    recurse = recurse or []
    if set(recurse) - set(_RECURSE) or {"ignore_files", "ignore_dirs"} <= set(recurse):
        raise ArgumentError(f"'recurse' may list {', '.join(_RECURSE)}, but not both kinds of ignore")
    if clean and max_depth is not None:
        raise ArgumentError("'clean' cannot be used together with max_depth")
    kind = ctx.files.kind(name, follow=False)
    if kind != "dir" and not (kind == "link" and allow_symlink and ctx.files.kind(name) == "dir"):
        return _create(ctx, name, access, makedirs, force, backupname)

    real, own = ctx.files.resolve(name) if follow_symlinks else name, access
    if kind == "link" and not follow_symlinks:  # Whoever made the link must not choose what is handed over.
        own = access._replace(mode=None)
        if ctx.state and (target := ctx.files.inspect(name)) and target.drift(access):
            ctx.state.warn(f"{name} is a link, so its target's owner and mode stay as they are. Set follow_symlinks.")
    stray: list[str] = []
    removed: list[str] = []
    if clean:
        from natron.builtin.file.cleaning import outermost, strays

        stray = strays(ctx, name, (), exclude_pat)
        removed = outermost(stray)
    steps: list[Step] = []
    drifts: dict[str, dict[str, Any]] = {}
    if (entry := ctx.files.inspect(real, follow=False)) and not children_only and (drift := entry.drift(own)):
        drifts[name] = drift
        steps.append(SetAccess(real, own))
    doomed, descend = set(stray), recurse and max_depth != 0
    for path, entry in ctx.files.walk(name, max_depth and max_depth - 1, follow_symlinks) if descend else ():
        is_dir = entry.kind == "dir"
        if path in doomed or ("ignore_dirs" if is_dir else "ignore_files") in recurse:
            continue
        wanted_mode = (
            (access.mode if is_dir or file_mode is None else file_mode)
            if "mode" in recurse and entry.kind != "link"
            else None
        )
        wanted = Access(user if "user" in recurse else None, group if "group" in recurse else None, wanted_mode)
        if drift := entry.drift(wanted):
            drifts[path] = drift
            steps.append(SetAccess(ctx.files.resolve(path) if follow_symlinks else path, wanted))
    for part, value in (("user", user), ("group", group)):
        if part in recurse and value is None and ctx.state:
            ctx.state.warn(f"'recurse' lists {part}, but no {part} is given")
    if not steps and not removed:
        return Plan(settled=f"The directory {name} is in the correct state")

    listed = drifts | {path: {"removed": "Removed due to clean"} for path in stray}
    # Salt also reports, at the top level, the last value that it set for each attribute.
    last = {key: value for drift in drifts.values() for key, value in drift.items()}
    changes: dict[str, Any] = {**({"recursion": "Changes silenced"} if "silent" in recurse else listed), **last}
    if removed:
        changes["removed"] = removed
    done = Report(f"Files cleaned from directory {name}" if removed else f"Directory {name} updated", changes)
    return Plan(FileChange(ctx, [*steps, *map(Remove, removed)], would=_forecast(listed), done=done))


def _create(ctx: ReadContext, name: str, access: Access, makedirs: bool, force: bool, backupname: str | None) -> Plan:
    new = {name: {"directory": "new"}}
    steps: list[Step] = []
    would: dict[str, Any] = {}
    done: dict[str, Any] = {}
    if kind := ctx.files.kind(name, follow=False):
        noun = "Symlink" if kind == "link" else "File"
        if backupname:
            backupname = os.path.join(os.path.dirname(name), backupname)
            if ctx.files.kind(backupname, follow=False):
                if not force:
                    raise CommandError(f"File exists where the backup target {backupname} should go")
                would["forced"] = f"The existing backup {backupname} would be removed"
                done["forced"] = f"The existing backup {backupname} was removed"
            steps += backup_steps(ctx, name, backupname)
            would["backup"] = f"{name} would be renamed to {backupname}"
        elif force:
            steps.append(Remove(name))
            would["forced"], done["forced"] = f"{noun} would be forcibly replaced", f"{noun} was forcibly replaced"
        else:
            raise CommandError(
                f"Specified location {name} exists and is a {noun.lower()}", hint="Set force or backupname"
            )
    elif makedirs:
        steps += make_folders(ctx.files, os.path.dirname(name), access)
    elif not ctx.files.rehearsing and ctx.files.kind(os.path.dirname(name)) != "dir":
        return only_reports(_forecast(new), Report(f"No directory to create {name} in", new, result=False))
    made = {step.path: {"directory": "new", **access.drift(-1, -1, -1)} for step in steps if isinstance(step, MakeDir)}
    forecast = _forecast({**made, name: would | new[name] | access.drift(-1, -1, -1)})._replace(changes=would | new)
    return Plan(FileChange(ctx, [*steps, MakeDir(name, access)], would=forecast, done=Report("", done | new)))


def _forecast(listed: dict[str, dict[str, Any]]) -> Report:
    lines = [f"{path}: {key} - {value}\n" for path, drift in listed.items() for key, value in drift.items()]
    return Report("The following files will be changed:\n" + "".join(lines), listed)
