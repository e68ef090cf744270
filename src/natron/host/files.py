"""The one way that files are looked at and written."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import stat
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import IO, Any, Literal, NamedTuple

from natron.errors import CommandError, Missing
from natron.host.access import UNCHANGED as UNCHANGED
from natron.host.access import Access as Access

CHUNK = 1 << 20
Kind = Literal["file", "dir", "link", "other"]
_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "dir", stat.S_IFLNK: "link"}
_MOST_LINKS = 40


class Blob(NamedTuple):
    """Content that is streamed instead of held in memory."""

    size: int
    open: Callable[[], IO[bytes]]
    path: str | None = None
    """The file that holds exactly this, if one does."""
    data: bytes | None = None
    """The content itself, if it is in memory after all."""

    @classmethod
    def of(cls, path: str) -> Blob:
        return cls(os.stat(path).st_size, lambda: open_finite(path), path)


def open_finite(path: str) -> IO[bytes]:
    """Open a file to read all of it. A FIFO or a character device might never end, or never begin."""
    file = open(path, "rb", io.DEFAULT_BUFFER_SIZE, opener=_open_unnoticed)  # noqa: SIM115
    if stat.S_IFMT(os.fstat(file.fileno()).st_mode) in (stat.S_IFIFO, stat.S_IFCHR) and not _is_null(path):
        file.close()
        raise OSError(errno.EINVAL, "Not a regular file", path)
    return file


def _open_unnoticed(path: str, flags: int) -> int:
    """Without waiting, and without a new access time, by which `file.tidied` goes."""
    flags |= os.O_NONBLOCK | os.O_NOCTTY
    try:
        return os.open(path, flags | getattr(os, "O_NOATIME", 0))
    except PermissionError:  # Only the owner may ask for that.
        return os.open(path, flags)


def _names_in(folder: str) -> list[str]:
    try:
        descriptor = _open_unnoticed(folder, os.O_RDONLY | os.O_DIRECTORY)
    except (FileNotFoundError, NotADirectoryError):
        return []
    try:
        return os.listdir(descriptor)
    finally:
        os.close(descriptor)


def _is_null(path: str) -> bool:
    return os.path.realpath(path) == os.devnull


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def normal(path: str) -> str:
    """An absolute path without `.`, `..` or spare slashes. As for the kernel, `..` goes up from where a link leads."""
    head, up, tail = f"{path}/".rpartition("/../")
    return "/" + os.path.abspath(f"{os.path.realpath(head + up)}/{tail}" if up else path).lstrip("/")


Content = bytes | Blob


def _as_blob(content: Content) -> Blob:
    return Blob(len(content), lambda: io.BytesIO(content), data=content) if isinstance(content, bytes) else content


def open_content(content: Content) -> IO[bytes]:
    if isinstance(content, bytes):
        return io.BytesIO(content)
    return content.open() if content.data is None else io.BytesIO(content.data)


def open_chunks(chunks: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Chunks(chunks))


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count


def size_of(content: Content) -> int:
    return len(content) if isinstance(content, bytes) else content.size


def read_content(content: Content) -> bytes:
    with open_content(content) as stream:
        return stream.read()


def hash_content(content: Content, hash_type: str = "sha256") -> str:
    import hashlib

    try:
        digest = hashlib.new(hash_type)
    except (ValueError, TypeError):
        raise CommandError(f"Invalid hash type: {hash_type}") from None
    with open_content(content) as stream:
        while chunk := stream.read(CHUNK):
            digest.update(chunk)
    return digest.hexdigest()


class Entry(NamedTuple):
    """What is at a path. `content` is set only for a file that a dry run has planned."""

    kind: Kind
    mode: int
    uid: int
    gid: int
    size: int = 0
    target: str = ""
    content: Content | None = None

    def drift(self, access: Access) -> dict[str, object]:
        return access.drift(self.uid, self.gid, self.mode)


class FileReader:
    """Looks at the file system, as a dry run would have left it."""

    def __init__(self) -> None:
        self._planned: dict[str, Entry | None] | None = None
        self._cleared: set[str] = set()
        self._leads: dict[str, set[str]] = {}
        """By folder, the names in it that are, or lead to, a path that was ever planned."""
        self._real_folders: dict[str, str] = {}
        self.foreseen: dict[tuple[str, str], Any] = {}
        """What the plans of a dry run so far would leave of things that are not files, by kind and name."""

    @contextlib.contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Inside, previewed changes are remembered and seen by later looks. On leaving they are forgotten."""
        outer = self._planned, self._cleared, self.foreseen
        self._planned, self._cleared, self.foreseen = dict(self._planned or {}), set(self._cleared), dict(self.foreseen)
        try:
            yield
        finally:
            self._planned, self._cleared, self.foreseen = outer
            self._real_folders = {}

    @property
    def rehearsing(self) -> bool:
        return self._planned is not None

    def foresee(self, path: str, entry: Entry | None) -> None:
        """Note what a previewed change would leave at a path."""
        if self._planned is None:
            return
        path, old = self._key(path), self._look(path)
        if (entry and entry.kind == "link") or (old and old.kind != "file" and (not entry or entry.kind != old.kind)):
            self._real_folders = {}
        if old and old.kind in ("dir", "link") and (entry is None or entry.kind != old.kind):
            self._cleared.add(path)
            below = [path]
            for inner in below:
                self._planned.pop(inner, None)
                below += (os.path.join(inner, name) for name in self._leads.get(inner, ()))
        self._planned[path] = entry
        folder, name = os.path.split(path)
        while name and name not in (names := self._leads.setdefault(folder, set())):
            names.add(name)
            folder, name = os.path.split(folder)

    @cached_property
    def umask(self) -> int:
        mask = os.umask(0o077)
        os.umask(mask)
        return mask

    def inspect(self, path: str, follow: bool = True) -> Entry | None:
        """What is at a path; None if nothing is, or a followed link dangles."""
        entry = self._look(path)
        return self._look(self.resolve(path)) if follow and entry and entry.kind == "link" else entry

    def kind(self, path: str, follow: bool = True) -> Kind | None:
        entry = self.inspect(path, follow)
        return entry.kind if entry else None

    def resolve(self, path: str) -> str:
        """The path that a write to `path` lands on."""
        entry = self._look(path)
        return self.real(path) if entry and entry.kind == "link" else path

    def real(self, path: str) -> str:
        """The same place, spelt with no link."""
        return self._follow(path)[0]

    def route(self, path: str) -> list[str]:
        """Each folder, link and file that `path` leads through or to, spelt with no link on the way to it."""
        return self._follow(path)[1]

    def _follow(self, path: str) -> tuple[str, list[str]]:
        here, passed, links = "/", [], 0
        ahead = (path if os.path.isabs(path) else os.path.join(os.getcwd(), path)).split("/")[::-1]
        while ahead:
            if (name := ahead.pop()) == "..":
                here = os.path.dirname(here)
            elif name not in ("", "."):
                passed.append(place := os.path.join(here, name))
                if (entry := self._at(place)) is None or entry.kind != "link":
                    here = place
                elif (links := links + 1) > _MOST_LINKS:
                    raise CommandError(f"{path} is a loop of symbolic links")
                else:
                    here = "/" if entry.target.startswith("/") else here
                    ahead += entry.target.split("/")[::-1]
        return here, passed

    def relies_on(self, path: str, other: str, follow: bool = True) -> bool:
        """Whether `path` would lead nowhere without `other`: it is that, lies in it, or leads through it."""
        if follow and not self._planned:
            with contextlib.suppress(OSError):
                if stat.S_ISREG((found := os.lstat(other)).st_mode) and not os.path.samestat(found, os.stat(path)):
                    return False  # Nothing leads through a file, and `path` does not end at this one.
        folder, name = os.path.split(normal(other))
        folder, path = self.real(folder), normal(path)
        passed = self.route(path if follow else os.path.dirname(path))
        passed += [] if follow else [os.path.join(self.real(os.path.dirname(path)), os.path.basename(path))]
        if self.kind(other, follow=False) == "dir" and any(_is_same_folder(each, other) for each in passed):
            return True  # A bind mount gives a folder a second name.
        return any(
            leaf == name and (parent == folder or _is_same_folder(parent, folder))
            for parent, leaf in map(os.path.split, passed)
        )

    def _key(self, path: str) -> str:
        """The one spelling under which a dry run knows a path."""
        folder, name = os.path.split(path)
        if name in ("", ".", ".."):
            return self.real(path)
        if (real := self._real_folders.get(folder)) is None:
            real = self._real_folders[folder] = self.real(folder)
        return os.path.join(real, name)

    def _on_disk(self, path: str) -> str:
        """Where to read a path that a dry run may reach through links that are only planned."""
        return self.real(path) if self._planned else path

    def _look(self, path: str) -> Entry | None:
        return self._at(self._key(path) if self._planned else path)

    def _at(self, path: str) -> Entry | None:
        if self._planned:
            if (key := path) in self._planned:
                return self._planned[key]
            while self._cleared and (key := key.rpartition("/")[0]):
                if key in self._cleared:
                    return None
        try:
            found = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        kind = _KINDS.get(stat.S_IFMT(found.st_mode), "other")
        target = os.readlink(path) if kind == "link" else ""
        return Entry(kind, stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid, found.st_size, target)

    def content(self, path: str) -> Content:
        """A file's content, not yet read."""
        entry = self.inspect(path) if self._planned else None
        return entry.content if entry and entry.content is not None else Blob.of(self._on_disk(path))

    def read_bytes(self, path: str) -> bytes | None:
        """A file's bytes; None if there is no such file. A later write fails if another program has changed them."""
        from natron.host.editlock import noted_reads

        entry, data = self.inspect(path), None
        if entry and entry.kind != "file":
            raise CommandError(f"{path} is {'a directory' if entry.kind == 'dir' else 'not a regular file'}")
        if entry:
            with open(self._on_disk(path), "rb", 0) if entry.content is None else open_content(entry.content) as stream:
                data = stream.read()
        if (reads := noted_reads.get()) is not None and not self.rehearsing:
            reads[os.path.realpath(path)] = data
        return data

    def holds(self, path: str, entry: Entry, content: Content) -> bool:
        """Whether the file that `entry` describes has exactly this content."""
        size, path = size_of(content), self._on_disk(path)
        if entry.size > CHUNK and size != entry.size:  # The size of a small file may be made up, as in /proc.
            return False
        if entry.content is None and isinstance(content, bytes) and 0 < size == entry.size <= CHUNK:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                return os.read(descriptor, size + 1) == content
            finally:
                os.close(descriptor)
        with (
            open(path, "rb") if entry.content is None else open_content(entry.content) as have,
            open_content(content) as want,
        ):
            step = min(size + 1, CHUNK)
            while (chunk := have.read(step)) == want.read(step):
                if not chunk:
                    return True
        return False

    def walk(self, folder: str, max_depth: int | None = None, follow: bool = False) -> Iterator[tuple[str, Entry]]:
        """Everything under a folder, parents first. Depth 0 is the folder's own entries."""
        pending, seen = [(folder, 0)], {self.real(folder)}
        while pending:
            parent, depth = pending.pop()
            place = self._on_disk(parent)
            names = {*_names_in(place), *self._leads.get(place, ())}
            for name in sorted(names):
                path = os.path.join(parent, name)
                if (entry := self.inspect(path, follow)) is None:
                    continue
                yield path, entry
                if entry.kind == "dir" and (max_depth is None or depth < max_depth):
                    real = self.real(path) if follow else path
                    if not follow or real not in seen:
                        seen.add(real)
                        pending.append((path, depth + 1))

    def empty_folders(self, folder: str, recurse: bool, older_than_days: float | None = None) -> list[str]:
        """The folders that hold nothing, or with `recurse` only such folders, innermost first."""
        import time

        inner = list(self.walk(folder, None if recurse else 0))
        folders = [folder, *(path for path, entry in inner if recurse and entry.kind == "dir")]
        occupied = {os.path.dirname(path) for path, entry in inner if not recurse or entry.kind != "dir"}
        empty = []
        for path in reversed(folders):
            age = time.time() - os.path.getmtime(path) if os.path.exists(path) else 0
            if path in occupied or (older_than_days and age < older_than_days * 86400):
                occupied.add(os.path.dirname(path))
            else:
                empty.append(path)
        return empty

    def occupied_folders(self, folder: str, recurse: bool, empty: list[str]) -> list[list[str]]:
        """The folders that `empty_folders` leaves, innermost first, each with the error that removing it gives."""
        inner = [path for path, entry in self.walk(folder) if entry.kind == "dir"] if recurse else []
        left = sorted({folder, *inner} - set(empty), reverse=True)
        return [[path, str(OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY), path))] for path in left]

    def missing_folders(self, folder: str) -> list[str]:
        """The folders to make, outermost first, for `folder` to exist."""
        missing = []
        folder = os.path.abspath(folder)
        while (kind := self.kind(folder)) is None:
            if self.kind(folder, follow=False):
                raise Missing(f"{folder} is a link that leads nowhere, so no directory can be made there")
            missing.append(folder)
            folder = os.path.dirname(folder)
        if kind != "dir":
            raise CommandError(f"{folder} is not a directory")
        return missing[::-1]


class Files(FileReader):
    """Also writes to the file system."""

    def __init__(self) -> None:
        super().__init__()
        self._swept: set[str] = set()

    @cached_property
    def reader(self) -> FileReader:
        """The same view with no way to write. The two share their attributes, and so what a dry run has foreseen."""
        reader = FileReader()
        reader.__dict__ = self.__dict__
        return reader

    def write_atomically(
        self, path: str, data: Content, access: Access = UNCHANGED, *, follow: bool = True, keep_links: bool = False
    ) -> None:
        """Replace a file in one step, keeping the owner, mode and extended attributes that `access` does not set.

        A file that cannot be swapped (a bind mount, a kernel setting, another user's) is overwritten in place.
        `keep_links` marks an edit, which must not part the file from its other names or from a program that is
        writing to it. If an edit only adds to what `read_bytes` gave, the addition is appended.
        """
        from natron.host.filewriting import write

        write(self, self.resolve(path) if follow else path, _as_blob(data), access, keep_links)

    def overwrite(self, path: str, data: Content, access: Access = UNCHANGED) -> None:
        """Write into an existing file, which keeps its inode."""
        from natron.host.filewriting import overwrite

        overwrite(self, path, _as_blob(data), access)

    def append(self, path: str, data: bytes) -> None:
        """Add to the end of a file in place, all or nothing, creating it if need be."""
        from natron.host.filewriting import append

        append(self, path, data)

    def sweep_beside(self, path: str) -> None:
        """Delete the temporary files that killed runs left in a path's folder. Each folder is listed only once."""
        if (folder := os.path.dirname(path)) not in self._swept:
            from natron.host.temporaries import sweep

            self._swept.add(folder)
            sweep(folder)

    def set_access(self, path: str, access: Access, follow: bool = True) -> None:
        """Change an owner and mode. A change of owner does not cost the file its set-id bits."""
        uid, gid = access.ids()
        found = os.stat(path, follow_symlinks=follow)
        mode = stat.S_IMODE(found.st_mode) if access.mode is None else access.mode
        if chown := uid not in (-1, found.st_uid) or gid not in (-1, found.st_gid):
            os.chown(path, uid, gid, follow_symlinks=follow)
        if not stat.S_ISLNK(found.st_mode) and (chown or mode != stat.S_IMODE(found.st_mode)):
            os.chmod(path, mode)


def _is_same_folder(one: str, other: str) -> bool:
    try:
        return os.path.samestat(os.lstat(one), os.lstat(other.rstrip("/") or "/"))
    except OSError:
        return False
