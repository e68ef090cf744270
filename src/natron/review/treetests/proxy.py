"""A root's only way out: an HTTP proxy to the hosts that the user names, reached through a Unix socket."""

from __future__ import annotations

import contextlib
import select
import socket
import socketserver
import threading
from collections.abc import Collection, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple
from urllib.parse import urlsplit

from natron.errors import UsageError

_PATIENCE = 30


class Address(NamedTuple):
    host: str
    port: int


def addresses(word: str) -> list[Address]:
    """`HOST:PORT`, or the ports of HTTP and HTTPS on `HOST`."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(f"//{word}")
        if parts.hostname and parts.netloc == word and "@" not in word:
            return [Address(parts.hostname, port) for port in ([parts.port] if parts.port else (80, 443))]
    raise UsageError(f"'{word}' is not a host", hint="Write it as deb.debian.org, or mirror.example.com:8080")


@contextlib.contextmanager
def serving(path: str, allowed: Collection[Address]) -> Iterator[set[Address]]:
    """Serve outside the root. Gives the set in which refused addresses gather."""
    refused: set[Address] = set()

    class Handler(BaseHTTPRequestHandler):
        rbufsize = 0  # What follows the headers is for `_relay`.

        def do_GET(self) -> None:
            url = urlsplit(self.path)
            with self._connection(Address(url.hostname or "", url.port or 80)) as far:
                if far:
                    # One request for each connection, since the next may be meant for another host.
                    kept = [each for each in self.headers.items() if not each[0].lower().endswith("connection")]
                    first = f"{self.command} {url.path or '/'}{url.query and '?'}{url.query} {self.request_version}"
                    lines = [first, *(f"{key}: {value}" for key, value in kept), "Connection: close", "", ""]
                    far.sendall("\r\n".join(lines).encode("latin-1"))
                    _relay(self.connection, far)

        do_HEAD = do_POST = do_GET

        def do_CONNECT(self) -> None:
            url = urlsplit(f"//{self.path}")
            with self._connection(Address(url.hostname or "", url.port or 443)) as far:
                if far:
                    self.send_response_only(HTTPStatus.OK)
                    self.end_headers()
                    _relay(self.connection, far)

        @contextlib.contextmanager
        def _connection(self, address: Address) -> Iterator[socket.socket | None]:
            far = None
            if address not in allowed:
                refused.add(address)
                self.send_error(HTTPStatus.FORBIDDEN, "Not named by --allow-host")
            else:
                try:
                    far = socket.create_connection(address, _PATIENCE)
                except OSError as error:
                    self.send_error(HTTPStatus.BAD_GATEWAY, error.strerror)
            with far or contextlib.nullcontext():
                yield far

        def handle(self) -> None:
            with contextlib.suppress(OSError, ValueError):
                super().handle()

        def log_message(self, format: str, *args: object) -> None:
            """The state that made the request reports its failure."""

    with socketserver.ThreadingUnixStreamServer(path, Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield refused
        finally:
            server.shutdown()


def forward(listener: socket.socket, path: str) -> None:
    """Inside the root, hand each connection on to the proxy."""

    def hand_on(near: socket.socket) -> None:
        with near, socket.socket(socket.AF_UNIX) as far, contextlib.suppress(OSError):
            far.connect(path)
            _relay(near, far)

    while True:
        threading.Thread(target=hand_on, args=[listener.accept()[0]], daemon=True).start()


def _relay(near: socket.socket, far: socket.socket) -> None:
    """Copy both ways until the far end has finished."""
    far.settimeout(None)
    other = {near: far, far: near}
    while far in other:
        for source in select.select(list(other), [], [])[0]:
            if data := source.recv(65536):
                other[source].sendall(data)
            else:
                other.pop(source).shutdown(socket.SHUT_WR)
