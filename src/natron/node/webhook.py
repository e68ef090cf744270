"""The `webhook` engine: turns each HTTP POST into an event. It asks for no login, so it starts on loopback."""

from __future__ import annotations

import logging
import socket
import ssl
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Annotated, Any, NoReturn
from urllib.parse import unquote

import msgspec

from natron.data.secrets import MASK
from natron.errors import ConfigError, LimitError, NatronError
from natron.sdk.context import Context

log = logging.getLogger(__name__)

_LARGEST_BODY = 1 << 20
_CALLERS_AT_ONCE = 64
_CREDENTIALS = ("Authorization", "Proxy-Authorization", "Cookie")


class _Settings(msgspec.Struct, forbid_unknown_fields=True):
    address: str | None = None
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] = 5000
    ssl_crt: str | None = None
    ssl_key: str | None = None


def serve(ctx: Context, given: dict[str, Any]) -> NoReturn:
    try:
        settings = msgspec.convert(given, _Settings, strict=False)
    except msgspec.ValidationError as error:
        raise ConfigError(f"The settings of the webhook engine are wrong: {error}") from None
    turn = threading.Lock()

    def send(tag: str, data: dict[str, Any]) -> None:
        with turn:
            ctx.call("event.fire_master", data, tag)

    try:
        server = _Server(settings, send)
    except OSError as error:
        raise ConfigError(f"The webhook engine cannot listen on port {settings.port}: {error}") from None
    with server:
        while True:
            server.handle_request()


def _tls(settings: _Settings) -> ssl.SSLContext | None:
    if not (settings.ssl_crt or settings.ssl_key):
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.ssl_crt or "", settings.ssl_key)
    except OSError as error:
        raise ConfigError(f"The webhook engine cannot use its ssl_crt and ssl_key: {error}") from None
    return context


class _Server(ThreadingHTTPServer):
    request_queue_size = _CALLERS_AT_ONCE

    def __init__(self, settings: _Settings, send: Callable[[str, dict[str, Any]], None]) -> None:
        self.send = send
        self._tls = _tls(settings)
        self._room = threading.Semaphore(_CALLERS_AT_ONCE)
        address = settings.address or "127.0.0.1"
        is_dual = address == "::" and socket.has_dualstack_ipv6()
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        super().__init__(("", 0), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = socket.create_server((address, settings.port), family=family, dualstack_ipv6=is_dual)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._room.acquire()
        super().process_request(request, client_address)

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Runs in the caller's own thread, so a slow handshake delays nobody else."""
        try:
            request.settimeout(30)
            with self._tls.wrap_socket(request, server_side=True) if self._tls else request as connection:
                super().finish_request(connection, client_address)
        except OSError as error:
            log.debug("A webhook from %s broke off: %s", client_address[0], error)
        finally:
            self._room.release()


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        self.send_response(self._take())
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_GET(self) -> None:
        self.send_error(HTTPStatus.METHOD_NOT_ALLOWED)

    def _take(self) -> HTTPStatus:
        """OK means that the master has stored the event."""
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not length.isdecimal():
            return HTTPStatus.LENGTH_REQUIRED
        if len(length) > 9 or int(length) > _LARGEST_BODY:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        body, path = self.rfile.read(int(length)), unquote(self.path.partition("?")[0])
        if len(body) < int(length) or not path.startswith("/") or not path.isprintable():
            return HTTPStatus.BAD_REQUEST
        headers = {name.title(): MASK if name.title() in _CREDENTIALS else each for name, each in self.headers.items()}
        text = body.decode(errors="replace")
        try:
            self.server.send(
                f"salt/engines/hook{path}", {"headers": headers, "body": text if text.encode() == body else body}
            )
        except NatronError as error:
            log.error("A webhook was not passed on: %s", error)
            is_large = isinstance(error, LimitError)
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE if is_large else HTTPStatus.SERVICE_UNAVAILABLE
        return HTTPStatus.OK

    def log_message(self, format: str, *args: Any) -> None:
        """A webhook's path is often its password, so requests are not logged."""
