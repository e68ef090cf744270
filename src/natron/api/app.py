"""The route table, and how faults become answers."""

from __future__ import annotations

import logging
import os

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from natron import __version__
from natron.api.access import HEADER, logged_in
from natron.api.envelope import Envelope
from natron.api.formats import answer
from natron.api.routes import commands, console, events, sessions, status
from natron.api.service import Service, service_of
from natron.errors import AuthenticationError, LinkError, NatronError, RefusedError, ThrottledError

log = logging.getLogger(__name__)

ROUTERS: list[APIRouter] = [sessions.routes, commands.routes, events.routes, console.routes]
"""Every route of these needs a valid token, whether or not it asks for one."""
OPEN_ROUTERS: list[APIRouter] = [sessions.open_routes, commands.open_routes, status.open_routes]
"""These routes are public, or check credentials in a way of their own."""

_CONSOLE = os.path.join(os.path.dirname(__file__), "console")
_STATUSES = ((AuthenticationError, 401), (ThrottledError, 429), (RefusedError, 403), (LinkError, 503))


def create_app(service: Service) -> FastAPI:
    settings, prefix = service.settings, service.settings.root_prefix
    # FastAPI's documentation pages would load scripts from elsewhere.
    app = FastAPI(
        title="Natron", version=__version__, openapi_url=f"{prefix}/openapi.json", docs_url=None, redoc_url=None
    )
    app.state.service = service
    for router in ROUTERS:
        app.include_router(router, prefix=prefix, dependencies=[Depends(logged_in)])
    for router in OPEN_ROUTERS:
        app.include_router(router, prefix=prefix)
    app.include_router(events.hooks, prefix=prefix + settings.webhook_url)
    app.mount(f"{prefix}/console", StaticFiles(directory=_CONSOLE, html=True), "console")
    if settings.static:
        app.mount(prefix + settings.static_path, StaticFiles(directory=settings.static), "static")
    if settings.app:
        for rest in ("", "/{rest:path}"):
            app.add_route(prefix + settings.app_path + rest, _users_app, include_in_schema=False)
    for kind in (NatronError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)
    if settings.cors_origins:  # Tokens only: other origins are never allowed cookies.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=[HEADER, "Cache-Control", "Last-Event-ID"],
        )
    app.add_middleware(Envelope, service=service)
    return app


async def _users_app(request: Request) -> Response:
    return FileResponse(service_of(request).settings.app, media_type="text/html")


async def _explain(request: Request, error: Exception) -> Response:
    code, reason, hint = 500, "This is a bug in Natron, and the API's log has the details", None
    if isinstance(error, HTTPException):
        code, reason = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        code, reason = 400, "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
    elif isinstance(error, NatronError):
        # The master sends a plain NatronError for a fault of its own, such as a store that is down.
        usual = 500 if type(error) is NatronError else 400
        code = next((code for kind, code in _STATUSES if isinstance(error, kind)), usual)
        reason, hint = error.message, error.hint
        if code >= 500:
            log.error("%s", error)
    response = answer(request, {"status": code, "return": reason} | ({"hint": hint} if hint else {}), code)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response
