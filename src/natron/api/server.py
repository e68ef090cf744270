"""Serves the API over HTTPS until it is told to stop."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
import socket
from collections.abc import Callable

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from natron.api.app import create_app
from natron.api.service import Service
from natron.api.settings import Settings
from natron.config import Config
from natron.data.replacing import replacing
from natron.errors import ConfigError
from natron.wire.child import in_child
from natron.wire.local import allow_many_sockets

log = logging.getLogger(__name__)

_MAX_CONNECTIONS = 4096
_SHUTDOWN_SECONDS = 3
_IDLE_SECONDS = 30


class _ImpatientProtocol(H11Protocol):
    """h11 bounds the size of a request's headers, and this the time that they may take."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check = self.loop.call_later(_IDLE_SECONDS, self._close_if_stalled, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._check.cancel()
        super().connection_lost(exc)

    def _close_if_stalled(self, last_answered: object) -> None:
        is_waiting = self.cycle is None or self.cycle.response_complete
        if is_waiting and self.cycle is last_answered:
            self.transport.close()
        else:
            self._check = self.loop.call_later(
                _IDLE_SECONDS, self._close_if_stalled, self.cycle if is_waiting else None
            )


def bind(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        reason = f"Cannot listen on {settings.host} port {settings.port}: {error.strerror}"
        raise ConfigError(reason, hint="Check host and port under rest_cherrypy") from None


def serve(opts: Config, settings: Settings, listener: socket.socket, ready: Callable[[], None]) -> None:
    certificate, key = (None, None) if settings.disable_ssl else _certificate(opts, settings)
    config = uvicorn.Config(
        create_app(Service(opts, settings)),
        http=_ImpatientProtocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=bool(settings.trusted_proxies),
        forwarded_allow_ips=settings.trusted_proxies,
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        ssl_ca_certs=settings.ssl_chain or None,
        ssl_keyfile_password="",
    )
    try:
        config.load()
    except OSError as error:
        raise ConfigError(f"Cannot use the certificate {certificate} with the key {key}: {error}") from None
    allow_many_sockets()
    server = uvicorn.Server(config)
    for number in (signal.SIGTERM, signal.SIGINT):  # uvicorn raises the signal again once it has stopped.
        signal.signal(number, server.handle_exit)
    if not opts.netapi_enable_clients:
        log.warning("The setting netapi_enable_clients is empty, so every command will be refused")
    log.info("The API is listening at %s", settings.url)
    ready()
    server.run([listener])


def _certificate(opts: Config, settings: Settings) -> tuple[str, str]:
    """The configured certificate and key, or else a self-signed pair that is made once."""
    if settings.ssl_crt:
        return settings.ssl_crt, settings.ssl_key or settings.ssl_crt
    certificate, key = (os.path.join(opts.paths.ensure(opts.paths.pki), name) for name in ("api.crt", "api.key"))
    if not (os.path.exists(certificate) and os.path.exists(key)):
        [pair] = in_child("natron.wire.certificates:self_signed", [[settings.hosts]])
        for path, pem in zip((key, certificate), pair, strict=True):
            with replacing(path) as file:
                file.write(pem.encode())
    log.warning("There is no ssl_crt, so the API's certificate is self-signed. Give clients %s", certificate)
    return certificate, key
