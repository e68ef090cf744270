"""Makes HTTP requests."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from natron.fileserver.urls import without_password
from natron.sdk import ArgumentError, CommandError, Context, Names, function

if TYPE_CHECKING:
    import httpx

_LARGEST_BODY = 256 << 20
WITHOUT_EFFECT = ("backend", "node", "port", "opts", "stream", "hide_fields", "cookie_format")
"""Arguments that choose among Salt's clients and tune its logs."""


@function("http.query")
def query(
    ctx: Context,
    url: str,
    method: str = "GET",
    params: Any = None,
    data: Any = None,
    *,
    data_file: str | None = None,
    data_render: bool = False,
    data_renderer: str | None = None,
    header_dict: Iterable[Any] | None = None,
    header_list: Iterable[Any] | None = None,
    header_file: str | None = None,
    header_render: bool = False,
    header_renderer: str | None = None,
    template_dict: Any = None,
    formdata: bool = False,
    formdata_fieldname: str = "file",
    formdata_filename: str = "",
    username: str | None = None,
    password: str | None = None,
    auth: Names | None = None,
    agent: str | None = None,
    cookies: Any = None,
    cookie_jar: str | None = None,
    persist_session: bool = False,
    session_cookie_jar: str | None = None,
    verify_ssl: Any = None,
    ca_bundle: str | None = None,
    cert: Names | None = None,
    timeout: float | None = None,
    decode: bool = False,
    decode_type: Literal["auto", "json", "yaml", "xml", "plain"] = "auto",
    decode_body: bool = True,
    status: bool = False,
    headers: bool = False,
    text: bool = False,
    text_out: str | None = None,
    headers_out: str | None = None,
    decode_out: str | None = None,
    raise_error: bool = True,
    test: bool = False,
    test_url: str | None = None,
    **ignored: Any,
) -> dict[str, Any]:
    """Make a request, and give the answer's `body`. Certificates are verified unless `verify_ssl` is False.

    `status`, `headers`, `text` and `cookies` add those keys, and `decode` adds the parsed body as `dict`. A status of
    400 or more adds `status` and `error`; a server that cannot be reached gives only `error`. `data` is text, or a
    dictionary to send as a form. `data_file` and `header_file` are read, and with `data_render` and `header_render`
    rendered with the variables in `template_dict`. With `test`, only `test_url` is requested, if there is one.

    Example: natron call http.query https://example.org/health decode=True status=True
    """
    from natron.fileserver.http import bounded_body, explaining, http_client

    for name in ignored.keys() - WITHOUT_EFFECT:
        raise ArgumentError(f"http.query has no argument '{name}'")
    if test and not test_url:
        return {}
    url = test_url if test and test_url else url
    if data_file:
        data = _read(ctx, data_file, data_render, data_renderer, template_dict)
    sent = _headers(header_list) | _headers(header_dict) | ({"User-Agent": agent} if agent else {})
    if header_file:
        sent |= _headers(_read(ctx, header_file, header_render, header_renderer, template_dict))
    if formdata:
        body: dict[str, Any] = {"files": {formdata_fieldname: (formdata_filename, data or "")}}
    else:
        body = _body(data, sent)
    if auth and len(auth) != 2:
        raise ArgumentError("http.query: 'auth' must list a user name and a password")
    credentials = auth or ((username, password or "") if username else None)
    jar_path = cookie_jar or session_cookie_jar
    if not jar_path and (cookies or persist_session):
        jar_path = ctx.state_path("cookies.txt")
    jar = _cookie_jar(jar_path) if jar_path else None
    tls = {"verify_ssl": verify_ssl, "ca_bundle": ca_bundle, "cert": cert}
    try:
        with (
            explaining(url),
            http_client(ctx.opts, timeout=timeout, cookies=jar, **tls) as client,
            client.stream(
                method.upper(),
                _with_params(url, params),
                headers=sent,
                auth=(str(credentials[0]), str(credentials[1])) if credentials else None,
                **body,
            ) as response,
        ):
            content = b"".join(bounded_body(response, ctx.opts, _LARGEST_BODY))
    except CommandError as error:
        return _failed(ctx, {"error": str(error)})
    answer = content.decode(response.encoding or "utf-8", "replace") if decode_body else content
    result: dict[str, Any] = {"body": answer}
    if jar is not None:
        jar.save(ignore_discard=True)
    if response.is_error and raise_error:
        fault = f"HTTP {response.status_code}: {response.reason_phrase}"
        return _failed(ctx, {"status": response.status_code, "error": fault, **result})
    received = {name.title(): value for name, value in response.headers.items()}
    if status:
        result["status"] = response.status_code
    if headers:
        result["headers"] = received
    if text or (decode and decode_type == "plain"):
        result["text"] = answer
    if cookies and jar is not None:
        result["cookies"] = {cookie.name: cookie.value for cookie in jar}
    if decode and decode_type != "plain":
        result |= _decoded(content, decode_type, response)
    header_lines = "".join(f"{name}: {value}\n" for name, value in received.items()).encode()
    for path, output in ((text_out, content), (decode_out, content), (headers_out, header_lines)):
        if path:
            ctx.files.write_atomically(os.path.abspath(path), output)
    return result


@function("http.wait_for_successful_query")
def wait_for_successful_query(
    ctx: Context, url: str, wait_for: float = 300, request_interval: float = 1, **options: Any
) -> dict[str, Any]:
    """Repeat http.query until it gives no error or `wait_for` seconds have passed, and give the last answer.

    Example: natron call http.wait_for_successful_query http://localhost:8080/ready wait_for=60
    """
    deadline = time.monotonic() + wait_for
    while True:
        patience = max(deadline - time.monotonic(), 1)
        with ctx.keeping_retcode():
            result: dict[str, Any] = ctx.call("http.query", url, **{"timeout": patience, **options})
        if "error" not in result:
            return result
        if time.monotonic() + request_interval > deadline:
            return _failed(ctx, result)
        time.sleep(request_interval)


def _failed(ctx: Context, result: dict[str, Any]) -> dict[str, Any]:
    """A template that asks may expect the error, so only a direct call fails its job."""
    if ctx.job.fun.startswith("http."):
        ctx.retcode = 1
    return result


def _with_params(url: str, params: Any) -> httpx.URL:
    import httpx

    try:
        query = httpx.QueryParams(params or None)
    except (AttributeError, IndexError, TypeError):
        raise ArgumentError("http.query: 'params' must be a mapping, or a query such as a=1&b=2") from None
    return httpx.URL(url).copy_merge_params(query) if query else httpx.URL(url)


def _read(ctx: Context, path: str, render: bool, renderer: str | None, variables: Any) -> Any:
    from natron.fileserver.fetch import fetch_source

    local = fetch_source(ctx, path if "://" in path else os.path.abspath(path), ctx.saltenv, skip_verify=True)
    if local is None:
        raise ArgumentError(f"http.query: there is no file {without_password(path)}")
    with open(local, "rb") as file:
        content = file.read()
    if render:
        return ctx.renderer.render_text(content, source=path, default=renderer, variables=variables).data
    return content


def _headers(given: Any) -> dict[str, str]:
    if isinstance(given, dict):
        return {str(name): str(value) for name, value in given.items()}
    given = given.decode("utf-8-sig") if isinstance(given, bytes) else given
    headers: dict[str, str] = {}
    for line in given.splitlines() if isinstance(given, str) else given or ():
        if isinstance(line, dict):
            headers |= _headers(line)
        elif line := str(line).strip():
            name, colon, value = line.partition(":")
            if not colon:
                raise ArgumentError("http.query: a header must read 'Name: value'")
            headers[name.strip()] = value.strip()
    return headers


def _body(data: Any, headers: dict[str, str]) -> dict[str, Any]:
    if data is None:
        return {}
    declared = next((value for name, value in headers.items() if name.lower() == "content-type"), "")
    if isinstance(data, dict | list):
        return {"json": data} if "json" in declared or isinstance(data, list) else {"data": data}
    if not declared:
        headers["Content-Type"] = "application/x-www-form-urlencoded"
    return {"content": data if isinstance(data, bytes) else str(data)}


def _cookie_jar(path: str) -> Any:
    from http.cookiejar import LWPCookieJar

    os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
    jar = LWPCookieJar(path)
    if os.path.getsize(path):
        jar.load(ignore_discard=True)
    return jar


def _decoded(content: bytes, kind: str, response: httpx.Response) -> dict[str, Any]:
    from xml.etree import ElementTree

    from natron.data.serializers import deserialize
    from natron.errors import NatronError

    if kind == "auto":
        declared = response.headers.get("Content-Type", "json")
        kind = next((each for each in ("xml", "json", "yaml") if each in declared), "")
        if not kind:
            return {"text": content.decode(response.encoding or "utf-8", "replace")}
    with contextlib.suppress(NatronError, ElementTree.ParseError, UnicodeError):
        if kind == "xml":
            return {"dict": [_element(child) for child in ElementTree.fromstring(content)]}
        return {"dict": deserialize(kind, content.decode(response.encoding or "utf-8"))}
    return {"error": f"The answer is not valid {kind.upper()}"}


def _element(element: Any) -> Any:
    """An XML element's children by tag, with a list for a tag that repeats."""
    if not len(element):
        return {element.tag.rpartition("}")[2]: element.text}
    children: dict[str, list[Any]] = {}
    for child in element:
        children.setdefault(child.tag.rpartition("}")[2], []).append(_element(child) if len(child) else child.text)
    return {tag: values if len(values) > 1 else values[0] for tag, values in children.items()}
