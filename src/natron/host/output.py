"""What a running program has printed, kept in bounded memory until it is known to end."""

from __future__ import annotations

import os
from typing import IO

from natron.errors import LimitError

MAX_OUTPUT = 2 << 30
"""That of a return. A program that prints more is stopped."""
IN_MEMORY = 16 << 20
KEPT_IF_CUT_SHORT = 1 << 20
_WITHOUT_DISK = 256 << 20
_ON_DISK = "/var/tmp"  # Unlike /tmp, it is seldom held in memory.


class Output:
    """Past `IN_MEMORY`, each stream waits in a file with no name, which may take half of its disk's free space."""

    def __init__(self, program: str) -> None:
        self.size = 0
        self._program = os.path.basename(program)
        self._limit = MAX_OUTPUT
        self._held = {"stdout": bytearray(), "stderr": bytearray()}
        self._files: dict[str, IO[bytes]] = {}

    def add(self, stream: str, data: bytes) -> None:
        self.size += len(data)
        if self.size > self._limit:
            why = "" if self._limit == MAX_OUTPUT else ", which is all that this machine has room for"
            raise LimitError(
                f"{self._program} was stopped, since it printed over {self._limit >> 20} MiB{why}",
                hint="Send its output to a file, or to /dev/null",
            )
        # The start of each stream is always at hand.
        is_held = self.size <= IN_MEMORY or len(self._held[stream]) < KEPT_IF_CUT_SHORT
        if is_held or (stream not in self._files and not self._start_file(stream)):
            self._held[stream] += data
            return
        try:
            self._files[stream].write(data)
        except OSError as error:
            raise LimitError(f"{self._program} was stopped, since its output cannot be kept: {error}") from None

    def _start_file(self, stream: str) -> bool:
        """With no disk to use, a little more is held in memory."""
        import shutil
        import tempfile

        if self._limit <= _WITHOUT_DISK:
            return False
        try:
            folder = _ON_DISK if os.access(_ON_DISK, os.W_OK) else tempfile.gettempdir()
            if (room := shutil.disk_usage(folder).free // 2) > _WITHOUT_DISK:
                self._files[stream] = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        except OSError:
            room = 0
        self._limit = max(min(self._limit, room), _WITHOUT_DISK)
        return stream in self._files

    def text(self, stream: str, *, in_full: bool) -> str:
        """Bytes that are not UTF-8 survive as surrogates. Of a flood that was cut short, only the start is given."""
        data = self._held[stream]
        if not in_full and self.size > IN_MEMORY and (len(data) > KEPT_IF_CUT_SHORT or stream in self._files):
            data = data[:KEPT_IF_CUT_SHORT] + b"\n[The rest of %d MiB of output is left out]" % (self.size >> 20)
        elif file := self._files.get(stream):
            file.seek(0)
            while block := file.read(1 << 20):
                data += block
        return data.decode(errors="surrogateescape")

    def close(self) -> None:
        for file in self._files.values():
            file.close()
