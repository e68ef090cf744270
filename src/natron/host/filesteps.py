"""The few operations that every file change is made of. Each knows what it touches and what it would leave."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Iterable, Iterator

from natron.errors import CommandError, Missing
from natron.host.access import UNCHANGED, Access, find_gid, find_uid
from natron.host.files import Content, Entry, FileReader, Files, Kind, is_within, size_of
from natron.host.temporaries import holding_place, temporary_name

Touched = tuple[str, bool]
"""A path, and whether it is a folder."""


class Step:
    """One operation on one path."""

    def __init__(self, path: str, access: Access = UNCHANGED) -> None:
        self.path = path
        self.access = access

    def touches(self, files: FileReader) -> Iterable[Touched]:
        return [(self.path, False)]

    def check(self, files: FileReader) -> None:
        """Raise if it would destroy more than it names. Every step of a change is checked before the first runs."""

    def run(self, files: Files) -> None:
        raise NotImplementedError

    def foresee(self, files: FileReader) -> None:
        """Tell a dry run what `run` would leave."""

    def _dressed(self, entry: Entry) -> Entry:
        user, group, mode = self.access
        uid = entry.uid if user in (None, "") else find_uid(user)
        gid = entry.gid if group in (None, "") else find_gid(group)
        return entry._replace(
            uid=-1 if uid is None else uid, gid=-1 if gid is None else gid, mode=entry.mode if mode is None else mode
        )

    def _fresh(self, files: FileReader, kind: Kind, mode: int) -> Entry:
        gid, folder = os.getegid(), files.inspect(os.path.dirname(self.path))
        if folder and folder.mode & stat.S_ISGID:  # Such a folder hands down its group, and to folders the bit too.
            gid, mode = folder.gid, mode | (stat.S_ISGID if kind == "dir" else 0)
        return self._dressed(Entry(kind, mode, os.geteuid(), gid))


class Write(Step):
    """Write the file at exactly `path`: resolve a link first to write through it.

    `keep_links` marks an edit, as for `Files.write_atomically`.
    """

    def __init__(self, path: str, content: Content, access: Access = UNCHANGED, *, keep_links: bool = False) -> None:
        super().__init__(path, access)
        self.content = content
        self._keep_links = keep_links

    def run(self, files: Files) -> None:
        files.write_atomically(self.path, self.content, self.access, follow=False, keep_links=self._keep_links)

    def foresee(self, files: FileReader) -> None:
        old = files.inspect(self.path, follow=False)
        entry = self._dressed(old) if old and old.kind == "file" else self._fresh(files, "file", 0o666 & ~files.umask)
        files.foresee(self.path, entry._replace(size=size_of(self.content), content=self.content))


class MakeDir(Step):
    def touches(self, files: FileReader) -> Iterable[Touched]:
        return [(self.path, True)]

    def run(self, files: Files) -> None:
        try:
            os.mkdir(self.path, 0o777 if self.access.mode is None else self.access.mode & 0o700)
        except FileExistsError:
            if not os.path.isdir(self.path):
                raise
        except FileNotFoundError:
            raise Missing(f"No directory to create {self.path} in") from None
        if self.access != UNCHANGED:
            files.set_access(self.path, self.access)

    def foresee(self, files: FileReader) -> None:
        files.foresee(self.path, self._fresh(files, "dir", 0o777 & ~files.umask))


class Link(Step):
    """Put a link in place of whatever file or link is at `path`, in one step."""

    def __init__(self, path: str, target: str, access: Access = UNCHANGED, *, hard: bool = False) -> None:
        super().__init__(path, access)
        self.target = target
        self._hard = hard

    def run(self, files: Files) -> None:
        temporary = temporary_name(self.path)
        if not os.path.isdir(os.path.dirname(self.path)):
            raise Missing(f"Directory {os.path.dirname(self.path)} for the link is not present")
        files.sweep_beside(self.path)
        (os.link if self._hard else os.symlink)(self.target, temporary)
        try:
            files.set_access(temporary, self.access, follow=False)
            os.rename(temporary, self.path)
        finally:
            if os.path.lexists(temporary):
                os.unlink(temporary)

    def foresee(self, files: FileReader) -> None:
        if self._hard:
            _foresee_copy(files, self.target, self.path)
        else:
            files.foresee(self.path, self._fresh(files, "link", 0o777)._replace(target=self.target))


class SetAccess(Step):
    """Change the owner and mode of exactly `path`, even if it is a link."""

    def touches(self, files: FileReader) -> Iterable[Touched]:
        return [(self.path, files.kind(self.path, follow=False) == "dir")]

    def run(self, files: Files) -> None:
        files.set_access(self.path, self.access, follow=False)

    def foresee(self, files: FileReader) -> None:
        if entry := files.inspect(self.path, follow=False):
            files.foresee(self.path, self._dressed(entry))


class Remove(Step):
    """Remove a file, a link or a whole folder."""

    def touches(self, files: FileReader) -> Iterable[Touched]:
        return _tree(files, self.path)

    def check(self, files: FileReader) -> None:
        if files.kind(self.path, follow=False) == "dir" and (mounted := mounts_in(files.real(self.path))):
            raise Missing(f"Cannot remove {self.path}: a file system is mounted at {mounted[0]}", hint="Unmount it")

    def run(self, files: Files) -> None:
        if os.path.isdir(self.path) and not os.path.islink(self.path):
            import shutil

            shutil.rmtree(self.path)
        elif os.path.lexists(self.path):
            os.unlink(self.path)

    def foresee(self, files: FileReader) -> None:
        files.foresee(self.path, None)


class Move(Step):
    """Move `source` to `path`, where there is no folder."""

    def __init__(self, source: str, path: str, *, may_copy: bool = True) -> None:
        super().__init__(path)
        self.source = source
        self._may_copy = may_copy

    def touches(self, files: FileReader) -> Iterable[Touched]:
        for path, is_dir in _tree(files, self.source):
            yield path, is_dir
            yield self.path + path.removeprefix(self.source), is_dir

    def check(self, files: FileReader) -> None:
        source, path = self.source, self.path
        if files.relies_on(source, path, follow=False) or files.relies_on(path, source, follow=False):
            raise CommandError(f"Cannot put {source} at {path}: one is inside the other, or they are the same")
        if files.kind(path, follow=False) not in (None, "link") and files.relies_on(source, path):
            raise CommandError(f"Cannot put {source} at {path}: it is a link to what it would replace")

    def run(self, files: Files) -> None:
        moving = os.lstat(self.source)
        if moving.st_nlink > 1 and not stat.S_ISDIR(moving.st_mode) and self._is_other_name(moving):
            return os.unlink(self.source)  # The kernel would report success, and leave both names.
        try:
            return os.rename(self.source, self.path)
        except OSError as error:
            if error.errno != errno.EXDEV or not self._may_copy:
                raise
        (removal := Remove(self.source)).check(files)
        files.sweep_beside(self.path)
        with holding_place(self.path) as copy:
            _replicate(files, self.source, copy)
            os.rename(copy, self.path)
        return removal.run(files)

    def _is_other_name(self, moving: os.stat_result) -> bool:
        """A file system that ignores case finds a file by a name that its folder does not list."""
        folder, name = os.path.split(self.path)
        return (
            os.path.lexists(self.path) and os.path.samestat(moving, os.lstat(self.path)) and name in os.listdir(folder)
        )

    def foresee(self, files: FileReader) -> None:
        for path, _ in list(_tree(files, self.source)):
            _foresee_copy(files, path, self.path + path.removeprefix(self.source))
        files.foresee(self.source, None)


class MakeNode(Step):
    """Make a device or a FIFO. `file_type` is one of `stat.S_IF*`."""

    def __init__(self, path: str, file_type: int, device: int, access: Access) -> None:
        super().__init__(path, access)
        self._file_type = file_type
        self._device = device

    def run(self, files: Files) -> None:
        os.mknod(self.path, self._file_type | 0o600, self._device)
        files.set_access(self.path, self.access)

    def foresee(self, files: FileReader) -> None:
        files.foresee(self.path, self._fresh(files, "other", 0o600))


class RemoveEmpty(Remove):
    """Remove a folder, failing if anything has appeared in it."""

    def touches(self, files: FileReader) -> Iterable[Touched]:
        return [(self.path, True)]

    def check(self, files: FileReader) -> None:
        """It can destroy nothing."""

    def run(self, files: Files) -> None:
        os.rmdir(self.path)


class Adjust(Step):
    """Any other operation on one path, such as setting its times or flags."""

    def __init__(self, path: str, operation: Callable[[], object]) -> None:
        super().__init__(path)
        self._operation = operation

    def touches(self, files: FileReader) -> Iterable[Touched]:
        return [(self.path, files.kind(self.path) == "dir")]

    def run(self, files: Files) -> None:
        self._operation()


def make_folders(files: FileReader, folder: str, access: Access = UNCHANGED) -> list[Step]:
    """The steps for a folder and its parents to exist."""
    return [MakeDir(path, access) for path in files.missing_folders(folder)]


def copy_steps(
    files: FileReader, source: str, path: str, access: Access = UNCHANGED, preserve: bool = False
) -> list[Step]:
    """The steps that copy a file, link or tree. Modes are kept, and with `preserve` owners; `access` overrides them."""
    steps: list[Step] = []
    for origin, _ in _tree(files, source):
        target = path + origin.removeprefix(source)
        if (entry := files.inspect(origin, follow=False)) is None:
            continue
        owner = Access(entry.uid, entry.gid) if preserve else access
        own = owner._replace(mode=access.mode if origin == source and access.mode is not None else entry.mode)
        if entry.kind == "dir":
            steps.append(MakeDir(target, own))
        elif entry.kind == "link":
            steps.append(Link(target, entry.target, own))
        elif entry.kind == "file":
            steps.append(Write(target, files.content(origin), own))
        else:
            raise Missing(f"Cannot copy {origin}: it is not a regular file, link or directory")
    return steps


def backup_steps(files: FileReader, path: str, suffix: object) -> list[Step]:
    """The step that copies a file to its name plus `suffix`, as private as it is. None for a false `suffix`."""
    entry = files.inspect(path)
    if not suffix or entry is None:
        return []
    owner = Access(entry.uid, entry.gid) if os.geteuid() == 0 else UNCHANGED
    name = f"{path}{'.bak' if suffix is True else suffix}"
    return [Write(name, files.content(path), owner._replace(mode=entry.mode))]


def run_steps(files: Files, steps: Iterable[Step]) -> None:
    """Run steps, once all are checked and every account that they name is known to exist.

    What they remove or move to make way for something is put back if that thing cannot be made.
    """
    steps = list(steps)
    for access in {step.access for step in steps}:
        access.ids()
    for step in steps:
        step.check(files)
    last_made = max((number for number, step in enumerate(steps) if not isinstance(step, Remove)), default=0)
    set_aside: list[str] = []
    displaced: list[tuple[str, str]] = []
    with contextlib.ExitStack() as holding:
        try:
            for number, step in enumerate(steps):
                if type(step) is Remove and number < last_made and (held := _set_aside(files, step, holding)):
                    displaced.append((held, step.path))
                    set_aside.append(held)
                    continue
                step.run(files)
                if isinstance(step, Move):
                    displaced.append((step.path, step.source))
        except BaseException:
            # A move that fails part of the way may have left the only whole copy at its destination.
            if displaced and not (isinstance(step, Move) and os.path.lexists(step.path)):
                with contextlib.suppress(OSError, CommandError):
                    for now, before in reversed(displaced):
                        Remove(before).run(files)
                        Move(now, before).run(files)
            raise
        for held in set_aside:
            Remove(held).run(files)


def mounts_in(folder: str) -> list[str]:
    """The mount points at or under a folder whose path has no link."""
    try:
        with open("/proc/self/mountinfo", "rb") as file:
            fields = [line.split(b" ")[4] for line in file]
    except OSError:  # Elsewhere, a mount point shows by its device.
        return [path for path, _, _ in os.walk(folder) if os.path.ismount(path)]
    # The kernel writes a space, tab, newline or backslash in octal.
    points = (
        os.fsdecode(each.decode("unicode_escape").encode("latin-1") if b"\\" in each else each) for each in fields
    )
    return sorted({point for point in points if is_within(point, folder) and os.path.lexists(point)})


def _set_aside(files: Files, step: Remove, holding: contextlib.ExitStack) -> str | None:
    """None if it cannot be, as on a full disk or in the lower layer of an overlay."""
    files.sweep_beside(step.path)
    try:
        os.rename(step.path, held := holding.enter_context(holding_place(step.path)))
    except OSError:
        return None
    return held


def _replicate(files: Files, source: str, path: str) -> None:
    """Copy a tree to another file system as a rename would leave it: owners, times, attributes and hard links."""
    from natron.host.filewriting import copy_attributes

    copies: dict[tuple[int, int], str] = {}
    originals = [(origin, os.lstat(origin)) for origin, _ in _tree(files, source)]
    for origin, found in originals:
        target, private = path + origin.removeprefix(source), Access(mode=0o600)
        if (first := copies.setdefault((found.st_dev, found.st_ino), target)) != target:
            os.link(first, target, follow_symlinks=False)
        elif stat.S_ISDIR(found.st_mode):
            os.mkdir(target, 0o700)
        elif stat.S_ISLNK(found.st_mode):
            os.symlink(os.readlink(origin), target)
        elif stat.S_ISREG(found.st_mode):
            files.write_atomically(target, files.content(origin), private)
            with open(target, "rb") as copy:  # The original is about to go.
                os.fsync(copy)
        else:
            os.mknod(target, found.st_mode, found.st_rdev)
    for origin, found in reversed(originals):
        target = path + origin.removeprefix(source)
        files.set_access(target, Access(found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)), follow=False)
        if not stat.S_ISLNK(found.st_mode):
            copy_attributes(origin, target)
        os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns), follow_symlinks=False)


def _tree(files: FileReader, path: str) -> Iterator[Touched]:
    is_dir = files.kind(path, follow=False) == "dir"
    yield path, is_dir
    if is_dir:
        yield from ((inner, entry.kind == "dir") for inner, entry in files.walk(path))


def _foresee_copy(files: FileReader, source: str, path: str) -> None:
    entry = files.inspect(source, follow=False)
    files.foresee(path, entry._replace(content=files.content(source)) if entry and entry.kind == "file" else entry)
