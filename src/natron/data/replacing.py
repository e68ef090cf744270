"""Writing Natron's own files. Users' files go through `natron.host.files`, which keeps their owner and mode."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: str, mode: int = 0o600, *, durable: bool = False) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all. Unless it is `durable`, a power cut may leave it damaged."""
    partial = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.part")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, path)
    except BaseException:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(partial)
        raise
