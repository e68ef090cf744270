"""Serves the API over HTTPS until it is told to stop."""

from __future__ import annotations

import logging
import os
import signal
import socket
from collections.abc import Callable

import uvicorn

from natron.api.app import create_app
from natron.api.service import Service
from natron.api.settings import Settings
from natron.config import Config
from natron.errors import ConfigError
from natron.wire.child import in_child

log = logging.getLogger(__name__)

_MAX_CONNECTIONS = 4096
_SHUTDOWN_SECONDS = 3


def bind(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        reason = f"Cannot listen on {settings.host} port {settings.port}: {error.strerror}"
        raise ConfigError(reason, hint="Check host and port under rest_cherrypy") from None
    return listener


def serve(opts: Config, settings: Settings, listener: socket.socket, ready: Callable[[], None]) -> None:
    certificate, key = (None, None) if settings.disable_ssl else _certificate(opts, settings)
    config = uvicorn.Config(
        create_app(Service(opts, settings)),
        http="h11",  # It bounds the size of headers.
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=bool(settings.trusted_proxies),
        forwarded_allow_ips=settings.trusted_proxies,
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_keep_alive=30,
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
    server = uvicorn.Server(config)
    for number in (signal.SIGTERM, signal.SIGINT):  # uvicorn raises the signal again once it has stopped.
        signal.signal(number, server.handle_exit)
    if not opts["netapi_enable_clients"]:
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
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="ascii") as file:
                file.write(pem)
    log.warning("There is no ssl_crt, so the API's certificate is self-signed. Give clients %s", certificate)
    return certificate, key
