"""What a change does to each path, worked out from its steps and footprint alone."""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING, Literal, NamedTuple

from natron.engine.journal.images import KERNEL_FILES
from natron.host.access import UNCHANGED, Access, group_name, octal, user_name
from natron.host.files import Entry, Files, Kind, hash_content
from natron.sdk.edits import FileChange

if TYPE_CHECKING:
    from natron.sdk.plan import Change

_LARGEST_HASHED = 64 << 20
"""A larger file that is already there is known by its size and time of change."""


class Look(NamedTuple):
    """What is at a path."""

    kind: Kind
    identity: str | None
    """A file's hash or a link's target. None where the change leaves that alone."""
    mode: int
    uid: int
    gid: int
    size: int


def same_content(one: Look | None, other: Look | None) -> bool:
    return (one and one[:2]) == (other and other[:2])


class Effect(NamedTuple):
    path: str
    old: Look | None
    new: Look | None
    access: Access = UNCHANGED
    """As the state names it, since its accounts may not exist yet."""
    moved_from: str | None = None
    moved_to: str | None = None
    is_exact: bool = True
    """False if the change says only that it may write here. `new` is then `old`."""
    folder: str = ""
    """Where the path's folder really is, since a link on the way may be pointed elsewhere."""

    @property
    def action(self) -> Literal["create", "change", "replace", "delete", "move"]:
        if self.moved_from and self.new:
            return "move"
        if not self.old:
            return "create"
        return "delete" if not self.new else "change" if self.old.kind == self.new.kind else "replace"

    @property
    def destroys(self) -> bool:
        """Whether what is there now goes, or is overwritten."""
        return self.old is not None and not (self.is_exact and same_content(self.old, self.new))

    def as_data(self, copy_of: str | None = None) -> dict[str, str]:
        old, new = self.old, self.new
        parts = [f"from {self.moved_from}"] if self.moved_from else [f"a copy of {copy_of}"] if copy_of else []
        if not self.is_exact:
            parts.append("may be written")
        elif new and old and old.kind == new.kind and not self.moved_from:
            parts += self._differences(old, new)
        elif new:
            parts += [_described(new)] * (not copy_of) + [f"mode {octal(new.mode)}"] * (new.kind != "link")
            parts.append(f"owner {_owner(new, self.access)}")
            parts += [f"in place of {_described(old)}"] if old and not self.moved_to else []
        elif old:
            parts.append(_described(old))
        look = new or old
        kind = look.kind if look else "file"
        return {"path": self.path, "action": self.action, "kind": kind, "detail": ", ".join(parts)}

    def _differences(self, old: Look, new: Look) -> list[str]:
        parts = []
        if old.identity != new.identity:
            is_link = new.kind == "link"
            parts.append(f"target {old.identity} -> {new.identity}" if is_link else "content")
        if old.mode != new.mode:
            parts.append(f"mode {octal(old.mode)} -> {octal(new.mode)}")
        if (old.uid, old.gid) != (new.uid, new.gid):
            parts.append(f"owner {_owner(old)} -> {_owner(new, self.access)}")
        return parts or ["times or attributes"]


def _described(look: Look) -> str:
    words = {"file": f"a file of {look.size} bytes", "link": f"a link to {look.identity}", "dir": "a folder"}
    return words.get(look.kind, "a special file")


def _owner(look: Look, access: Access = UNCHANGED) -> str:
    user = user_name(look.uid) if look.uid >= 0 else access.user
    return f"{user}:{group_name(look.gid) if look.gid >= 0 else access.group}"


def effects_of(files: Files, change: Change) -> list[Effect]:
    """It changes nothing, and serves a dry run and a real one alike."""
    footprint = change.footprint()
    writes = footprint.writes if footprint else ()
    before = {name: files.inspect(name, follow=False) for kind, name in writes if kind in ("file", "dir")}
    folders = {folder: files.real(folder) for folder in set(map(os.path.dirname, before))}
    if not footprint or not isinstance(change, FileChange):
        looks = {path: look_at(files, path, entry) for path, entry in before.items()}
        return [
            Effect(path, look, look, is_exact=False, folder=folders[os.path.dirname(path)])
            for path, look in looks.items()
        ]
    with files.rehearsal():
        for step in change.steps:
            step.foresee(files)
        after = {path: files.inspect(path, follow=False) for path in before}
    accesses = {step.path: step.access for step in change.steps}
    origins = {
        target + path.removeprefix(source): path
        for source, target in footprint.moves
        for path, entry in before.items()
        if entry and f"{path}/".startswith(f"{source}/")
    }
    targets = {origin: path for path, origin in origins.items()}
    effects = []
    for path, old in before.items():
        if old or after[path]:
            new = after[path]
            is_rewritten = not (old and new and (old.kind, old.target) == (new.kind, new.target))
            is_rewritten = is_rewritten or bool(old and new and old.content is not new.content)
            pair = look_at(files, path, old, is_rewritten), look_at(files, path, new, is_rewritten)
            access, folder = accesses.get(path, UNCHANGED), folders[os.path.dirname(path)]
            effects.append(Effect(path, *pair, access, origins.get(path), targets.get(path), folder=folder))
    return effects


def look_at(files: Files, path: str, entry: Entry | None, content: bool = True) -> Look | None:
    if entry is None:
        return None
    is_file = entry.kind == "file"
    identity = _identity(files, path, entry) if is_file and content else entry.target or None
    return Look(entry.kind, identity, entry.mode, entry.uid, entry.gid, entry.size if is_file else 0)


def _identity(files: Files, path: str, entry: Entry) -> str:
    with contextlib.suppress(OSError):  # An unreadable file is the state's to report.
        if entry.content is not None:
            return hash_content(entry.content)
        if path.startswith(KERNEL_FILES):
            return ""
        if entry.size <= _LARGEST_HASHED and os.access(path, os.R_OK, effective_ids=True):
            return hash_content(files.content(path))
        return f"{entry.size}@{os.lstat(path).st_mtime_ns}"
    return ""
