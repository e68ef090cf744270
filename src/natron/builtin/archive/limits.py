"""How large an archive may be, found out before its members are held in memory or unpacked."""

from __future__ import annotations

import os
import shutil
import struct
import tarfile
from typing import IO

from natron.errors import LimitError
from natron.host.files import CHUNK

MOST_MEMBERS = 1_000_000
_EXTENDING = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)
_ZIP64_END = struct.Struct("<4s28xQ16x4s16x")
"""The record that counts the members of a large zip, and the locator that follows it."""


def check_count(count: int) -> None:
    if count > MOST_MEMBERS:
        raise LimitError(f"The archive has more than {MOST_MEMBERS:,} members")


def check_room(needed: int, folder: str) -> None:
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    if needed > (free := shutil.disk_usage(folder).free):
        raise LimitError(f"The archive unpacks to {needed:,} bytes, but {folder} has only {free:,} free")


def check_tar(stream: IO[bytes], room_in: str | None = None) -> None:
    """Count the members of an uncompressed tar, many times faster than `tarfile` lists them.

    Damage is left for the real reader to report.
    """
    count = total = 0
    free = shutil.disk_usage(room_in).free if room_in else None
    while (header := stream.read(tarfile.BLOCKSIZE)).strip(b"\0"):
        field = header[124:136]
        try:
            size = int.from_bytes(field[1:]) if field[:1] == b"\x80" else max(int(field.strip(b"\0 ") or b"0", 8), 0)
        except ValueError:
            return
        count, total = count + (header[156:157] not in _EXTENDING), total + size
        check_count(count)
        if room_in and free is not None and total > free:
            check_room(total, room_in)
        left = size + -size % tarfile.BLOCKSIZE
        while left and (skipped := stream.read(min(left, CHUNK))):
            left -= len(skipped)


def check_zip(path: str) -> None:
    """Go by the count that a zip states, since `zipfile` reads the whole list on opening it."""
    with open(path, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - (1 << 17)))
        before_end = file.read().rpartition(b"PK\x05\x06")[0]
    if len(before_end) >= _ZIP64_END.size:
        mark, count, locator = _ZIP64_END.unpack(before_end[-_ZIP64_END.size :])
        if (mark, locator) == (b"PK\x06\x06", b"PK\x06\x07"):
            check_count(count)
