"""The store as an event loop uses it: writes are batched into shared transactions, and no query blocks the loop."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, Table
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, ProgrammingError

from natron.errors import CommandError
from natron.store import events, news, postgres
from natron.store.engine import open_engine, upsert_sql

log = logging.getLogger(__name__)
T = TypeVar("T")
Row = dict[str, Any]

MAX_BACKLOG = 128 << 20
"""Bytes of rows held for a database that is down. Past it the oldest are dropped, and that is logged."""
_RETRY_SECONDS = 1.0
FROZEN_SECONDS = 45.0
"""A shared store that takes longer over one commit is taken to be down."""
RESTORE = "Stop the master, move that store away, and run natron store restore with a backup"


class StoreError(CommandError):
    """The database cannot be read or written."""


class _Put(NamedTuple):
    table: Table
    row: Row


class _Change(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    done: asyncio.Future[Any]


class Store:
    """Writes keep their order. Whatever arrives during one commit shares the next."""

    def __init__(self, location: str) -> None:
        self.engine = open_engine(location)
        self.is_shared = self.engine.dialect.name == "postgresql"
        """Whether other masters may be using it too."""
        self.name = (
            self.engine.url.set(drivername="postgresql", query={}).render_as_string() if self.is_shared else location
        )
        """For messages. It holds no password."""
        self.on_events: Callable[[], None] = lambda: None
        """Called after each commit that added events."""
        self._sockets = postgres.Sockets(self.engine) if self.is_shared else None
        self._reading = self.engine.execution_options(reads_only=True)
        self._writer = ThreadPoolExecutor(1, "store-writer")
        self._readers = ThreadPoolExecutor(2, "store-reader")
        self._queue: list[_Put | _Change] = []
        self._waiters: list[asyncio.Future[Any]] = []
        self._flusher: asyncio.Task[None] | None = None
        self._closing = False

    @property
    def backlog(self) -> int:
        return len(self._queue)

    def put(self, table: Table, row: Row) -> None:
        """Insert or replace a row soon. If the database is down, this is tried again until it is back."""
        self._queue.append(_Put(table, row))
        self._wake()

    def tell(self, message: bytes) -> None:
        """Add news for the other masters, in the same commit as the writes around it."""
        self.put(news.TABLE, {"message": message})

    def change(self, function: Callable[..., T], *args: Any) -> asyncio.Future[T]:
        """Call `function(connection, *args)` in the next transaction. If that fails, it is not tried again."""
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append(_Change(function, args, done))
        self._wake()
        return done

    def committed(self) -> asyncio.Future[None]:
        """Ends when all that was written so far is on disk, or with a `StoreError`."""
        done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        if self._flusher:
            self._waiters.append(done)
        else:
            done.set_result(None)
        return done

    async def read(self, function: Callable[..., T], *args: Any) -> T:
        """Call `function(connection, *args)` on a snapshot that holds every earlier write."""
        try:
            await self.committed()
        except StoreError:
            pass  # A full disk can still be read.
        return await asyncio.get_running_loop().run_in_executor(self._readers, self._read, function, args)

    async def close(self) -> None:
        self._closing = True
        if self._flusher:
            await self._flusher
        self._writer.shutdown()
        self._readers.shutdown()
        self.engine.dispose()

    def _read(self, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        try:
            with self._reading.connect() as connection:
                return function(connection, *args)
        except DBAPIError as error:
            raise self._fault("read", error) from None

    def _fault(self, verb: str, error: DBAPIError) -> StoreError:
        message = f"The master cannot {verb} its store: {error.orig}"
        if getattr(error.orig, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return StoreError(f"{message}. {self.name} is damaged", hint=RESTORE)
        return StoreError(message if self.is_shared else f"{message} ({self.name})")

    def _wake(self) -> None:
        self._flusher = self._flusher or asyncio.ensure_future(self._flush())

    async def _flush(self) -> None:
        while self._queue or self._waiters:
            batch, self._queue = self._queue, []
            waiters, self._waiters = self._waiters, []
            fault = await self._attempt(batch) if batch else None
            if fault:  # Those who came during the attempt may be waiting for one of its rows.
                waiters, self._waiters = [*waiters, *self._waiters], []
            for waiter in waiters:
                _settle(waiter, None, fault)
            if fault and self._queue and not self._closing:
                await asyncio.sleep(_RETRY_SECONDS)
        self._flusher = None

    async def _attempt(self, batch: list[_Put | _Change]) -> Exception | None:
        """Commit a batch. Give the fault if any of its rows is not stored, so that nobody is told that it is."""
        changes = [write for write in batch if isinstance(write, _Change)]
        try:
            values = await self._commit_in_time(batch)
        except StoreError as fault:
            log.error("%s", fault)
            for change in changes:
                _settle(change.done, None, fault)
            if not self._closing:
                self._queue[:0] = _newest_that_fit([write for write in batch if isinstance(write, _Put)])
            return fault
        except Exception as error:
            if len(batch) > 1:  # One bad write must not take the others with it.
                middle = len(batch) // 2
                faults = [await self._attempt(half) for half in (batch[:middle], batch[middle:])]
                return faults[0] or faults[1]
            if changes:
                _settle(changes[0].done, None, error)
                return None
            refusal = StoreError(f"The master's store refused a row: {getattr(error, 'orig', error)}")
            log.error("%s", refusal)
            return refusal
        for change, value in zip(changes, values, strict=True):
            _settle(change.done, value, None)
        if any(map(_is_event, batch)):
            self.on_events()
        return None

    async def _commit_in_time(self, batch: list[_Put | _Change]) -> list[Any]:
        loop = asyncio.get_running_loop()
        commit = loop.run_in_executor(self._writer, self._commit, batch)
        if self._sockets:
            watchdog = loop.call_later(FROZEN_SECONDS, self._sockets.cut)
            commit.add_done_callback(lambda _: watchdog.cancel())
        return await commit

    def _commit(self, batch: list[_Put | _Change]) -> list[Any]:
        try:
            with postgres.write_turn(self.engine) if self.is_shared else self.engine.begin() as connection:
                return _write(connection, batch)
        except DBAPIError as error:
            if isinstance(error, IntegrityError | DataError | ProgrammingError) and not error.connection_invalidated:
                raise  # The fault of one write.
            raise self._fault("write to", error) from None


def _write(connection: Connection, batch: list[_Put | _Change]) -> list[Any]:
    """Rows between two changes go table by table, so that each table takes one statement."""
    values = []
    rows: dict[Table, list[Row]] = {}
    logs: dict[Table, list[Row]] = {events.TABLE: [], news.TABLE: []}

    def flush_rows() -> None:
        while rows:
            replace_rows(connection, *rows.popitem())

    for write in batch:
        if isinstance(write, _Change):
            flush_rows()
            values.append(write.function(connection, *write.args))
        else:
            (logs if write.table in logs else rows).setdefault(write.table, []).append(write.row)
    flush_rows()
    events.append(connection, logs[events.TABLE])
    news.append(connection, [row["message"] for row in logs[news.TABLE]])
    return values


def replace_rows(connection: Connection, table: Table, rows: list[Row]) -> None:
    if rows:
        connection.exec_driver_sql(upsert_sql(connection.dialect.name, table), rows)


def _is_event(write: _Put | _Change) -> bool:
    return write[0] is events.TABLE


def _newest_that_fit(puts: list[_Put]) -> list[_Put]:
    room = MAX_BACKLOG
    for kept, put in enumerate(reversed(puts)):
        room -= 500 + sum(len(value) for value in put.row.values() if isinstance(value, bytes))
        if room < 0:
            log.error("Dropped %d rows that waited for the store", len(puts) - kept)
            return puts[len(puts) - kept :]
    return puts


def _settle(future: asyncio.Future[Any], value: Any, error: Exception | None) -> None:
    if future.done():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(value)
