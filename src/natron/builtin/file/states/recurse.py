"""file.recurse."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from natron.builtin.file.cleaning import outermost, strays
from natron.builtin.file.keeping import Keeping, parse_mode
from natron.builtin.file.served import listing
from natron.builtin.file.sources import Source, Trust, check_unread, template_variables
from natron.fileserver.urls import SCHEME
from natron.host.access import Access, octal
from natron.host.files import Content, Entry, normal
from natron.host.filesteps import Link, MakeDir, Remove, SetAccess, Step, make_folders
from natron.sdk import (
    AbsPath,
    ArgumentError,
    CommandError,
    Mode,
    NatronError,
    Plan,
    ReadContext,
    Report,
    Resource,
    state,
)
from natron.sdk.arguments import is_on
from natron.sdk.edits import FileChange


def _tree(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    name, replaces = os.path.expanduser(str(given["name"])), is_on(given["replace"])

    def members() -> list[Resource] | None:
        try:
            served = listing(ctx, given, str(given.get("saltenv") or given.get("__env__") or ctx.saltenv))
        except (NatronError, TypeError):  # The state reports it at its turn.
            return None
        sources = {path: {"source": f"salt://{each.path}"} for path, each in served.items() if each.kind == "file"}
        return [
            Resource(
                each.kind, os.path.join(name, path), content=sources.get(path) if replaces else None, drift="snapshot"
            )
            for path, each in served.items()
        ]

    yield Resource("dir", name, members=members, cleans=is_on(given.get("clean")), drift="never")


@state("file.recurse", manages=_tree)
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
    makedirs: bool = True,  # Trees carry it over from file.managed. The parents are always made.
    **kwargs: Any,
) -> Plan:
    """Keep a copy of a `salt://` folder. Every file is rendered and compared before the first is written.

    Of a list of sources the first that exists is used, or with `merge` all of them, the earliest winning.
    `include_pat` and `exclude_pat` are globs, or regular expressions after `E@`. `clean` removes whatever else is in
    the folder, unless it is excluded, is mounted or belongs to another state of the run. `file_mode` may be keep.

    Example:
        /etc/nginx/conf.d:
          file.recurse:
            - source: salt://nginx/conf.d
            - clean: True
    """
    if "mode" in kwargs:
        raise ArgumentError("'mode' is not allowed in file.recurse", hint="Use file_mode and dir_mode")
    if not template:
        check_unread(ctx, recurse, kwargs)
    name, show_changes = normal(name), show_changes and kwargs.get("show_diff", True)
    if ctx.files.kind(name) not in (None, "dir"):
        raise CommandError(f"The path {name} exists and is not a directory that can be managed")
    keep_mode = str(file_mode).lower() == "keep"
    file_access = Access(user, group, None if keep_mode else parse_mode(file_mode, "file_mode"))
    variables = template_variables(defaults, context)
    selection = {"source": source, "merge": merge, "keep_symlinks": keep_symlinks, "include_empty": include_empty}
    selection |= {"maxdepth": maxdepth, "include_pat": include_pat, "exclude_pat": exclude_pat}
    served = listing(ctx, selection, ctx.saltenv)
    for saltenv in {entry.saltenv for entry in served.values() if entry.kind == "file"}:
        ctx.fileserver.prefetch([e.path for e in served.values() if e.kind == "file" and e.saltenv == saltenv], saltenv)

    tree = _Tree(ctx, name, Access(user, group, dir_mode), served, clean)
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
            if replace or not (have := tree.look(path)) or have.kind != "file":
                own = {"name": path, "user": user, "group": group, "mode": access.mode and octal(access.mode)}
                place, given = ctx.files.resolve(path), kwargs | own | variables
                content = origin.filled(ctx, place, template, given) if template else origin.content(ctx)
            tree.file(path, content, Keeping(access, None, backup, show_changes, from_source=True))
    if not clean:
        return tree.plan([])
    stray = strays(ctx, name, [os.path.join(name, path) for path in served], exclude_pat)
    tree.check_cleared(set(stray))
    removed = outermost(stray)
    if removed and (sample := next((entry for entry in served.values() if entry.kind == "file"), None)):
        local = ctx.fileserver.local_path(sample.path, sample.saltenv)
        if local and os.path.join(name, os.path.relpath(ctx.files.real(local), ctx.files.real(name))) in stray:
            raise CommandError(f"'clean' would remove the source itself, which is inside {name}")
    return tree.plan(removed)


class _Tree:
    """Gathers the steps and reports for a whole tree into one change."""

    def __init__(self, ctx: ReadContext, root: str, access: Access, served: Iterable[str], clean: bool) -> None:
        self._ctx, self._root, self._access, self._clean = ctx, root, access, clean
        real = ctx.files.real(root)
        self._own: set[str] = set()
        """The real paths of the tree's entries and of their folders."""
        for path in served:
            while path and (place := os.path.join(real, path)) not in self._own:
                self._own.add(place)
                path = os.path.dirname(path)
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

    def look(self, path: str, follow: bool = True) -> Entry | None:
        """What is there to keep. A link to another entry of the tree is not, or the two would overwrite each other."""
        files = self._ctx.files
        if os.path.dirname(path) in self._made:
            return None
        have = files.inspect(path, follow=False)
        if follow and have and have.kind == "link" and (path == self._root or files.real(path) not in self._own):
            return files.inspect(path)
        return have

    def _clear(self, path: str) -> None:
        self._steps.append(Remove(path))
        self._cleared.append(path)

    def _plan_folder(self, path: str) -> None:
        files, have = self._ctx.files, self.look(path)
        in_the_way = None if have and have.kind == "dir" else self.look(path, follow=False)
        if in_the_way:
            if path == self._root or not (self._clean or (have and have.kind == "link")):
                raise CommandError(f"The path {path} exists and is not a directory")
            self._clear(path)
        if have is None or in_the_way:
            self._made.add(path)
            self._steps += (
                make_folders(files, path, self._access) if path == self._root else [MakeDir(path, self._access)]
            )
        elif drift := have.drift(self._access):
            self._steps.append(SetAccess(files.resolve(path), self._access))
            self._would[path], self._done[path] = {path: drift}, {path: drift, **drift}

    def link(self, path: str, target: str, force: bool) -> None:
        have, owner = self.look(path, follow=False), self._link_owner
        if have and have.kind == "link" and have.target == target and not have.drift(owner):
            return
        if have and have.kind != "link":
            if not force:
                raise CommandError(f"File exists where the symlink {path} should be", hint="Set force_symlinks")
            self._clear(path)
        self._steps.append(Link(path, target, owner))
        self._would[path], self._done[path] = {"change" if have else "new": path}, {"new": path}

    def file(self, path: str, content: Content | None, keeping: Keeping) -> None:
        have = self.look(path)
        if have and have.kind in ("dir", "link"):
            if have.kind == "dir" and not self._clean:
                raise CommandError(f"Specified target {path} is a directory")
            self._clear(path)
            real, have = path, None
        else:
            real = path if os.path.dirname(path) in self._made else self._ctx.files.resolve(path)
        if change := keeping.change(self._ctx, path, real, have, content):
            self._parts.append(change)
            self._steps += change.steps
            self._would[path], self._done[path] = change.would.changes, change.done.changes

    def check_cleared(self, stray: set[str]) -> None:
        """A folder in a file's way may hold something that `clean` has to spare."""
        files = self._ctx.files
        for folder in (path for path in self._cleared if files.kind(path, follow=False) == "dir"):
            if spared := next((path for path, _ in files.walk(folder) if path not in stray), None):
                raise CommandError(f"The directory {folder} is in the way, and holds {spared}, which is to be kept")

    def plan(self, removed: list[str]) -> Plan:
        cleared = tuple(f"{path}/" for path in self._cleared)
        removed = [path for path in removed if not f"{path}/".startswith(cleared)]
        if not self._steps and not removed:
            return Plan(settled=f"The directory {self._root} is in the correct state")
        notes = [
            *(f"{path} is set to be changed" for path in self._would),
            *(f"{path} would be removed" for path in (*self._cleared, *removed)),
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
