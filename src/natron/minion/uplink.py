"""A minion's one connection to a master: enrolment, login, heartbeats, and a reconnect loop that never gives up."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, Protocol

from natron.config import Config
from natron.data.backoff import Backoff
from natron.errors import LinkError, NatronError, RefusedError
from natron.ports import Answer, Operation
from natron.wire.connection import Connection
from natron.wire.credentials import Credentials, GetAuthority, NotAccepted, RenewCertificate
from natron.wire.direct import not_natron
from natron.wire.frames import LARGE_FRAME
from natron.wire.from_minion import LogInMinion
from natron.wire.masters import CONNECT_TIMEOUT, Address, master_addresses
from natron.wire.tls import client_context

log = logging.getLogger(__name__)

KEEPALIVE = 20.0
FIRST_RETRY, LONGEST_RETRY = 0.25, 10.0
ANSWER_TIMEOUT = 120.0
"""For enrolment and login, which a master in a reconnect storm queues."""
_ENROL_WAIT = 10


class UplinkHandler(Protocol):
    """The minion that an uplink serves."""

    def login(self) -> LogInMinion:
        """With the grains and jobs as they are now."""

    def logged_in(self) -> None: ...

    def receive(self, op: str, params: dict[str, Any]) -> Any:
        """Handle a message from the master."""


def check_link_settings(opts: Config) -> None:
    """Refuse at start-up what no retry would mend."""
    master_addresses(opts)
    Credentials(opts)


class Uplink:
    def __init__(self, opts: Config, handler: UplinkHandler) -> None:
        self.address: Address | None = None
        """The master that is connected."""
        self.trouble: NatronError | None = None
        """Why none is."""
        self.has_tried = asyncio.Event()
        """Set once it has logged in, offered its key, or failed with every master."""
        self._opts = opts
        self._handler = handler
        self._credentials = Credentials(opts)
        self._keepalive = float(opts.link_keepalive or KEEPALIVE)
        self._connection: Connection | None = None
        self._up = asyncio.Event()
        self._must_enrol = False
        self._has_logged_in = False
        self._reported: set[str] = set()
        check_link_settings(opts)

    async def wait_until_up(self) -> Connection:
        while not self._connection or self._connection.is_closed:
            self._up.clear()
            await self._up.wait()
        return self._connection

    async def connection(self, wait: float) -> Connection:
        """The connection, once there is one within `wait` seconds."""
        try:
            async with asyncio.timeout(wait):
                return await self.wait_until_up()
        except TimeoutError:
            raise LinkError(self.trouble.message if self.trouble else "No master is connected") from None

    async def ask(self, operation: Operation[Answer], wait: float) -> Answer:
        return await (await self.connection(wait)).ask(operation)

    def notify(self, notice: Operation[None]) -> None:
        """Tell the master, if one is connected."""
        if self._connection:
            self._connection.notify(notice)

    async def run(self) -> None:
        backoff = Backoff(FIRST_RETRY, LONGEST_RETRY, jitter=0.75)
        while True:
            for address in master_addresses(self._opts):
                began = time.monotonic()
                try:
                    await self._attend(address)
                except NotAccepted as error:
                    self.has_tried.set()
                    self._report(error)
                    if time.monotonic() - began > _ENROL_WAIT / 2:
                        backoff.reset()
                except NatronError as error:
                    self._report(error)
                except OSError as error:
                    self._report(LinkError(f"Cannot connect to {address}: {error}"))
                else:
                    if time.monotonic() - began > 1:
                        backoff.reset()
            self.has_tried.set()
            await asyncio.sleep(backoff.next_pause())

    async def _attend(self, address: Address) -> None:
        """Serve one master. Returns when a connection that had logged in is lost."""
        if self._credentials.has_certificate and not self._must_enrol:
            try:
                return await self._log_in_and_serve(address)
            except NatronError:
                if not self._must_enrol:
                    raise
        await self._enrol(address)  # It mends an expired certificate, and offers a deleted key again.
        try:
            return await self._log_in_and_serve(address)
        except NatronError:
            if self._must_enrol:  # Even a fresh certificate is refused.
                self._credentials.check_key()
            raise

    async def _log_in_and_serve(self, address: Address) -> None:
        async with self._connect(address, self._credentials.tls(certified=True)) as (connection, closed):
            try:
                login = self._handler.login()
                login.first, login.keepalive = not self._has_logged_in, self._keepalive
                answer = await self._ask(address, connection, login)
            except NatronError as error:
                # An expired certificate fails the handshake, and a deleted key the login.
                self._must_enrol = isinstance(error, RefusedError) or isinstance(connection.error, ssl.SSLError)
                raise
            self._come_up(address, connection)
            try:
                if answer["renew"]:
                    await self._renew(address)
                await self._keep_alive(connection, closed)
            finally:
                self._connection = self.address = None
            self._report(LinkError(f"Lost the master at {address}: {connection.error or 'it closed the connection'}"))

    def _come_up(self, address: Address, connection: Connection) -> None:
        log.log(logging.WARNING if self._has_logged_in else logging.INFO, "Connected to the master at %s", address)
        self._connection, self.address, self.trouble = connection, address, None
        self._has_logged_in = True
        self._reported.clear()
        self._up.set()
        self.has_tried.set()
        self._handler.logged_in()

    async def _enrol(self, address: Address) -> None:
        if not self._credentials.authorities:
            async with self._connect(address, client_context(None)) as (stranger, _):
                self._credentials.pin(await self._ask(address, stranger, GetAuthority()))
        enrolment = self._credentials.enrolment()
        async with self._connect(address, self._credentials.tls(certified=False)) as (connection, _):
            # The first answer comes at once, so that the log can say what the minion is waiting for.
            enrolment.wait = _ENROL_WAIT if isinstance(self.trouble, NotAccepted) else 0
            self._credentials.take(await self._ask(address, connection, enrolment))
        self._must_enrol = False

    async def _renew(self, address: Address) -> None:
        try:
            await self._enrol(address)
        except (NatronError, OSError) as error:
            log.warning("Cannot renew the certificate yet: %s", error)

    async def _keep_alive(self, connection: Connection, closed: asyncio.Event) -> None:
        while not closed.is_set():
            try:
                async with asyncio.timeout(self._keepalive):
                    await closed.wait()
            except TimeoutError:
                if time.monotonic() - connection.last_heard > 2.5 * self._keepalive:
                    connection.close(LinkError("it stopped answering"))
                connection.ask_for_heartbeat()

    @contextlib.asynccontextmanager
    async def _connect(self, address: Address, tls: ssl.SSLContext) -> AsyncIterator[tuple[Connection, asyncio.Event]]:
        handler = _ConnectionHandler(self._handler, lambda: self._renew(address))
        source = self._opts.source_address
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT):
                _, connection = await asyncio.get_running_loop().create_connection(
                    lambda: Connection(handler, tls, LARGE_FRAME), *address, local_addr=(source, 0) if source else None
                )
        except OSError as error:
            raise address.unreachable(error) from None
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(max(CONNECT_TIMEOUT, 3 * self._keepalive)):
                    await handler.settled.wait()
            if not connection.is_open:
                raise self._not_opened(address, connection)
            yield connection, handler.ended
        finally:
            connection.close()

    def _not_opened(self, address: Address, connection: Connection) -> NatronError:
        error = connection.error
        if isinstance(error, ssl.SSLCertVerificationError):
            return self._credentials.distrust(str(address))
        if isinstance(error, ssl.SSLError):
            if connection.tls and connection.tls.established:
                self._must_enrol = True
                return LinkError(f"The master at {address} refused this minion's certificate: {error.reason}")
            return not_natron(address, error)
        reason = error or ("it closed the connection" if connection.is_closed else "it did not answer in time")
        return LinkError(f"No greeting from the master at {address}: {reason}")

    async def _ask(self, address: Address, connection: Connection, operation: Operation[Answer]) -> Answer:
        try:
            async with asyncio.timeout(ANSWER_TIMEOUT):
                return await connection.ask(operation)
        except TimeoutError:
            raise LinkError(f"The master at {address} did not answer {operation.op} in time") from None

    def _report(self, error: NatronError) -> None:
        """Log each cause once for as long as it lasts."""
        self.trouble = error
        if error.message not in self._reported and len(self._reported) < 100:
            self._reported.add(error.message)
            log.log(logging.WARNING if isinstance(error, NotAccepted | LinkError) else logging.ERROR, "%s", error)


class _ConnectionHandler:
    def __init__(self, handler: UplinkHandler, renew: Callable[[], Awaitable[None]]) -> None:
        self._renew = renew
        self.settled = asyncio.Event()
        self.ended = asyncio.Event()
        self._handler = handler

    def opened(self, connection: Connection) -> None:
        self.settled.set()

    def handle(self, connection: Connection, op: str, params: dict[str, Any]) -> Any:
        assert connection.tls is not None
        if not connection.tls.peer_is_verified():
            raise RefusedError(f"{op} came from a master that has not proved itself")
        return self._renew() if op == RenewCertificate.op else self._handler.receive(op, params)

    def closed(self, connection: Connection) -> None:
        self.settled.set()
        self.ended.set()
