"""The ways that bytes reach a file: a swap, an append or an overwrite. One that fails leaves the file whole."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
import sys
from typing import IO, TYPE_CHECKING

from natron.errors import CommandError, Missing
from natron.host.access import UNCHANGED, Access
from natron.host.editlock import noted_reads
from natron.host.temporaries import temporary_name

if TYPE_CHECKING:
    from natron.host.files import Blob, Files

_CHUNK = 1 << 20
_NEVER_WAIT = os.O_NONBLOCK | os.O_NOCTTY
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def write(files: Files, path: str, content: Blob, access: Access, keep_links: bool) -> None:
    """Give exactly `path` this content, in the way that suits what is there."""
    access.ids()
    try:
        old: os.stat_result | None = os.lstat(path)
    except FileNotFoundError:
        old = None
    if old and stat.S_ISDIR(old.st_mode):
        raise CommandError(f"Cannot write {path}: it is a directory")
    if old and stat.S_ISLNK(old.st_mode):
        old = None
    if old and not stat.S_ISREG(old.st_mode):
        return overwrite(files, path, content, access)
    if old and keep_links:
        read, data = _as_read(path), content.data
        if read is not None and data is not None and data.startswith(read) and _begins_with(path, read):
            return append(files, path, data[len(read) :], access)
        if old.st_nlink > 1 or _has_writer(path):
            return overwrite(files, path, content, access)
    if not _swap(files, path, content, access, old):
        overwrite(files, path, content, access)
    return None


def _swap(files: Files, path: str, content: Blob, access: Access, old: os.stat_result | None) -> bool:
    """False if the file cannot be swapped, and is as it was."""
    files.sweep_beside(path)
    temporary = temporary_name(path)
    try:
        # A new file with no stated mode is left to the umask and the folder's default ACL.
        first_mode = 0o666 if old is None and access.mode is None else 0o600
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, first_mode)
    except OSError as error:
        if old and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT):
            return False
        if error.errno == errno.ENOENT:
            raise Missing(f"Parent directory not present: {os.path.dirname(path)}") from None
        raise _failure(path, error) from None
    try:
        with open(descriptor, "wb", _CHUNK >> 7) as out, content.open() as stream:
            _pour(stream, out)
            _dress(descriptor, path, old, access)
            if old:  # Only a replacement has anything to lose in a power cut.
                os.fsync(descriptor)
        _check_as_read(files, path)
        os.rename(temporary, path)
    except BaseException as error:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
        if not isinstance(error, OSError):
            raise
        if old and error.errno in (errno.EBUSY, errno.EXDEV, errno.EPERM):
            return False
        raise _failure(path, error) from None
    _forget_read(path)
    return True


def overwrite(files: Files, path: str, content: Blob, access: Access = UNCHANGED) -> None:
    _check_as_read(files, path)
    try:
        with content.open() as stream, open(os.open(path, os.O_WRONLY | _NEVER_WAIT), "wb") as out:
            descriptor = out.fileno()
            old = os.fstat(descriptor)
            is_stored = stat.S_ISREG(old.st_mode) and old.st_blocks > 0  # A kernel setting has no blocks.
            try:
                if is_stored:
                    _reserve(descriptor, content.size)
                files.set_access(path, access)
                _pour(stream, out)
            except OSError:
                with contextlib.suppress(OSError):
                    os.ftruncate(descriptor, old.st_size)
                raise
            if stat.S_ISREG(old.st_mode) and os.fstat(descriptor).st_size > out.tell():
                with contextlib.suppress(OSError) if path.startswith("/sys/") else contextlib.nullcontext():
                    out.truncate()
            if is_stored:
                os.fsync(descriptor)
    except OSError as error:
        raise _failure(path, error) from None
    _forget_read(path)


def append(files: Files, path: str, data: bytes, access: Access = UNCHANGED) -> None:
    try:
        with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | _NEVER_WAIT, 0o666), "wb", 0) as out:
            descriptor, written = out.fileno(), 0
            files.set_access(path, access)
            try:
                while written < len(data):
                    written += os.write(descriptor, memoryview(data)[written:])
            except OSError:
                with contextlib.suppress(OSError):
                    if written and (end := out.tell()) == os.fstat(descriptor).st_size:  # Nobody has added since.
                        os.ftruncate(descriptor, end - written)
                raise
    except OSError as error:
        raise _failure(path, error) from None
    _forget_read(path)


def _failure(path: str, error: OSError) -> CommandError:
    if error.errno in (errno.ENXIO, errno.EAGAIN):
        return CommandError(f"Cannot write {path}: it is a FIFO, socket or device that nothing reads")
    about = f"{error.filename}: " if error.filename not in (None, path) and ".natron-" not in str(error) else ""
    return CommandError(f"Cannot write {path}: {about}{error.strerror or error}")


def _as_read(path: str) -> bytes | None:
    reads = noted_reads.get()
    return reads.get(os.path.realpath(path)) if reads else None


def _forget_read(path: str) -> None:
    if reads := noted_reads.get():
        reads.pop(os.path.realpath(path), None)


def _check_as_read(files: Files, path: str) -> None:
    """What is about to be written was worked out from what was read, so it would drop any change made since."""
    if not (reads := noted_reads.get()) or (real := os.path.realpath(path)) not in reads:
        return
    read, now = reads[real], files.inspect(path, follow=False)
    if now and now.kind == "file" and (read is None or not files.holds(path, now, read)):
        raise CommandError(
            f"Another program changed {path} while it was being edited, so it was not written", hint="Run this again"
        )


def _begins_with(path: str, data: bytes) -> bool:
    with open(path, "rb") as file:
        return all(
            file.read(min(_CHUNK, len(data) - at)) == data[at : at + _CHUNK] for at in range(0, len(data), _CHUNK)
        )


def _has_writer(path: str) -> bool:
    """Whether some process has the file open for writing, which is when Linux refuses a lease to read it."""
    if sys.platform != "linux":
        return False
    import fcntl
    import signal

    try:
        with open(path, "rb", 0) as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # A broken lease would otherwise kill its holder.
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return error.errno == errno.EAGAIN
    return False


def _reserve(descriptor: int, size: int) -> None:
    """Take the room before the first old byte is overwritten."""
    try:
        if size and hasattr(os, "posix_fallocate"):
            os.posix_fallocate(descriptor, 0, size)
            return
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise
    end = os.fstat(descriptor).st_size
    while end < size:
        end += os.pwrite(descriptor, bytes(min(size - end, _CHUNK)), end)


def _pour(stream: IO[bytes], out: IO[bytes]) -> None:
    while chunk := stream.read(_CHUNK):
        out.write(chunk)
    out.flush()


def copy_attributes(source: str, destination: int | str, without: frozenset[str] = frozenset()) -> None:
    """Copy the extended attributes that the destination can take."""
    try:
        names = os.listxattr(source) if hasattr(os, "listxattr") else []
    except OSError:
        names = []
    for name in set(names) - without:
        try:
            os.setxattr(destination, name, os.getxattr(source, name))
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EPERM, errno.EACCES):
                raise


def _dress(descriptor: int, path: str, old: os.stat_result | None, access: Access) -> None:
    """Give a temporary file its owner, then attributes, then mode, since each can undo the one after it."""
    (uid, gid), mode = access.ids(), access.mode
    if old:
        uid, gid = old.st_uid if uid < 0 else uid, old.st_gid if gid < 0 else gid
        mode = stat.S_IMODE(old.st_mode) if mode is None else mode
    if (uid, gid) != (-1, -1):
        os.fchown(descriptor, uid, gid)
    if old:  # Signatures and capabilities vouch for the old content only.
        copy_attributes(path, descriptor, frozenset({"security.ima", "security.evm", "security.capability"}))
    if mode is not None:
        os.fchmod(descriptor, mode)
