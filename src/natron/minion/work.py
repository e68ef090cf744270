"""What a daemon hands to a worker, and the interface of whatever runs workers."""

from __future__ import annotations

from typing import Any, Protocol

import msgspec

from natron.ports import Operation
from natron.wire.child import Task
from natron.wire.jobs import Order


class Work(msgspec.Struct):
    """A user's job (`order`) or one of the daemon's own tasks (`task`), with the snapshot that it starts from."""

    token: int
    snapshot: bytes
    """Packed grains and pillar. Either is None while it is not yet known."""
    order: Order | None = None
    own: bool = False
    task: Task | None = None
    environ: dict[str, str | None] = {}


class TakeWork(Operation[Any], op="work.take"):
    """Gives the `Work`, which arrives as a dict in another process."""

    token: int


class FinishWork(Operation[None], op="work.done"):
    token: int
    answer: Any


class ReportProgress(Operation[None], op="work.progress"):
    jid: str
    events: list[Any]


class RelayToMaster(Operation[tuple[bool, Any]], op="master.request"):
    """Whether the master is out of reach, and the reason or its answer. A worker tells that from a lost daemon."""

    name: str
    params: dict[str, Any]


class Executor(Protocol):
    """Does work away from the event loop: in a process, or in a device's thread."""

    async def run(self, token: int) -> str:
        """Have the work with this token performed. Once its worker is gone, say how it ended."""

    def pid(self, token: int) -> int | None: ...

    def signal(self, token: int, number: int) -> None:
        """Signal a worker. SIGTERM asks it to stop; SIGKILL insists."""
