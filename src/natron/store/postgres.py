"""What a store needs in order to be shared: writers that take turns, commits that are never in doubt, and wake-ups."""

from __future__ import annotations

import contextlib
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from sqlalchemy import Connection, Engine, event, text
from sqlalchemy.exc import DBAPIError

# One lock for all writes gives SQLite's order of events and rules out deadlocks. Batching keeps it cheap.
# The timeout frees it from a master that has frozen or lost its network.
_TAKE_TURN = text(
    "SELECT pg_current_xact_id()::text, set_config('idle_in_transaction_session_timeout', '15s', true),"
    " pg_notify('natron', ''), pg_advisory_xact_lock(hashtext('natron/' || current_schema()))"
)
_OUTCOME = text("SELECT pg_xact_status(CAST(:id AS xid8))")
_DOUBT_SECONDS = 60


@contextlib.contextmanager
def write_turn(engine: Engine) -> Iterator[Connection]:
    """A transaction that raises only if it did not commit, even when the link breaks during the commit."""
    with engine.connect() as connection:
        transaction_id = connection.scalar(_TAKE_TURN)
        yield connection
        try:
            connection.commit()
        except DBAPIError as error:
            if not (error.connection_invalidated and _did_commit(engine, transaction_id)):
                raise


def _did_commit(engine: Engine, transaction_id: str) -> bool:
    deadline = time.monotonic() + _DOUBT_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(DBAPIError), engine.connect() as connection:
            try:
                outcome = connection.scalar(_OUTCOME, {"id": transaction_id})
            except DBAPIError as error:
                if not error.connection_invalidated:
                    return False  # After a crash, the server may never have heard of it.
                raise
            if outcome != "in progress":
                return outcome == "committed"
        time.sleep(0.2)
    return False


class Sockets:
    """An engine's connections. A database that is frozen still acknowledges packets, so no TCP timeout ends a wait."""

    def __init__(self, engine: Engine) -> None:
        self._open: set[Any] = set()
        event.listen(engine, "connect", lambda link, _: self._open.add(link))
        for name in ("close", "detach"):
            event.listen(engine, name, lambda link, _: self._open.discard(link))

    def cut(self) -> None:
        """End every wait for the database, as if the network had."""
        import psycopg

        for link in list(self._open):
            with contextlib.suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(link.fileno())) as sock:
                sock.shutdown(socket.SHUT_RDWR)


def listen(engine: Engine, wake: Callable[[], object], stop: threading.Event) -> None:
    """Call `wake` after any master's commit, until told to stop. Some are missed while the link is down."""
    import psycopg

    while not stop.is_set():
        with contextlib.suppress(DBAPIError, psycopg.Error), engine.connect() as connection:
            link = connection.connection.driver_connection
            assert isinstance(link, psycopg.Connection)
            connection.detach()
            link.autocommit = True
            link.execute("LISTEN natron")
            while not stop.is_set():
                for _ in link.notifies(timeout=0.5):
                    wake()
        stop.wait(1)
