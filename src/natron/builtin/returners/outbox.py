"""Records that wait on disk for their returners, so that one which is down or slow loses nothing and delays no job.

Each destination has a folder, `RETURNER` or `RETURNER-DIGEST`. Each file in it is a parcel: a format byte, then
msgpack. Parcels that a returner will never take move to the same folder name with `.rejected` added.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import logging
import os
import time
from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from natron.config import Config, Paths
from natron.data.sealing import Sealer
from natron.errors import ArgumentError, ConfigError, LinkError
from natron.wire.frames import pack, unpack

FORMAT = 1
_LAST_LIKELY_FORMAT = 8
"""A higher first byte is damage."""
REJECTED = ".rejected"
_BLOCK = 4096


class Parcel(msgspec.Struct):
    kind: Literal["returns", "events"]
    records: list[dict[str, Any]]
    reason: str = ""
    """Why it was rejected."""


class Queue:
    def __init__(self, paths: Paths, name: str) -> None:
        self.name = name
        self.returner = name.removesuffix(REJECTED).partition("-")[0]
        self._paths = paths
        self._folder = os.path.join(_root(paths), name)

    @classmethod
    def to(cls, paths: Paths, returner: str, variant: Any = None) -> Queue:
        """`variant` is whatever sends a record somewhere else than the returner's usual place."""
        if not returner.isidentifier():
            raise ArgumentError(f"{returner!r} is not the name of a returner")
        return cls(paths, f"{returner}-{hashlib.sha256(pack(variant)).hexdigest()[:12]}" if variant else returner)

    @property
    def rejects(self) -> Queue:
        return Queue(self._paths, self.name + REJECTED)

    @property
    def is_empty(self) -> bool:
        with contextlib.suppress(FileNotFoundError), os.scandir(self._folder) as entries:
            return next(entries, None) is None
        return True

    def put(self, parcel: Parcel, *, sync: bool = False, replacing: str = "") -> None:
        name = os.path.basename(replacing) or f"{time.time_ns():020d}-{os.urandom(4).hex()}"
        draft = os.path.join(self._paths.ensure(_root(self._paths)), f".{name}")
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.writelines([bytes([FORMAT]), pack(parcel)])
                if sync:
                    file.flush()
                    os.fsync(file)
            self.take_in(draft, name)
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(draft)
            raise

    def take_in(self, path: str, name: str | None = None) -> None:
        while True:
            self._paths.ensure(self._folder)
            try:
                return os.rename(path, os.path.join(self._folder, name or os.path.basename(path)))
            except FileNotFoundError:  # The folder is removed whenever it empties.
                if not os.path.exists(path):
                    return None

    def files(self) -> list[str]:
        """Oldest first."""
        with contextlib.suppress(FileNotFoundError):
            return [os.path.join(self._folder, name) for name in sorted(os.listdir(self._folder))]
        return []

    @contextlib.contextmanager
    def sole_use(self) -> Iterator[bool]:
        """Give whether this process alone is sending from the queue."""
        with contextlib.ExitStack() as stack:
            try:
                stack.callback(os.close, descriptor := os.open(self._folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (FileNotFoundError, BlockingIOError):
                yield False
                return
            yield True
            with contextlib.suppress(OSError):
                os.rmdir(self._folder)

    def trim(self, limit: int) -> int:
        """Drop the oldest parcels until the rest take at most `limit` bytes of disk. Say how many went."""
        dropped = 0
        for path in reversed(self.files()):
            with contextlib.suppress(FileNotFoundError):
                if (limit := limit - max(os.path.getsize(path), _BLOCK)) < 0:
                    os.unlink(path)
                    dropped += 1
        return dropped


def queues(paths: Paths, *, rejected: bool = False) -> list[Queue]:
    names = sorted(os.listdir(_root(paths))) if os.path.isdir(_root(paths)) else []
    return [Queue(paths, name) for name in names if name[0] != "." and name.endswith(REJECTED) == rejected]


def read_parcel(path: str) -> Parcel | None:
    """None for one that a power cut has torn, or that has been discarded meanwhile."""
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        if FORMAT < int.from_bytes(file.read(1)) <= _LAST_LIKELY_FORMAT:
            raise ConfigError(f"{path} was written by a later Natron", hint="Upgrade Natron")
        try:
            return msgspec.convert(unpack(file.read()), Parcel)
        except (LinkError, msgspec.ValidationError):
            logging.getLogger(__name__).error("%s is damaged, so what it held cannot be sent", path)
    return None


def returner_names(*settings: Any) -> list[str]:
    """From settings that are each a list of names, or names with commas between."""
    parts = (each for setting in settings for each in (setting if isinstance(setting, list) else [setting or ""]))
    return list(dict.fromkeys(name for part in parts for each in str(part).split(",") if (name := each.strip())))


def _root(paths: Paths) -> str:
    return os.path.join(paths.state, "outbox")


def unsealed(opts: Config, record: dict[str, Any]) -> dict[str, Any]:
    """A record with the real `ret_kwargs`, which may hold the returner's password."""
    if "ret_kwargs" not in record:
        return record
    return record | {"ret_kwargs": Sealer(opts.paths.pki).unseal_values(record["ret_kwargs"])}
