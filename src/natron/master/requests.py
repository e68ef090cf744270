"""A job as a caller asks for it, and as it is recorded."""

from __future__ import annotations

from typing import Annotated, Any, Self

import msgspec

from natron.changes.shares import Share
from natron.data.sealing import Sealer
from natron.data.secrets import Secrets
from natron.errors import ArgumentError
from natron.master.batches import METADATA_KEY, Pacing
from natron.master.permissions import Call
from natron.wire.checking import Seconds
from natron.wire.fleet import salt_arguments, split_arguments
from natron.wire.frames import pack, unpack
from natron.wire.jobs import Order

SEALED = "sealed"


class Stages(msgspec.Struct, forbid_unknown_fields=True):
    """Makes a run in batches a roll-out, whose caller asks for each batch after the first with `Proceed`."""

    order: list[str]
    """The minions, in the order in which they go. Any other that the target matches is left out."""
    canary: Annotated[int, msgspec.Meta(ge=0)] = 0


class JobRequest(msgspec.Struct, forbid_unknown_fields=True):
    """For a compound command, `fun` is "a.b,c.d" and `args` holds one list of Salt-style arguments for each."""

    tgt: Any
    fun: Annotated[str, msgspec.Meta(min_length=1, max_length=4096)]
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    tgt_type: str = "glob"
    delimiter: str = ":"
    returner: str = ""
    metadata: dict[str, Any] = {}
    timeout: Seconds | None = None
    """How long the targets may be quiet before they are asked whether they are alive."""
    gather_job_timeout: Seconds | None = None
    """How long they then have to answer that."""
    progress: bool = False
    subset: Annotated[int, msgspec.Meta(ge=1)] | None = None
    batch: int | str | None = None
    """How many targets may run at once: a number, or a percentage such as "10%"."""
    batch_wait: Seconds = 0
    failhard: bool = False
    """Start no more batches once a target has failed."""
    stages: Stages | None = None
    secrets: list[str] = []
    """The values among the arguments that are secret to the caller, whatever their names."""

    def __post_init__(self) -> None:
        if METADATA_KEY in self.metadata:
            raise ValueError(f"The metadata key {METADATA_KEY} is the master's own")
        if "," not in self.fun:
            # What is authorised must be what runs, so keywords cannot hide among the arguments.
            self.args, hidden = split_arguments(self.args)
            self.kwargs = {**hidden, **self.kwargs}

    @classmethod
    def of(cls, fields: object) -> Self:
        try:
            return msgspec.convert(fields, cls)
        except msgspec.ValidationError as error:
            raise ArgumentError(f"Malformed job request: {error}") from None

    def calls(self) -> list[Call]:
        if "," not in self.fun:
            return [Call(self.fun, self.args, self.kwargs)]
        names = self.fun.split(",")
        if self.kwargs or len(self.args) != len(names) or not all(isinstance(each, list) for each in self.args):
            raise ArgumentError(f"A compound command of {len(names)} functions needs {len(names)} lists of arguments")
        return [Call(name.strip(), *split_arguments(args)) for name, args in zip(names, self.args, strict=True)]

    def order(self, jid: str, user: str) -> Order:
        where = self.tgt, self.tgt_type
        return Order(
            jid, self.fun, self.args, self.kwargs, user, *where, self.returner, self.metadata, "", self.secrets
        )

    def pacing(self, targets: int, master: str) -> Pacing:
        """For a request with a `batch`. `master` is empty if no caller waits."""
        try:
            size = Share.parse(str(self.batch)).of(targets)
        except ValueError:
            size = 0
        if size < 1:
            raise ArgumentError(
                f"A batch size must be a positive number or a percentage such as 10%, not '{self.batch}'"
            )
        canary = self.stages.canary if self.stages else 0
        return Pacing(size, self.batch_wait, self.failhard, master, canary, self.stages is not None)


class PeerRequest(JobRequest):
    """A minion's request. Only the master makes one, so nothing that a caller sends can pass for it."""

    def order(self, jid: str, user: str) -> Order:
        return msgspec.structs.replace(super().order(jid, user), peer=user)


def job_record(order: Order) -> dict[str, Any]:
    """What is stored about a job, with the field names of Salt's `salt/job/JID/new` event."""
    record = {
        "fun": order.fun.split(",") if "," in order.fun else order.fun,
        "arg": salt_arguments(order.args, order.kwargs),
        "tgt": order.tgt,
        "tgt_type": order.tgt_type,
        "user": order.user,
    }
    optional = {"ret": order.returner, "metadata": order.metadata, "peer": order.peer}
    return record | {key: value for key, value in optional.items() if value}


def sealed_record(order: Order, sealer: Sealer) -> dict[str, Any]:
    """The record with its secrets masked. If it has any, the real one is under `SEALED` until the job has ended."""
    secrets = Secrets()
    real, record = job_record(order), job_record(order.masked(secrets))
    if METADATA_KEY in order.metadata:  # The master reads this back, whatever secret it may resemble.
        record["metadata"] = record["metadata"] | {METADATA_KEY: order.metadata[METADATA_KEY]}
    if pack(record) == pack(real):
        return record
    return record | {SEALED: sealer.seal(pack(real | {"secrets": list(secrets)}))}


def open_record(request: bytes) -> dict[str, Any]:
    """A stored record, as it may be shown."""
    return {key: value for key, value in unpack(request).items() if key != SEALED}


def recorded_order(jid: str, record: dict[str, Any]) -> Order:
    fun = record["fun"] if isinstance(record["fun"], str) else ",".join(record["fun"])
    args, kwargs = split_arguments(record["arg"])
    where = record["tgt"], record["tgt_type"]
    optional = record.get("ret", ""), record.get("metadata", {}), record.get("peer", ""), record.get("secrets", [])
    return Order(jid, fun, args, kwargs, record["user"], *where, *optional)
