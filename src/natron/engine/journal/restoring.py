"""Puts paths back as they were. Each appears whole, with its owner and mode, or not at all."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from natron.engine.journal.images import Folders, Image, is_dir, take_image
from natron.engine.journal.log import sync_folder
from natron.engine.journal.store import open_private
from natron.errors import CommandError
from natron.host.access import Access
from natron.host.files import CHUNK, Blob, Files, hash_content, open_chunks
from natron.host.temporaries import discard, is_temporary, temporary_name


class Original(NamedTuple):
    """What to put at a path, and the data file that holds its content."""

    image: Image | None
    data: str

    def is_saved(self) -> bool:
        """Whether all of it was saved, and is still as it was saved."""
        image = self.image
        if image is None or image.kind != stat.S_IFREG:
            return image is None or image.kind != stat.S_IFSOCK
        with contextlib.suppress(OSError):
            return image.offset is not None and hash_content(self.content()) == image.identity
        return False

    def content(self) -> Blob:
        assert self.image and self.image.offset is not None
        offset, size = self.image.offset, self.image.size
        return Blob(size, lambda: open_chunks(_slice(self.data, offset, size)) if size else io.BytesIO())


def _slice(path: str, offset: int, size: int) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        file.seek(offset)
        while size and (chunk := file.read(min(size, CHUNK))):
            size -= len(chunk)
            yield chunk


def restore(files: Files, path: str, original: Original) -> bool:
    """False if it is a folder that should go, and is left because something is in it."""
    folders, old = Folders(), original.image
    now = take_image(path, folders.lstat(path), content=bool(old and old.identity is not None))
    if old is None:
        return now is None or _remove(path, now)
    _make_folder_for(path)
    access = Access(old.uid, old.gid, old.mode)
    if now and now.has_content_of(old):
        files.set_access(path, access, follow=False)
        return True
    if now and is_dir(now):
        shutil.rmtree(path)
        now = None
    if old.kind == stat.S_IFREG and now and now.kind == stat.S_IFREG:
        # A file that was overwritten in place goes back the same way, for the sake of its other names.
        files.write_atomically(path, original.content(), access, follow=False, keep_links=now.inode == old.inode)
        _set_xattrs(path, old)
    else:
        _recreate(files, path, original, replacing=now is not None)
    return True


def move_back(files: Files, holder: str, path: str, old: Image) -> None:
    """Move a file or link back to `path`. Across file systems it leaves `holder` only once it is on disk at `path`."""
    folders = Folders()
    if (moved := take_image(holder, folders.lstat(holder), content=False)) is None:
        raise CommandError(f"{holder} has gone")
    _make_folder_for(path)
    if folders[path]:
        shutil.rmtree(path)
    try:
        os.rename(holder, path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _recreate(files, path, Original(old._replace(offset=0, size=moved.size), holder), replacing=False)
        sync_folder(os.path.dirname(path))
        os.unlink(holder)
    files.set_access(path, Access(old.uid, old.gid, old.mode), follow=False)


def _make_folder_for(path: str) -> None:
    folder = os.path.dirname(path)
    if not Folders()[folder]:
        if os.path.realpath(folder) != folder:
            raise CommandError(f"{folder} now leads through a symbolic link")
        os.makedirs(folder)


def _remove(path: str, now: Image) -> bool:
    try:
        (os.rmdir if is_dir(now) else os.unlink)(path)
    except OSError as error:
        if error.errno != errno.ENOTEMPTY:
            raise
        return False
    return True


def _recreate(files: Files, path: str, original: Original, replacing: bool) -> None:
    old, temporary = original.image, temporary_name(path)
    assert old is not None
    try:
        if old.kind == stat.S_IFREG:
            with open(open_private(temporary, os.O_EXCL), "wb") as out, original.content().open() as stream:
                shutil.copyfileobj(stream, out)
                out.flush()
                os.fsync(out.fileno())
        elif old.kind == stat.S_IFDIR:
            os.mkdir(temporary, 0o700)
        elif old.kind == stat.S_IFLNK:
            os.symlink(str(old.identity), temporary)
        else:
            os.mknod(temporary, old.kind | 0o600, int(old.identity or 0))
        files.set_access(temporary, Access(old.uid, old.gid, old.mode), follow=False)
        _set_xattrs(temporary, old)
        os.utime(temporary, ns=(old.mtime_ns, old.mtime_ns), follow_symlinks=False)
        if replacing and is_dir(old):
            os.unlink(path)
        os.rename(temporary, path)
    except BaseException:
        discard(temporary)
        raise


def _set_xattrs(path: str, old: Image) -> None:
    for name, value in (old.xattrs or {}).items():
        try:
            os.setxattr(path, name, bytes.fromhex(value), follow_symlinks=False)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EPERM, errno.EACCES):
                raise


def sweep(paths: Iterable[str]) -> None:
    """Remove the temporary files that a killed run left beside these paths."""
    folders = Folders()
    for folder in {os.path.dirname(path) for path in paths}:
        for name in filter(is_temporary, os.listdir(folder) if folders[folder] else ()):
            discard(os.path.join(folder, name))
