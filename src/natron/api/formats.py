"""Reads request bodies within their limits, and writes answers as JSON or YAML."""

from __future__ import annotations

import asyncio
import json
import math
from typing import Any, TypeVar
from urllib.parse import parse_qs

import msgspec
from fastapi import HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from natron.api.service import service_of
from natron.data.yamlio import dump_yaml, load_yaml
from natron.errors import NatronError

T = TypeVar("T")

FORM = "application/x-www-form-urlencoded"
_JSON = "application/json"
_YAML = ("application/x-yaml", "application/yaml", "text/yaml")
_BODY_SECONDS = 60
_MAX_FIELDS, _MAX_DEPTH = 10_000, 100


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def read_text(request: Request) -> str:
    limit = service_of(request).settings.body_limit
    too_large = HTTPException(413, f"The body is over max_request_body_size, {limit} bytes")
    if int(request.headers.get("content-length") or 0) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
        return body.decode("utf-8-sig")
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body did not arrive within {_BODY_SECONDS} seconds") from None
    except UnicodeDecodeError as error:
        raise HTTPException(400, f"The body is not UTF-8, at byte {error.start}") from None


def parse(text: str, kind: str) -> Any:
    """A form gives a mapping, in which a repeated field is a list. Plain text is read as JSON."""
    try:
        if kind == FORM:
            fields = parse_qs(text, True, errors="strict", max_num_fields=_MAX_FIELDS)
            return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}
        if kind not in (_JSON, "text/plain", "", *_YAML):
            raise HTTPException(415, f"Send the body as {_JSON}, {_YAML[0]} or {FORM}")
        data = load_yaml(text, "body") if kind in _YAML else msgspec.json.decode(text)
    except (ValueError, msgspec.DecodeError, NatronError) as error:
        raise HTTPException(400, f"The body cannot be read: {error}") from None
    except RecursionError:
        raise HTTPException(400, "The body is nested too deeply") from None
    _check_extent(data, max(4 * len(text), 1 << 20))
    return data


def _check_extent(data: Any, room: int) -> None:
    """YAML's aliases let a short text stand for a huge value."""
    level = [data]
    for _ in range(_MAX_DEPTH):
        below: list[Any] = []
        for value in level:
            if isinstance(value, dict | list | tuple | set):
                below += [*value, *value.values()] if isinstance(value, dict) else value
            room -= len(value) if isinstance(value, dict | list | tuple | set | str | bytes) else 0
            if room < 0:
                raise HTTPException(413, "The body's aliases expand too far")
        if not (level := below):
            return
    raise HTTPException(400, "The body is nested too deeply")


async def read_body(request: Request) -> Any:
    return parse(await read_text(request), media_type(request))


def checked(data: Any, shape: type[T]) -> T:
    """A form's fields are all text, so text is taken for a number or a truth value."""
    try:
        return msgspec.convert(data, shape, strict=False)
    except msgspec.ValidationError as error:
        raise HTTPException(400, f"The request is malformed: {error}") from None


def described(shape: Any) -> dict[str, Any]:
    """For a route's `openapi_extra`: a body of this flat struct."""
    _, components = msgspec.json.schema_components([shape])
    [schema] = components.values()
    return {
        "requestBody": {"required": True, "content": {kind: {"schema": schema} for kind in (_JSON, _YAML[0], FORM)}}
    }


def as_json(value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return json.dumps(_plain(value))


def _plain(value: Any) -> Any:
    """One minion's bytes, dates or NaN must not spoil the answer for all."""
    if isinstance(value, dict):
        return {str(_plain(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    is_plain = value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain else str(value)


def answer(request: Request, value: Any, status: int = 200) -> Response:
    """JSON, unless `Accept` names YAML before it."""
    accepted = (each.partition(";")[0].strip() for each in request.headers.get("accept", "").split(","))
    kind = next((each for each in accepted if each == _JSON or each in _YAML), _JSON)
    text = as_json(value) if kind == _JSON else dump_yaml(value, default_flow_style=False)
    return Response(text.encode(errors="backslashreplace"), status, media_type=kind)
