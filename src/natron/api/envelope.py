"""What surrounds every request: protective headers, measurements and the access log."""

from __future__ import annotations

import logging
import time
from urllib.parse import quote

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from natron.api.service import Service
from natron.logs.handlers import LogFile

_ALWAYS = [(b"x-content-type-options", b"nosniff"), (b"referrer-policy", b"same-origin")]
_NOTHING_ELSE = b"default-src 'none'; base-uri 'none'; frame-ancestors 'none'"
_OWN_FILES = b"; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; form-action 'self'"
_FOR_DATA = [*_ALWAYS, (b"content-security-policy", _NOTHING_ELSE), (b"cache-control", b"no-store")]
_FOR_CONSOLE = [*_ALWAYS, (b"content-security-policy", _NOTHING_ELSE + _OWN_FILES), (b"cache-control", b"no-cache")]
_FOR_USERS_FILES = [*_ALWAYS, (b"x-frame-options", b"SAMEORIGIN")]


class Envelope:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._measures = app, service.measures
        settings = service.settings
        self._prefix = settings.root_prefix
        served = ((settings.static, settings.static_path), (settings.app, settings.app_path))
        self._users_paths = tuple(f"{path}/" for source, path in served if source)
        self._access_log = LogFile(settings.log_access_file) if settings.log_access_file else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, path = time.monotonic(), scope["path"].removeprefix(self._prefix)
        if path.startswith("/console/"):
            headers = _FOR_CONSOLE
        elif f"{path}/".startswith(self._users_paths):
            headers = _FOR_USERS_FILES
        else:  # Salt's clients write a path with or without its last slash, and few follow a redirect.
            headers, scope["path"] = _FOR_DATA, scope["path"].rstrip("/") if path.strip("/") else f"{self._prefix}/"

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *headers]
                self._note(scope, message["status"], time.monotonic() - began)
            await send(message)

        self._measures.in_flight += 1
        try:
            await self._app(scope, receive, sending)
        finally:
            self._measures.in_flight -= 1

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        self._measures.answered(getattr(scope.get("route"), "name", None) or "other", status, seconds)
        if self._access_log:  # The query is left out, since it may hold a token.
            when, request = time.strftime("%d/%b/%Y:%H:%M:%S %z"), f"{scope['method']} {quote(scope['path'])}"
            line = f'{(scope["client"] or "-")[0]} - - [{when}] "{request} HTTP/{scope["http_version"]}" {status} -'
            self._access_log.emit(logging.makeLogRecord({"msg": line}))
