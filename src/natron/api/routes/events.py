"""Events out, as a stream, and in, from webhooks."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Header, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse

from natron.api.access import HEADER, LoggedIn, Login, TokenHeader, authenticate
from natron.api.formats import answer, as_json, media_type, parse, read_text
from natron.api.service import service_of
from natron.errors import LimitError, NatronError
from natron.wire.fleet import ReadEvents
from natron.wire.frames import unpack
from natron.wire.from_operator import DescribeLogin, GetEventCursor, PublishEvent

routes, hooks = APIRouter(), APIRouter()

MAX_STREAMS = 500
_QUIET_SECONDS = 15


def event_stream(login: Login, items: AsyncGenerator[Any, None], written: Callable[[Any], str]) -> Response:
    """Server-sent events, for as long as the login lasts. `written` gives the text for one item."""
    if login.service.measures.streams >= MAX_STREAMS:
        raise HTTPException(429, f"{MAX_STREAMS} event streams are already open")
    headers = {"X-Accel-Buffering": "no"}
    return StreamingResponse(_kept_alive(login, items, written), media_type="text/event-stream", headers=headers)


async def _kept_alive(
    login: Login, items: AsyncGenerator[Any, None], written: Callable[[Any], str]
) -> AsyncGenerator[str, None]:
    ready: asyncio.Queue[str | None] = asyncio.Queue(1)

    async def fetch() -> None:
        with contextlib.suppress(NatronError):  # The reader reconnects, and is then told the cause.
            async with contextlib.aclosing(items):
                async for item in items:
                    await ready.put(written(item))
        await ready.put(None)

    fetching = asyncio.create_task(fetch())
    login.service.measures.streams += 1
    try:
        text: str | None = "retry: 400\n\n"
        checked = time.monotonic()
        while text is not None:
            yield text
            try:
                async with asyncio.timeout(_QUIET_SECONDS):
                    text = await ready.get()
            except TimeoutError:
                text = None if fetching.done() else ": quiet\n\n"
            if time.monotonic() - checked >= _QUIET_SECONDS:  # A busy stream ends with its login too.
                text, checked = text if await _lasts(login) else None, time.monotonic()
    finally:
        login.service.measures.streams -= 1
        fetching.cancel()


async def _lasts(login: Login) -> bool:
    try:
        await login.service.unrestricted.ask(DescribeLogin(login.token, login.source))
    except NatronError:
        return False
    return True


@routes.get("/events")
async def read_events(
    login: LoggedIn,
    tag: Annotated[list[str], Query(max_length=100, description="Only events whose tags match these globs")] = ["*"],  # noqa: B006
    last_event_id: Annotated[int | None, Header(ge=0, lt=1 << 63, description="Resume after this event")] = None,
) -> Response:
    """The events that this login may see, as server-sent events."""
    after = await login.fleet.ask(GetEventCursor()) if last_event_id is None else last_event_id
    return event_stream(login, login.fleet.follow(ReadEvents(patterns=tag, after=after)), _written)


def _written(page: list[list[Any]]) -> str:
    return "".join(
        f"id: {event_id}\ntag: {' '.join(tag.splitlines())}\ndata: {as_json({'tag': tag, 'data': unpack(data)})}\n\n"
        for event_id, tag, data in page
    )


@hooks.post("")
async def hook(request: Request, token: TokenHeader) -> Response:
    """Sends the request as the event `salt/netapi/hook`. It needs `@hook`, unless `webhook_disable_auth` is set."""
    return await tagged_hook(request, token, "")


@hooks.post("/{path:path}")
async def tagged_hook(request: Request, token: TokenHeader, path: str) -> Response:
    """Sends the request as the event `salt/netapi/hook/PATH`."""
    service, tag = service_of(request), "/".join(["salt/netapi/hook", *filter(None, path.split("/"))])
    if not service.settings.webhook_disable_auth:
        await (await authenticate(request, token)).require("hook.send", path)
    text, kind = await read_text(request), media_type(request)
    try:
        post = parse(text, kind) if text else {}
    except HTTPException:
        if kind not in ("", "text/plain"):
            raise
        post = text
    headers = {name.title(): value for name, value in request.headers.items() if name.title() not in (HEADER, "Cookie")}
    credentials = [value for name, value in headers.items() if name.endswith("Authorization")]
    try:
        await service.unrestricted.ask(PublishEvent(tag, {"post": post, "headers": headers, "body": text}, credentials))
    except LimitError as error:
        raise HTTPException(413, error.message) from None
    return answer(request, {"success": True})
