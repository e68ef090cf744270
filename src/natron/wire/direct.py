"""The link that `natron call` opens to a master, with the minion's own key and no daemon."""

from __future__ import annotations

import contextlib
import socket
import ssl
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from natron.config import Config
from natron.errors import LinkError, RefusedError
from natron.ports import Answer, Link, Operation
from natron.wire.blocking import BlockingLink, Frozen
from natron.wire.credentials import Credentials, GetAuthority
from natron.wire.masters import CONNECT_TIMEOUT, Address, master_addresses
from natron.wire.tls import MASTER_NAME, client_context

_PATIENCE = 60.0
"""Longer than for a local daemon, since a network may drop out for a while."""


class DirectLink(Link):
    """Connects on first use, to the first master that answers, and enrols if it must."""

    def __init__(self, opts: Config) -> None:
        self._opts = opts
        self._credentials = Credentials(opts)
        self._is_proven = False

    def request(self, op: str, /, **params: Any) -> Any:
        if not self._is_proven and self._credentials.has_certificate:
            # The certificate may have expired, or the key been deleted. Enrolling mends the one and explains the other.
            try:
                answer = self._link.request(op, **params)
            except Frozen:
                raise
            except (LinkError, RefusedError):
                vars(self).pop("_link", None)
            else:
                self._is_proven = True
                return answer
        is_first = not self._is_proven
        self._enrol_once()
        try:
            return self._link.request(op, **params)
        except LinkError:
            if is_first:  # Even a fresh certificate may have been refused.
                self._credentials.check_key()
            raise

    def stream(self, op: str, /, **params: Any) -> Iterator[Any]:
        self._enrol_once()
        return self._link.stream(op, **params)

    def ask_as_stranger(self, operation: Operation[Answer], *, verified: bool) -> Answer:
        """With no certificate. Unless the master is to be `verified`, anyone may answer."""
        tls = self._credentials.tls(certified=False) if verified else client_context(None)
        with contextlib.closing(self._open(tls)) as link:
            return link.ask(operation)

    @cached_property
    def _link(self) -> BlockingLink:
        return self._open(self._credentials.tls(certified=True))

    def _enrol_once(self) -> None:
        if self._is_proven:
            return
        if not self._credentials.authorities:
            self._credentials.pin(self.ask_as_stranger(GetAuthority(), verified=False))
        self._credentials.take(self.ask_as_stranger(self._credentials.enrolment(), verified=True))
        self._is_proven = True

    def _open(self, tls: ssl.SSLContext) -> BlockingLink:
        return BlockingLink(partial(self._connect_to_any, tls), "the master", _PATIENCE)

    def _connect_to_any(self, tls: ssl.SSLContext) -> socket.socket:
        *others, last = master_addresses(self._opts)
        for address in others:
            with contextlib.suppress(LinkError):
                return self._connect(address, tls)
        return self._connect(last, tls)

    def _connect(self, address: Address, tls: ssl.SSLContext) -> socket.socket:
        try:
            sock = socket.create_connection(address, CONNECT_TIMEOUT)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            secure = tls.wrap_socket(sock, server_hostname=MASTER_NAME)
        except ssl.SSLCertVerificationError:
            raise self._credentials.distrust(str(address)) from None
        except ssl.SSLError as error:
            raise not_natron(address, error) from None
        except OSError as error:
            raise address.unreachable(error) from None
        return secure


def not_natron(address: Address, error: ssl.SSLError) -> LinkError:
    return LinkError(
        f"TLS with {address} failed: {error.reason or error}",
        hint="A Salt master cannot serve a Natron minion: check that master_port is Natron's",
    )
