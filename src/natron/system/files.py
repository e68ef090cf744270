"""The one way that files are looked at and written."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import stat
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import IO, Literal, NamedTuple

from natron.errors import CommandError, Missing
from natron.system.access import UNCHANGED as UNCHANGED
from natron.system.access import Access as Access

CHUNK = 1 << 20
Kind = Literal["file", "dir", "link", "other"]
_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "dir", stat.S_IFLNK: "link"}
_MOST_LINKS = 40


class Blob(NamedTuple):
    """Content that is streamed instead of held in memory."""

    size: int
    open: Callable[[], IO[bytes]]

    @classmethod
    def of(cls, path: str) -> Blob:
        return cls(os.stat(path).st_size, lambda: open(path, "rb"))


Content = bytes | Blob


def open_content(content: Content) -> IO[bytes]:
    return io.BytesIO(content) if isinstance(content, bytes) else content.open()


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


def temporary_name(path: str, suffix: str = "") -> str:
    """A hidden name beside `path`, which globs such as `*.conf` do not match."""
    return os.path.join(os.path.dirname(path), f".natron-{os.urandom(6).hex()}{suffix}")


class Files:
    """Looks at the file system, as a dry run would have left it, and writes to it."""

    def __init__(self) -> None:
        self._planned: dict[str, Entry | None] | None = None
        self._cleared: set[str] = set()
        self._leads: dict[str, set[str]] = {}
        """By folder, the names in it that are, or lead to, a path that was ever planned."""

    @contextlib.contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Inside, previewed changes are remembered and seen by later looks. On leaving they are forgotten."""
        outer = self._planned, self._cleared
        self._planned, self._cleared = dict(self._planned or {}), set(self._cleared)
        try:
            yield
        finally:
            self._planned, self._cleared = outer

    @property
    def rehearsing(self) -> bool:
        return self._planned is not None

    def foresee(self, path: str, entry: Entry | None) -> None:
        """Note what a previewed change would leave at a path."""
        if self._planned is None:
            return
        path = os.path.normpath(path)
        if entry is None and (old := self.inspect(path, follow=False)) and old.kind == "dir":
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
        start = path
        for _ in range(_MOST_LINKS):
            entry = self._look(path)
            if not entry or entry.kind != "link":
                return path
            folder, name = os.path.split(os.path.join(os.path.dirname(path), entry.target).rstrip("/") or "/")
            path = os.path.normpath(os.path.join(os.path.realpath(folder), name))
        raise CommandError(f"{start} is a loop of symbolic links")

    def _look(self, path: str) -> Entry | None:
        if self._planned:
            key = os.path.normpath(path)
            if key in self._planned:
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
        return entry.content if entry and entry.content is not None else Blob.of(path)

    def read_bytes(self, path: str) -> bytes | None:
        """A file's bytes; None if there is no such file."""
        entry = self.inspect(path)
        if entry is None:
            return None
        if entry.kind != "file":
            raise CommandError(f"{path} is {'a directory' if entry.kind == 'dir' else 'not a regular file'}")
        with open(path, "rb", buffering=0) if entry.content is None else open_content(entry.content) as stream:
            return stream.read()

    def holds(self, path: str, entry: Entry, content: Content) -> bool:
        """Whether the file that `entry` describes has exactly this content."""
        size = size_of(content)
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
        pending, seen = [(folder, 0)], {os.path.realpath(folder)}
        while pending:
            parent, depth = pending.pop()
            names = {*(os.listdir(parent) if os.path.isdir(parent) else ()), *self._leads.get(parent, ())}
            for name in sorted(names):
                path = os.path.join(parent, name)
                if (entry := self.inspect(path, follow)) is None:
                    continue
                yield path, entry
                if entry.kind == "dir" and (max_depth is None or depth < max_depth):
                    real = os.path.realpath(path) if follow else path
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

    def missing_folders(self, folder: str) -> list[str]:
        """The folders to make, outermost first, for `folder` to exist."""
        missing = []
        folder = os.path.abspath(folder)
        while (kind := self.kind(folder)) is None:
            missing.append(folder)
            folder = os.path.dirname(folder)
        if kind != "dir":
            raise Missing(f"{folder} is not a directory")
        return missing[::-1]

    def write_atomically(
        self, path: str, data: Content, access: Access = UNCHANGED, *, follow: bool = True, keep_links: bool = False
    ) -> None:
        """Replace a file in one step, keeping the owner, mode and extended attributes that `access` does not set.

        A file that cannot be swapped (a bind mount, a kernel setting, another user's, or with `keep_links` one that
        has other hard links) is overwritten in place.
        """
        uid, gid = access.ids()
        path = self.resolve(path) if follow else path
        try:
            old: os.stat_result | None = os.lstat(path)
        except FileNotFoundError:
            old = None
        if old and stat.S_ISDIR(old.st_mode):
            raise CommandError(f"Cannot write {path}: it is a directory")
        if old and stat.S_ISLNK(old.st_mode):
            old = None
        if old and (not stat.S_ISREG(old.st_mode) or (keep_links and old.st_nlink > 1)):
            return self.overwrite(path, data, access)
        temporary = temporary_name(path)
        try:
            # A new file with no stated mode is left to the umask and the folder's default ACL.
            first_mode = 0o666 if old is None and access.mode is None else 0o600
            descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, first_mode)
        except OSError as error:
            if old and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT):
                return self.overwrite(path, data, access)
            if error.errno == errno.ENOENT:
                raise Missing(f"Parent directory not present: {os.path.dirname(path)}") from None
            raise CommandError(f"Cannot write {path}: {error.strerror}") from None
        try:
            with open(descriptor, "wb", CHUNK >> 7) as out:
                _pour(data, out)
                _dress(descriptor, path, old, uid, gid, access.mode)
                if old:  # Only a replacement has anything to lose in a power cut.
                    os.fsync(descriptor)
            os.rename(temporary, path)
        except BaseException as error:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(temporary)
            if not isinstance(error, OSError):
                raise
            if old and error.errno in (errno.EBUSY, errno.EXDEV, errno.EPERM):
                return self.overwrite(path, data, access)
            raise CommandError(f"Cannot write {path}: {error.strerror or error}") from None
        return None

    def overwrite(self, path: str, data: Content, access: Access = UNCHANGED) -> None:
        """Write into an existing file, which keeps its inode."""
        try:
            self.set_access(path, access)
            with open(os.open(path, os.O_WRONLY), "wb") as out:
                _pour(data, out)
                if os.fstat(out.fileno()).st_size > out.tell():
                    with contextlib.suppress(OSError) if path.startswith("/sys/") else contextlib.nullcontext():
                        out.truncate()
        except OSError as error:
            raise CommandError(f"Cannot write {path}: {error.strerror or error}") from None

    def set_access(self, path: str, access: Access, follow: bool = True) -> None:
        """Change an owner and mode. A change of owner does not cost the file its set-id bits."""
        uid, gid = access.ids()
        found = os.stat(path, follow_symlinks=follow)
        mode = stat.S_IMODE(found.st_mode) if access.mode is None else access.mode
        if chown := uid not in (-1, found.st_uid) or gid not in (-1, found.st_gid):
            os.chown(path, uid, gid, follow_symlinks=follow)
        if not stat.S_ISLNK(found.st_mode) and (chown or mode != stat.S_IMODE(found.st_mode)):
            os.chmod(path, mode)


def _pour(data: Content, out: IO[bytes]) -> None:
    if isinstance(data, bytes):
        out.write(data)
    else:
        with data.open() as stream:
            while chunk := stream.read(CHUNK):
                out.write(chunk)
    out.flush()


def _dress(descriptor: int, path: str, old: os.stat_result | None, uid: int, gid: int, mode: int | None) -> None:
    """Give a temporary file its owner, then attributes, then mode, since each can undo the one after it."""
    if old:
        uid, gid = old.st_uid if uid < 0 else uid, old.st_gid if gid < 0 else gid
        mode = stat.S_IMODE(old.st_mode) if mode is None else mode
    if (uid, gid) != (-1, -1):
        os.fchown(descriptor, uid, gid)
    if old and hasattr(os, "listxattr"):
        try:
            names = os.listxattr(path)
        except OSError:
            names = []
        # Signatures and capabilities vouch for the old content only.
        for name in set(names) - {"security.ima", "security.evm", "security.capability"}:
            try:
                os.setxattr(descriptor, name, os.getxattr(path, name))
            except OSError as error:
                if error.errno not in (errno.ENOTSUP, errno.EPERM, errno.EACCES):
                    raise
    if mode is not None:
        os.fchmod(descriptor, mode)
