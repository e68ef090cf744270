"""The master's `rest_cherrypy` section, checked."""

from __future__ import annotations

import os
import socket
from typing import Annotated

import msgspec

from natron.config import Config
from natron.errors import ConfigError, did_you_mean

_UrlPath = Annotated[str, msgspec.Meta(pattern=r"^[\w./~-]*\Z")]
_HARMLESS = {"debug", "thread_pool", "socket_queue_size", "expire_responses", "collect_stats"}
_ANY_ADDRESS = ("0.0.0.0", "::")
LARGEST_BODY = 12 << 20
"""What a job's arguments may take, so the most that `max_request_body_size` can usefully be."""


class Settings(msgspec.Struct, frozen=True):
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] = 8000
    host: str = "0.0.0.0"
    disable_ssl: bool = False
    ssl_crt: str = ""
    ssl_key: str = ""
    ssl_chain: str = ""
    root_prefix: _UrlPath = ""
    max_request_body_size: Annotated[int, msgspec.Meta(ge=0)] = 1 << 20
    enable_sessions: bool = True
    webhook_url: _UrlPath = "/hook"
    webhook_disable_auth: bool = False
    stats_disable_auth: bool = False
    static: str = ""
    static_path: _UrlPath = "/static"
    app: str = ""
    app_path: _UrlPath = "/app"
    log_access_file: str = ""
    log_error_file: str = ""
    cors_origins: list[str] = []
    trusted_proxies: list[str] = []

    @property
    def body_limit(self) -> int:
        return min(self.max_request_body_size or LARGEST_BODY, LARGEST_BODY)

    @property
    def hosts(self) -> list[str]:
        """The names that this server may be reached by, best first."""
        bound = [] if self.host in _ANY_ADDRESS else [self.host]
        return list(dict.fromkeys([*bound, socket.getfqdn(), socket.gethostname(), "localhost", "127.0.0.1", "::1"]))

    @property
    def url(self) -> str:
        host = socket.getfqdn() if self.host in _ANY_ADDRESS else self.host
        host = f"[{host}]" if ":" in host else host
        return f"{'http' if self.disable_ssl else 'https'}://{host}:{self.port}{self.root_prefix}"


def read_settings(opts: Config) -> Settings:
    """With no section at all, the API serves this machine alone."""
    section = opts.rest_cherrypy or {"host": "127.0.0.1"}
    for key in section.keys() - {*Settings.__struct_fields__, *_HARMLESS}:
        raise ConfigError(
            f"rest_cherrypy has no setting '{key}'", hint=did_you_mean(str(key), Settings.__struct_fields__)
        )
    try:
        settings = msgspec.convert({k: v for k, v in section.items() if v is not None}, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise ConfigError(f"rest_cherrypy is wrong: {error}") from None
    urls = {key: _url_path(getattr(settings, key)) for key in ("root_prefix", "webhook_url", "static_path", "app_path")}
    for key, path in urls.items():
        if not path and key != "root_prefix":
            raise ConfigError(f"rest_cherrypy:{key} cannot be the API's own root")
    files = ["app", "static"] + ["ssl_crt", "ssl_key", "ssl_chain"] * (not settings.disable_ssl)
    for key in files:
        if (path := getattr(settings, key)) and not (os.path.isdir if key == "static" else os.path.isfile)(path):
            raise ConfigError(f"rest_cherrypy:{key} names {path}, which is not there")
    if settings.ssl_key and not settings.ssl_crt and not settings.disable_ssl:
        raise ConfigError("rest_cherrypy has an ssl_key but no ssl_crt")
    # A daemon leaves its working folder.
    absolute = {key: os.path.abspath(path) for key in [*files, "log_access_file"] if (path := getattr(settings, key))}
    return msgspec.structs.replace(settings, **urls, **absolute)


def _url_path(text: str) -> str:
    return f"/{text.strip('/')}".rstrip("/")
