"""file.recurse."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from natron.fileserver.urls import SCHEME, parse_salt_url
from natron.sdk import AbsPath, ArgumentError, CommandError, Mode, Plan, ReadContext, Report, state
from natron.sdk.edits import FileChange
from natron.states.file._cleaning import matches, outermost, strays
from natron.states.file._keeping import Keeping
from natron.states.file._sources import Source, Trust, as_list, template_variables
from natron.states.file.managed import file_mode as parse_mode
from natron.system.access import Access, octal
from natron.system.files import Content
from natron.system.filesteps import Link, MakeDir, Remove, SetAccess, Step, make_folders
from natron.system.lines import encode


class _Served(NamedTuple):
    """One entry of a source tree. `path` is its served path, or a link's target."""

    kind: str
    path: str = ""
    saltenv: str = ""


@state("file.recurse")
def recurse(
    ctx: ReadContext,
    name: AbsPath,
    source: Any,
    keep_source: bool = True,  # Served files are cached by content, and evicted as the cache fills.
    clean: bool = False,
    *,
    user: str | int | None = None,
    group: str | int | None = None,
    dir_mode: Mode | None = None,
    file_mode: Any = None,
    sym_mode: Mode | None = None,  # A link has no mode of its own.
    template: str | None = None,
    context: Any = None,
    replace: bool = True,
    defaults: Any = None,
    include_empty: bool = False,
    backup: Any = "",
    include_pat: Any = None,
    exclude_pat: Any = None,
    maxdepth: int | None = None,
    keep_symlinks: bool = False,
    force_symlinks: bool = False,
    merge: bool = False,
    show_changes: bool = True,
    **kwargs: Any,
) -> Plan:
    """Keep a copy of a `salt://` folder. Every file is rendered and compared before the first is written.

    Of a list of sources the first that exists is used, or with `merge` all of them, the earliest winning.
    `include_pat` and `exclude_pat` are globs, or regular expressions after `E@`. `clean` removes whatever else is in
    the folder, unless it is excluded or belongs to a file state that this one requires. `file_mode` may be keep.

    Example:
        /etc/nginx/conf.d:
          file.recurse:
            - source: salt://nginx/conf.d
            - clean: True
    """
    if "mode" in kwargs:
        raise ArgumentError("'mode' is not allowed in file.recurse", hint="Use file_mode and dir_mode")
    name = os.path.normpath(name)
    if ctx.files.kind(name) not in (None, "dir") or (clean and name == "/"):
        raise CommandError(f"The path {name} exists and is not a directory that can be managed")
    keep_mode = str(file_mode).lower() == "keep"
    file_access = Access(user, group, None if keep_mode else parse_mode(file_mode, "file_mode"))
    variables = template_variables(defaults, context)
    served = {
        relative: entry
        for relative, entry in _listing(ctx, source, merge, keep_symlinks, include_empty).items()
        if (maxdepth is None or relative.count("/") <= maxdepth)
        and (not include_pat or matches(relative, include_pat))
        and not matches(relative, exclude_pat)
    }
    for saltenv in {entry.saltenv for entry in served.values() if entry.kind == "file"}:
        ctx.fileserver.prefetch([e.path for e in served.values() if e.kind == "file" and e.saltenv == saltenv], saltenv)

    tree = _Tree(ctx, name, Access(user, group, dir_mode))
    for relative, entry in sorted(served.items()):
        path = os.path.join(name, relative)
        tree.folder(path if entry.kind == "dir" else os.path.dirname(path))
        if entry.kind == "link":
            tree.link(path, entry.path, force_symlinks)
        elif entry.kind == "file":
            origin = Source(f"{SCHEME}|{entry.path}?saltenv={entry.saltenv}", Trust())
            if "?" not in entry.path:
                origin = Source(
                    SCHEME + entry.path + f"?saltenv={entry.saltenv}" * (entry.saltenv != ctx.saltenv), Trust()
                )
            access = file_access._replace(mode=origin.mode(ctx)) if keep_mode else file_access
            content: Content | None = None
            if replace or ctx.files.kind(path) != "file":
                own = {"name": path, "user": user, "group": group, "mode": access.mode and octal(access.mode)}
                content = (
                    encode(origin.rendered(ctx, template, kwargs | own | variables))
                    if template
                    else origin.content(ctx)
                )
            tree.file(path, content, Keeping(access, None, backup, show_changes, from_source=True), clean)
    removed = outermost(strays(ctx, name, [os.path.join(name, path) for path in served], exclude_pat)) if clean else []
    return tree.plan(removed)


class _Tree:
    """Gathers the steps and reports for a whole tree into one change."""

    def __init__(self, ctx: ReadContext, root: str, access: Access) -> None:
        self._ctx, self._root, self._access = ctx, root, access
        self._link_owner = access._replace(mode=None).with_login_group()
        self._steps: list[Step] = []
        self._parts: list[FileChange] = []
        self._would: dict[str, Any] = {}
        self._done: dict[str, Any] = {}
        self._seen: set[str] = set()
        self._made: set[str] = set()
        self._cleared: list[str] = []
        self.folder(root)

    def folder(self, path: str, listed: bool = True) -> None:
        if path not in self._seen:
            self._seen.add(path)
            if path != self._root:
                self.folder(os.path.dirname(path), listed=False)
            self._plan_folder(path)
        if listed and path in self._made:
            self._would[path] = {path: {"directory": "new"}}
            if path != self._root:
                self._done[path] = self._would[path]

    def _plan_folder(self, path: str) -> None:
        files = self._ctx.files
        have = files.inspect(path)
        if have is None:
            self._made.add(path)
            self._steps += (
                make_folders(files, path, self._access) if path == self._root else [MakeDir(path, self._access)]
            )
        elif have.kind != "dir":
            raise CommandError(f"The path {path} exists and is not a directory")
        elif drift := have.drift(self._access):
            self._steps.append(SetAccess(files.resolve(path), self._access))
            self._would[path], self._done[path] = {path: drift}, {path: drift, **drift}

    def link(self, path: str, target: str, force: bool) -> None:
        have, owner = self._ctx.files.inspect(path, follow=False), self._link_owner
        if have and have.kind == "link" and have.target == target and not have.drift(owner):
            return
        if have and have.kind != "link":
            if not force:
                raise CommandError(f"File exists where the symlink {path} should be", hint="Set force_symlinks")
            self._steps.append(Remove(path))
        self._steps.append(Link(path, target, owner))
        self._would[path], self._done[path] = {"change" if have else "new": path}, {"new": path}

    def file(self, path: str, content: Content | None, keeping: Keeping, clean: bool) -> None:
        real = self._ctx.files.resolve(path)
        have = self._ctx.files.inspect(real)
        if have and have.kind == "dir":
            if not clean:
                raise CommandError(f"Specified target {path} is a directory")
            self._steps.append(Remove(path))
            self._cleared.append(f"{path}/")
            real, have = path, None
        if change := keeping.change(self._ctx, path, real, have, content):
            self._parts.append(change)
            self._steps += change.steps
            self._would[path], self._done[path] = change.would.changes, change.done.changes

    def plan(self, removed: list[str]) -> Plan:
        removed = [path for path in removed if not path.startswith(tuple(self._cleared))]
        if not self._steps and not removed:
            return Plan(settled=f"The directory {self._root} is in the correct state")
        notes = [
            *(f"{path} is set to be changed" for path in self._would),
            *(f"{path} would be removed" for path in removed),
        ]
        changes = self._done | ({"removed": removed} if removed else {})
        return Plan(
            FileChange(
                self._ctx,
                [*self._steps, *map(Remove, removed)],
                would=Report("\n".join(notes), self._would),
                done=Report(f"Recursively updated {self._root}", changes or self._would),
                before=lambda ctx: [part.before(ctx) for part in self._parts if part.before],
            )
        )


def _listing(
    ctx: ReadContext, source: Any, merge: bool, keep_symlinks: bool, include_empty: bool
) -> dict[str, _Served]:
    """The entries of the chosen sources, by relative path."""
    served: dict[str, _Served] = {}
    folders: set[str] = set()
    found = False
    for url in map(str, as_list(source)):
        if not url.startswith(SCHEME):
            raise ArgumentError(
                "The source of file.recurse must be a salt:// URL", hint="file.copy copies local folders"
            )
        root, saltenv = parse_salt_url(url, ctx.saltenv)
        prefix = f"{root.rstrip('/')}/".lstrip("/")
        entries = {path: _Served("file", path, saltenv) for path in ctx.fileserver.list_files(saltenv, prefix)}
        if not entries and prefix[:-1] not in ctx.fileserver.list_dirs(saltenv, prefix[:-1]):
            continue
        if include_empty:
            entries |= {path: _Served("dir") for path in ctx.fileserver.list_dirs(saltenv, prefix)}
        if keep_symlinks:
            entries |= {path: _Served("link", to) for path, to in ctx.fileserver.list_symlinks(saltenv, prefix).items()}
        for path, entry in sorted(entries.items()):
            relative = path.removeprefix(prefix)
            parts = relative.split("/")
            if {"", ".", ".."} & set(parts):
                raise CommandError(f"The file server listed the improper path {path!r}")
            parents = ["/".join(parts[:depth]) for depth in range(1, len(parts))]
            shadowed = any(parent in served and served[parent].kind != "dir" for parent in parents)
            if not shadowed and relative not in served and (entry.kind == "dir" or relative not in folders):
                served[relative] = entry
                folders.update(parents)
        found = True
        if not merge:
            break
    if not found:
        shown = ", ".join(map(str, as_list(source)))
        raise CommandError(f"The directory {shown} does not exist on the file server in saltenv '{ctx.saltenv}'")
    return served
