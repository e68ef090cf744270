"""Sends what waits in one queue of the outbox. This runs in a worker, since a returner may be slow or a user's."""

from __future__ import annotations

import collections
import contextlib
import logging
import os
import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from natron.builtin.returners.offering import BULK, Send
from natron.builtin.returners.outbox import Parcel, Queue, read_parcel, unsealed
from natron.errors import NatronError, RefusedError, UnknownFunctionError
from natron.sdk.context import Context

log = logging.getLogger(__name__)

DEFAULT_BACKLOG = 1 << 30
_TURN_SECONDS = 30
_BATCH_RECORDS, _BATCH_BYTES = 500, 5 << 20
_FUNCTIONS = {"returns": "returner", "events": "event_return"}


class Progress(NamedTuple):
    fault: str | None
    """Why the returner takes nothing for now."""
    rejections: list[str]


def flush(ctx: Context, queue_name: str) -> Progress:
    """Send, oldest first, until the queue is empty, the returner fails or half a minute has passed."""
    sender, fault = _Sender(ctx, Queue(ctx.opts.paths, queue_name)), None
    with sender.queue.sole_use() as is_ours:
        try:
            if is_ours:
                sender.send_all()
        except (NatronError, OSError) as error:
            fault = str(error)
        limit = ctx.opts.returner_backlog_bytes or DEFAULT_BACKLOG
        for queue in (sender.queue, sender.queue.rejects) if fault or sender.rejections else ():
            if dropped := queue.trim(limit):
                log.error("Dropped the %d oldest parcels of %s, past returner_backlog_bytes", dropped, queue.name)
    return Progress(ctx.secrets.redact(fault), ctx.secrets.redact(list(sender.rejections)[:5]))


class _Sender:
    def __init__(self, ctx: Context, queue: Queue) -> None:
        self.queue = queue
        self.rejections: dict[str, None] = {}
        self._ctx = ctx

    def send_all(self) -> None:
        waiting, deadline = collections.deque(self.queue.files()), time.monotonic() + _TURN_SECONDS
        while waiting and time.monotonic() < deadline:
            if not (first := read_parcel(waiting[0])):
                _remove(waiting.popleft())
                continue
            function = self._function(first)
            if send := BULK.get(function.implementation):
                if not self._send_together(send, dict(_batch(waiting, first))):
                    return
            else:
                self._send_singly(waiting, first)

    def _send_together(self, send: Send, parcels: dict[str, Parcel]) -> bool:
        """Say whether all have gone. However it ends, only the records that have not are left."""
        verdicts: list[str | None] = []
        records = [record for parcel in parcels.values() for record in parcel.records]
        try:
            for verdict in send(self._ctx, [unsealed(self._ctx.opts, record) for record in records]):
                verdicts.append(verdict)
        finally:
            self._set_aside(next(iter(parcels.values())), zip(records, verdicts, strict=False))
            done = len(verdicts)
            for path, parcel in parcels.items():
                if done >= len(parcel.records):
                    _remove(path)
                elif done > 0:
                    self.queue.put(Parcel(parcel.kind, parcel.records[done:]), sync=True, replacing=path)
                done -= len(parcel.records)
        return len(verdicts) == len(records)

    def _function(self, parcel: Parcel) -> Any:
        return self._ctx.catalog.get("returners", f"{self.queue.returner}.{_FUNCTIONS[parcel.kind]}")

    def _call(self, parcel: Parcel) -> None:
        for argument in [parcel.records] if parcel.kind == "events" else self._unsealed(parcel):
            self._function(parcel)(self._ctx, argument)

    def _unsealed(self, parcel: Parcel) -> list[Any]:
        return [unsealed(self._ctx.opts, record) for record in parcel.records]

    def _send_singly(self, waiting: collections.deque[str], first: Parcel) -> None:
        """A user's returner does not say whether it or the record is at fault, so the newest is tried to tell."""
        try:
            self._call(first)
        except (UnknownFunctionError, RefusedError):
            raise
        except NatronError:
            if len(waiting) == 1 or not (newest := read_parcel(waiting[-1])):
                raise
            self._call(newest)
            _remove(waiting.pop())
            first = read_parcel(waiting[0]) or first  # The returner may have changed the first copy.
            try:
                self._call(first)
            except NatronError as error:
                self._set_aside(first, [(record, str(error)) for record in first.records])
        _remove(waiting.popleft())

    def _set_aside(self, like: Parcel, verdicts: Iterable[tuple[dict[str, Any], str | None]]) -> None:
        by_reason = collections.defaultdict(list)
        for record, verdict in verdicts:
            if verdict:
                by_reason[self._ctx.secrets.redact(verdict)].append(record)
        for reason, rejected in by_reason.items():
            self.queue.rejects.put(Parcel(like.kind, rejected, reason), sync=True)
            self.rejections[reason] = None


def _batch(waiting: collections.deque[str], first: Parcel) -> Iterator[tuple[str, Parcel]]:
    count = size = 0
    parcel: Parcel | None = first
    while parcel and parcel.kind == first.kind:
        count, size = count + len(parcel.records), size + os.path.getsize(waiting[0])
        yield waiting.popleft(), parcel
        parcel = read_parcel(waiting[0]) if waiting and count < _BATCH_RECORDS and size < _BATCH_BYTES else None


def _remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
