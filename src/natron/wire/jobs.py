"""What a master and a minion say to each other about a job."""

from __future__ import annotations

from typing import Any, Literal

import msgspec

from natron.data.secrets import Secrets
from natron.ports import Operation
from natron.wire.checking import Jid

PART_SIZE = 2 << 20
MAX_RETURN = 2 << 30

Ending = Literal["done", "failed", "crashed", "killed"]


class Order(msgspec.Struct, omit_defaults=True):
    """A job for one minion. Its fields are those of `natron.sdk.context.Job`."""

    jid: Jid
    fun: str
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    user: str = ""
    tgt: Any = None
    tgt_type: str = "glob"
    returner: str = ""
    metadata: dict[str, Any] = {}
    peer: str = ""
    secrets: list[str] = []

    def masked(self, secrets: Secrets) -> Order:
        """The copy to keep or to show. `secrets` learns those of the job."""
        secrets.add(*self.secrets)
        secrets.learn([self.metadata, self.tgt])
        args, kwargs = secrets.redact_call(self.fun, self.args, self.kwargs)
        tgt = secrets.redact(self.tgt) if self.tgt_type not in ("glob", "list") else self.tgt
        metadata = secrets.redact(self.metadata)
        return msgspec.structs.replace(self, args=args, kwargs=kwargs, tgt=tgt, metadata=metadata, secrets=[])


class Packed(msgspec.Struct, array_like=True):
    """A value as msgpack: `parts` earlier `job.part` messages, in order, then `tail`."""

    tail: bytes
    parts: int = 0


class Result(msgspec.Struct, omit_defaults=True):
    """How a job ended on one minion."""

    jid: Jid
    ending: Ending
    value: Packed
    retcode: int = 0
    out: str | None = None
    redacted: Packed | None = None
    """The copy to keep, when `value` holds secrets. Only the waiting caller gets `value`."""
    origin: Order | None = None
    """Set for a job that the minion began itself, by schedule or `call`, and that the master has not heard of."""


class RunOrder(Operation[None], op="job.run"):
    """A master's notice to a minion."""

    job: Order


class JobStarted(Operation[None], op="job.started"):
    """A notice, which is left out when the return follows at once."""

    jid: Jid


class JobProgress(Operation[None], op="job.progress"):
    jid: Jid
    events: list[Any]


class JobPart(Operation[None], op="job.part"):
    """One of the leading parts of a large value."""

    jid: Jid
    redacted: bool
    index: int
    data: bytes


class JobReturn(Operation[None], op="job.return"):
    """Answered once it is stored."""

    result: Result
