"""A job's outcome in the form in which it travels to the master."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

import msgspec

from natron.data.secrets import Secrets
from natron.errors import LimitError
from natron.node.node import Outcome, new_jid
from natron.sdk.context import Job
from natron.wire.frames import pack
from natron.wire.jobs import MAX_RETURN, PART_SIZE, Ending, JobPart, JobReturn, Order, Packed, Result


class Heading(msgspec.Struct):
    """All of a return but its bytes: the packed value, then the redacted copy if `redacted_size` is not 0."""

    jid: str
    ending: Ending
    retcode: int
    out: str | None
    origin: Order | None
    value_size: int
    redacted_size: int


class Return(NamedTuple):
    heading: Heading
    open_body: Callable[[], IO[bytes]]

    def requests(self) -> Iterator[JobPart | JobReturn]:
        """The requests that deliver it, holding one part in memory at a time."""
        heading = self.heading
        packed: list[Packed | None] = []
        with self.open_body() as body:
            for redacted, size in ((False, heading.value_size), (True, heading.redacted_size)):
                parts, rest = divmod(size, PART_SIZE)
                for index in range(parts):
                    yield JobPart(heading.jid, redacted, index, body.read(PART_SIZE))
                packed.append(Packed(body.read(rest), parts) if size else None)
        value, kept = packed
        assert value is not None
        result = Result(heading.jid, heading.ending, value, heading.retcode, heading.out, kept, heading.origin)
        yield JobReturn(result)


def as_order(job: Job) -> Order:
    job = job._replace(jid=job.jid or new_jid(), kwargs=job.kwargs or {}, metadata=job.metadata or {})
    return Order(**job._replace(args=list(job.args), secrets=list(job.secrets))._asdict())


def as_job(order: Order) -> Job:
    return Job(**msgspec.structs.asdict(order))


def as_return(order: Order, outcome: Outcome, *, own: bool, ending: Ending | None = None) -> Return:
    """`own` marks a job that the master has not heard of."""
    try:
        value = pack(outcome.value)
        if len(value) >= MAX_RETURN:
            raise LimitError(f"Its return of {len(value)} bytes is over the limit of {MAX_RETURN >> 30} GiB")
    except LimitError as error:
        return as_return(order, Outcome(f"{order.fun} ran, but: {error}", 1), own=own)
    secrets = Secrets([*outcome.secrets, *order.secrets])
    origin = order.masked(secrets) if own else None
    kept = pack(secrets.redact_return(order.fun, order.args, order.kwargs, outcome.value))
    kept = b"" if kept == value else kept
    ending = ending or ("failed" if outcome.retcode else "done")
    heading = Heading(order.jid, ending, outcome.retcode, outcome.out, origin, len(value), len(kept))
    body = value + kept
    return Return(heading, lambda: io.BytesIO(body))
