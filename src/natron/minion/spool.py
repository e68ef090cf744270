"""A minion's record on disk of its jobs, from their start until the master has stored their returns.

`JID.started` holds the order, and its worker keeps it locked. `JID.return` holds the return. Both begin with a format
byte, a four-byte length and a msgpack heading of that length. From format 2, a return ends with the CRC-32 of all
that comes before, and the body of one that has a redacted copy is sealed.
"""

from __future__ import annotations

import contextlib
import fcntl
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from typing import IO, TypeVar

import msgspec

from natron.config import Paths
from natron.data.sealing import OVERHEAD, Sealer
from natron.errors import CommandError, ConfigError, LinkError
from natron.node.returns import Heading, Return
from natron.wire.frames import pack, unpack
from natron.wire.jobs import Order

FORMAT = 2
_LAST_LIKELY_FORMAT = 8
"""A higher first byte is damage."""
_CRC_SIZE = 4
_MOST_SET_ASIDE = 100
_CHUNK = 1 << 20
T = TypeVar("T")


class Start(msgspec.Struct):
    order: Order
    own: bool
    pid: int


class Spool:
    def __init__(self, paths: Paths) -> None:
        self._folder = os.path.join(paths.state, "spool")
        self._paths = paths
        self._sealer = Sealer(paths.pki)

    def jids(self) -> list[str]:
        with contextlib.suppress(FileNotFoundError):
            names = (re.fullmatch(r"([0-9]{20})\.(started|return)", name) for name in os.listdir(self._folder))
            return sorted({name[1] for name in names if name})
        return []

    @contextlib.contextmanager
    def running(self, order: Order, own: bool) -> Iterator[None]:
        """Mark a job as started, and as alive for as long as this lasts.

        A full disk does not stop the job, which may be the one that makes room.
        """
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):
                file = self._create(f"{order.jid}.started")
                stack.callback(os.close, file)
                fcntl.flock(file, fcntl.LOCK_EX)
                _write(file, _headed(Start(order, own, os.getpid())))
            yield

    def is_alive(self, jid: str) -> bool:
        """Whether a worker, perhaps of an earlier daemon, is still on the job."""
        try:
            with open(self._path(f"{jid}.started"), "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except OSError:
            pass
        return False

    def start_of(self, jid: str) -> Start | None:
        found = self._read_heading(f"{jid}.started", Start)
        return found[0] if found else None

    def save(self, returned: Return) -> None:
        name = f"{returned.heading.jid}.return"
        try:
            with contextlib.ExitStack() as stack, self._body_for_disk(returned) as body:
                stack.callback(os.close, file := self._create(name))
                chunk, crc = _headed(returned.heading) + body.read(_CHUNK), 0
                while following := body.read(_CHUNK):
                    _write(file, chunk)
                    chunk, crc = following, zlib.crc32(chunk, crc)
                _write(file, chunk + zlib.crc32(chunk, crc).to_bytes(_CRC_SIZE))
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(self._path(name))
            raise

    def load(self, jid: str) -> Return | None:
        """None if there is no return, or one that is still being written, torn or damaged."""
        path = self._path(f"{jid}.return")
        if not (found := self._read_heading(f"{jid}.return", Heading)):
            return None
        heading, offset, version = found
        is_sealed = version > 1 and heading.redacted_size > 0
        size = offset + heading.value_size + heading.redacted_size + is_sealed * OVERHEAD
        try:
            is_whole = os.path.getsize(path) == size if version == 1 else _is_intact(path, size)
        except OSError:
            return None
        if not is_whole or heading.jid != jid:
            return None

        def open_body() -> IO[bytes]:
            file = open(path, "rb")  # noqa: SIM115
            file.seek(offset)
            if not is_sealed:
                return file
            with file:
                return _through(self._sealer.unseal, file.read(size - offset))

        return Return(heading, open_body)

    def _body_for_disk(self, returned: Return) -> IO[bytes]:
        """A return that has a redacted copy holds secrets, and is sealed."""
        if not returned.heading.redacted_size:
            return returned.open_body()
        with returned.open_body() as body:
            return _through(self._sealer.seal, body.read())

    def sync(self, jid: str) -> None:
        """Make a return outlast a power cut. One that the master confirms at once is spared the cost."""
        for path in (self._path(f"{jid}.return"), self._folder):
            with contextlib.suppress(OSError):
                descriptor = os.open(path, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    def forget(self, jid: str) -> None:
        for suffix in ("started", "return"):
            with contextlib.suppress(OSError):
                os.unlink(self._path(f"{jid}.{suffix}"))

    def set_aside(self, jid: str) -> str | None:
        """Move a return that cannot be delivered out of the spool, and say where to. The latest few are kept."""
        if not os.path.lexists(path := self._path(f"{jid}.return")):
            return None
        folder = os.path.join(self._paths.state, "undelivered")
        if os.path.lexists(kept := os.path.join(folder, f"{jid}.return")):
            return kept  # This one only says what became of that.
        try:
            for name in sorted(os.listdir(self._paths.ensure(folder)))[: 1 - _MOST_SET_ASIDE]:
                os.unlink(os.path.join(folder, name))
            os.rename(path, kept)
        except OSError:
            return None
        return kept

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def _create(self, name: str) -> int:
        """A bare descriptor, since a file object makes more system calls."""
        path, flags = self._path(name), os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        try:
            return os.open(path, flags, 0o600)
        except FileNotFoundError:
            self._paths.ensure(self._folder)
            return os.open(path, flags, 0o600)

    def _read_heading(self, name: str, kind: type[T]) -> tuple[T, int, int] | None:
        """The heading, where it ends, and the format."""
        try:
            with open(self._path(name), "rb") as file:
                prefix = file.read(5)
                if prefix and FORMAT < prefix[0] <= _LAST_LIKELY_FORMAT:
                    raise ConfigError(f"{file.name} was written by a later Natron", hint="Upgrade Natron")
                size = min(int.from_bytes(prefix[1:]), os.fstat(file.fileno()).st_size)
                return msgspec.convert(unpack(file.read(size)), kind), file.tell(), prefix[0]
        except (OSError, LinkError, msgspec.ValidationError):
            return None


def _through(cipher: Callable[[bytes], bytes], data: bytes) -> IO[bytes]:
    try:
        return io.BytesIO(cipher(data))
    except (CommandError, OverflowError) as error:
        raise OSError(str(error)) from None


def _is_intact(path: str, size: int) -> bool:
    if os.path.getsize(path) != size + _CRC_SIZE:
        return False
    crc = 0
    with open(path, "rb") as file:
        for start in range(0, size, _CHUNK):
            crc = zlib.crc32(file.read(min(_CHUNK, size - start)), crc)
        return file.read() == crc.to_bytes(_CRC_SIZE)


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def _headed(heading: msgspec.Struct) -> bytes:
    packed = pack(heading)
    return bytes([FORMAT]) + len(packed).to_bytes(4) + packed
