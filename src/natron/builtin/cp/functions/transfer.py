"""Files that `natron cp` sends, and files pushed to the master."""

from __future__ import annotations

import fnmatch
import hashlib
import os
from typing import Any

from natron.errors import LimitError, LinkError
from natron.fileserver.manifest import CHUNK_SIZE, PushFile
from natron.host.files import Access
from natron.sdk import AbsPath, ArgumentError, Context, Missing, function

_LARGEST_CHUNK = 64 << 20


@function("cp.recv")
def recv(ctx: Context, files: Any, dest: str) -> dict[str, bool]:
    """Write the files that `natron cp` sends: a dictionary of their contents by their paths on the master."""
    if not isinstance(files, dict):
        raise ArgumentError("cp.recv: 'files' must be a dictionary of contents by path")
    if len(files) > 1 and not os.path.isdir(dest):
        raise Missing(f"{dest} is not a directory, so it cannot take {len(files)} files")
    if len({os.path.basename(source) for source in files}) < len(files):
        raise ArgumentError(f"Two of the files have the same name, so one would overwrite the other in {dest}")
    written = {}
    for source, content in files.items():
        target = os.path.join(dest, os.path.basename(source)) if os.path.isdir(dest) or dest.endswith("/") else dest
        data = content if isinstance(content, bytes) else str(content).encode(errors="surrogateescape")
        ctx.files.write_atomically(os.path.abspath(target), data)
        written[target] = True
    return written


@function("cp.recv_chunked")
def recv_chunked(
    ctx: Context, dest: str, chunk: Any, append: bool = False, compressed: bool = True, mode: int | None = None
) -> bool:
    """Write one piece of a file that `natron cp --chunked` sends. A `chunk` of None makes a folder."""
    dest = os.path.abspath(dest)
    os.makedirs(dest if chunk is None else os.path.dirname(dest), exist_ok=True)
    if chunk is None:
        return True
    chunk = chunk if isinstance(chunk, bytes) else str(chunk)
    data, access = _unpacked(chunk, compressed), Access(mode=None if mode is None else mode & 0o7777)
    if append:
        ctx.files.append(dest, data)
        ctx.files.set_access(dest, access)
    else:
        ctx.files.write_atomically(dest, data, access)
    return True


@function("cp.push")
def push(
    ctx: Context,
    path: AbsPath,
    keep_symlinks: bool = False,
    upload_path: str | None = None,
    remove_source: bool = False,
) -> bool:
    """Send a file to the master, which needs `file_recv: True` and keeps it under `minions/ID/files` in its cache.

    `upload_path` is its name there. `remove_source` deletes it here once the master has verified its copy.

    Example: natron exec '*' cp.push /etc/fstab
    """
    if ctx.master is None:
        raise LinkError("cp.push needs a master", hint="Leave out --local")
    path = os.path.normpath(path) if keep_symlinks else os.path.realpath(path)
    if not os.path.isfile(path):
        raise Missing(f"{path} is not a file")
    digest, offset = hashlib.sha256(), 0
    with open(path, "rb") as file:
        size = (sent := os.fstat(file.fileno())).st_size
        # A file of the kernel's states no size, and a log may grow while it is sent.
        data = file.read(min(size or CHUNK_SIZE, CHUNK_SIZE))
        size = size or len(data)
        while True:
            digest.update(data)
            ctx.master.ask(PushFile(upload_path or path, offset, data, size, digest.hexdigest()))
            offset += len(data)
            if offset >= size:
                break
            if not (data := file.read(min(size - offset, CHUNK_SIZE))):
                raise Missing(f"{path} shrank while it was being pushed")
    if remove_source:
        now = os.stat(path)
        if (now.st_size, now.st_ino, now.st_mtime_ns) != (size, sent.st_ino, sent.st_mtime_ns):
            raise Missing(f"{path} changed while it was being pushed, so it was not removed")
        os.unlink(path)
    return True


@function("cp.push_dir")
def push_dir(ctx: Context, path: AbsPath, glob: str | None = None, upload_path: str | None = None) -> bool:
    """As cp.push, for every file below a folder, or those whose names match `glob`.

    Example: natron exec '*' cp.push_dir /etc/nginx glob='*.conf'
    """
    path = os.path.realpath(path)
    if not os.path.isdir(path):
        return push(ctx, path, upload_path=upload_path)
    for folder, _, names in os.walk(path):
        for name in fnmatch.filter(names, glob or "*"):
            if os.path.isfile(file := os.path.join(folder, name)):
                push(ctx, file, upload_path=os.path.join(upload_path or path, os.path.relpath(file, path)))
    return True


def _unpacked(chunk: str | bytes, compressed: bool) -> bytes:
    import binascii
    import zlib

    try:
        data = binascii.a2b_base64(chunk) if isinstance(chunk, str) else chunk
        if not compressed or not data:
            return data
        inflater = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
        data = inflater.decompress(data, _LARGEST_CHUNK)
    except (ValueError, zlib.error) as error:
        raise ArgumentError(f"cp.recv_chunked: the chunk cannot be decoded: {error}") from None
    if not inflater.eof:
        raise LimitError(f"cp.recv_chunked: the chunk is cut short, or over {_LARGEST_CHUNK >> 20} MiB")
    return data
