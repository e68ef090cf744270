"""What is at a path, exactly enough to put it back and to notice a later edit."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Callable
from typing import NamedTuple

from natron.host.files import CHUNK

LARGEST_HASHED = 256 << 20
"""A larger file is known by its size and time of change."""
KERNEL_FILES = ("/proc/", "/sys/")


class Image(NamedTuple):
    """One directory entry. It is stored as a list, so fields may only be added, at the end."""

    st_mode: int
    uid: int
    gid: int
    identity: str | None = ""
    """A file's hash, a link's target or a device's number. None for a file whose content is not of concern."""
    size: int = 0
    mtime_ns: int = 0
    inode: int = 0
    offset: int | None = None
    """Where the content starts in the run's data file, if it was saved."""
    xattrs: dict[str, str] | None = None

    @property
    def kind(self) -> int:
        return stat.S_IFMT(self.st_mode)

    @property
    def mode(self) -> int:
        return stat.S_IMODE(self.st_mode)

    def has_content_of(self, other: Image) -> bool:
        unconcerned = self.identity is None or other.identity is None
        return self.kind == other.kind and (unconcerned or self.identity == other.identity)


def alike(one: Image | None, other: Image | None) -> bool:
    if one is None or other is None:
        return one is other
    return one[:3] == other[:3] and one.has_content_of(other)


def is_dir(image: Image | None) -> bool:
    return image is not None and image.kind == stat.S_IFDIR


class Folders(dict[str, bool]):
    """Whether each folder is reached through no link. A yes is remembered: clear it when a folder may have gone."""

    def __missing__(self, folder: str) -> bool:
        parent = os.path.dirname(folder)
        with contextlib.suppress(OSError):
            if parent == folder or (self[parent] and stat.S_ISDIR(os.lstat(folder).st_mode)):
                return self.setdefault(folder, True)
        return False

    def lstat(self, path: str) -> os.stat_result | None:
        """Nothing counts as being at a path that leads through a link."""
        try:
            return os.lstat(path) if self[os.path.dirname(path)] else None
        except (FileNotFoundError, NotADirectoryError):
            return None


def take_image(
    path: str, found: os.stat_result | None, *, content: bool = True, copy: Callable[[bytes], object] | None = None
) -> Image | None:
    """Describe what `found` says is at `path`. A file's bytes are also given to `copy`."""
    if found is None:
        return None
    identity: str | None = ""
    size = found.st_size
    if stat.S_ISLNK(found.st_mode):
        identity = os.readlink(path)
    elif stat.S_ISREG(found.st_mode):
        identity, size = _identify(path, found, copy) if content else (None, size)
    elif not stat.S_ISDIR(found.st_mode):
        identity = str(found.st_rdev)
    return Image(found.st_mode, found.st_uid, found.st_gid, identity, size, found.st_mtime_ns, found.st_ino)


def can_copy(path: str, found: os.stat_result) -> bool:
    """A kernel setting is not read: that may block, and what it shows is often not what it accepts."""
    readable = os.access(path, os.R_OK, effective_ids=True)
    return readable and found.st_size <= LARGEST_HASHED and not path.startswith(KERNEL_FILES)


def _identify(path: str, found: os.stat_result, copy: Callable[[bytes], object] | None) -> tuple[str, int]:
    if not can_copy(path, found):
        return f"{found.st_size}@{found.st_mtime_ns}", found.st_size
    import hashlib

    digest, left = hashlib.sha256(), found.st_size
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        while left and (chunk := os.read(descriptor, min(left, CHUNK))):
            left -= len(chunk)
            digest.update(chunk)
            if copy:
                copy(chunk)
    finally:
        os.close(descriptor)
    return digest.hexdigest(), found.st_size - left


def read_xattrs(path: str) -> dict[str, str] | None:
    if hasattr(os, "listxattr"):
        with contextlib.suppress(OSError):
            names = os.listxattr(path, follow_symlinks=False)
            return {name: os.getxattr(path, name, follow_symlinks=False).hex() for name in names} or None
    return None


def real_parent(path: str) -> str:
    """The path with no link on the way to it. It may be a link itself."""
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.join(os.path.realpath(folder), name)
