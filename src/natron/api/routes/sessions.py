"""Logging in and out."""

from __future__ import annotations

import logging
import time
from typing import Any

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response

from natron.api.access import COOKIE, HEADER, LoggedIn, is_cross_site, source_of
from natron.api.formats import answer, checked, described, read_body
from natron.api.service import service_of
from natron.errors import CommandError, ConfigError
from natron.wire.from_operator import LogIn, LogOut, NewLogin

log = logging.getLogger(__name__)

open_routes, routes = APIRouter(), APIRouter()


class Credentials(msgspec.Struct):
    """Under the system `invitation`, the password is the code that `natron api --invite` printed."""

    eauth: str = ""
    username: str = ""
    password: str = ""
    token: str | None = None
    """The password, under the name that some modules of `_auth` give it."""
    token_expire: float | None = None


async def new_session(request: Request, fields: Any) -> NewLogin:
    given = checked(fields[0] if isinstance(fields, list) and len(fields) == 1 else fields, Credentials)
    try:
        return await service_of(request).unrestricted.ask(
            LogIn(
                given.eauth,
                given.username,
                given.password or given.token or "",
                lifetime=given.token_expire,
                source=source_of(request),
            )
        )
    except (CommandError, ConfigError) as error:  # The details name files and servers, and the caller is a stranger.
        log.error("A login could not be checked: %s", error)
        raise HTTPException(503, "The login could not be checked, and the API's log says why") from None


def _cookie_terms(request: Request) -> dict[str, Any]:
    settings = service_of(request).settings
    secure = request.url.scheme == "https"
    return {"path": f"{settings.root_prefix}/", "secure": secure, "httponly": True, "samesite": "strict"}


@open_routes.get("/login")
async def ask_for_login(request: Request) -> Response:
    """Says that a login is needed, and which systems take one."""
    systems = sorted(service_of(request).opts.external_auth)
    return answer(request, {"status": None, "return": "Please log in", "eauth": systems})


@open_routes.post("/login", openapi_extra=described(Credentials))
async def log_in(request: Request) -> Response:
    """Gives a token, in the body, in the X-Auth-Token header and as a cookie."""
    session = await new_session(request, await read_body(request))
    response = answer(request, {"return": [session]})
    response.headers[HEADER] = session["token"]
    # Another site must not be able to log a browser in as somebody of its choosing.
    if service_of(request).settings.enable_sessions and not is_cross_site(request):
        seconds = int(session["expire"] - time.time()) + 1
        response.set_cookie(COOKIE, session["token"], max_age=seconds, **_cookie_terms(request))
    return response


@open_routes.post("/token", openapi_extra=described(Credentials))
async def make_token(request: Request) -> Response:
    """Gives a token, and sets no cookie."""
    session = await new_session(request, await read_body(request))
    return answer(request, [{**session, "name": session["user"]}])


@routes.get("/session")
async def describe_session(request: Request, login: LoggedIn) -> Response:
    """Whose token this is, what it may do, and when it expires."""
    return answer(request, {"return": [login.session]})


@routes.post("/logout")
async def log_out(request: Request, login: LoggedIn) -> Response:
    """Revokes the token."""
    await login.service.unrestricted.ask(LogOut(login.token, login.source))
    response = answer(request, {"return": "Your token has been cleared"})
    response.delete_cookie(COOKIE, **_cookie_terms(request))
    return response
