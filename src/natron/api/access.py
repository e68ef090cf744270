"""Finds a request's token. The master alone decides what that token may do."""

from __future__ import annotations

from typing import Annotated, Any, NoReturn
from urllib.parse import urlsplit

from fastapi import Depends, Request
from fastapi.security import APIKeyHeader

from natron.api.service import service_of
from natron.errors import RefusedError
from natron.wire.asynchronous import AsyncFleet
from natron.wire.from_operator import Authorise, DescribeLogin, LoginTerms, NoteRefusal

COOKIE, HEADER = "session_id", "X-Auth-Token"


class Login:
    """Somebody whose token was valid when the request came."""

    def __init__(self, request: Request, token: str, session: LoginTerms) -> None:
        self.token = token
        self.session = session
        self.user = session["user"]
        self.service = service_of(request)
        self.source = source_of(request)
        self.fleet = AsyncFleet(self.service.link, {"token": token, "source": self.source})
        """The master, with this login's permissions."""

    async def require(self, runner: str, *args: Any) -> None:
        """Refuse unless the access list allows this runner. Ask before using `service.unrestricted` for a user."""
        await self.fleet.ask(Authorise(area="runner", fun=runner, args=args))

    async def refuse(self, reason: str, hint: str) -> NoReturn:
        await self.service.unrestricted.ask(NoteRefusal(self.user, reason, self.source))
        raise RefusedError(reason, hint=hint)


def source_of(request: Request) -> str:
    return request.client.host if request.client else "unknown"


def is_cross_site(request: Request) -> bool:
    """Whether a browser made this request for another origin's page. Programs send neither header."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Over plain HTTP a browser sends only these.
    page = request.headers.get("origin") or request.headers.get("referer")
    try:
        return page is not None and urlsplit(page).netloc != request.headers.get("host")
    except ValueError:
        return True


async def with_token(request: Request, token: str) -> Login:
    session = await service_of(request).unrestricted.ask(DescribeLogin(token, source=source_of(request)))
    return Login(request, token, session)


async def authenticate(request: Request, token: str | None) -> Login:
    """With no token given, the cookie is used. A browser sends that unasked, so only our own pages may rely on it."""
    if token or not service_of(request).settings.enable_sessions:
        return await with_token(request, token or "")
    login = await with_token(request, request.cookies.get(COOKIE, ""))
    if is_cross_site(request):
        await login.refuse("A cookie does not count on a request from another site", f"Send the {HEADER} header")
    return login


TokenHeader = Annotated[str | None, Depends(APIKeyHeader(name=HEADER, auto_error=False))]


async def logged_in(request: Request, token: TokenHeader) -> Login:
    """An event stream may have its token in the query, since a browser's EventSource sends no headers."""
    if not token and request.method == "GET" and request.url.path.endswith("/events"):
        token = request.query_params.get("token") or request.query_params.get("salt_token")
    return await authenticate(request, token)


LoggedIn = Annotated[Login, Depends(logged_in)]
