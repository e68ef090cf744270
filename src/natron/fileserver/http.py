"""The one HTTP client. It verifies certificates unless told not to, and obeys the proxy and time-out settings."""

from __future__ import annotations

import contextlib
import functools
import os
import ssl
from collections.abc import Iterator, Mapping
from typing import Any

import httpx

from natron import __version__
from natron.errors import CommandError, LimitError
from natron.fileserver.urls import without_password


def http_client(
    opts: Mapping[str, Any],
    *,
    verify_ssl: bool | str | None = None,
    ca_bundle: str | None = None,
    cert: str | list[str] | None = None,
    timeout: float | None = None,
    **options: Any,
) -> httpx.Client:
    """A client to use in a `with` block. `cert` is a client certificate, or it and its key; `options` are httpx's."""
    verify = opts.get("verify_ssl", True) if verify_ssl is None else verify_ssl
    bundle = verify if isinstance(verify, str) else ca_bundle or opts.get("ca_bundle")
    identity = (cert,) if isinstance(cert, str) else tuple(cert or ())
    patience = timeout or opts.get("http_request_timeout") or 3600
    connect = min(patience, opts.get("http_connect_timeout") or 20)
    options.setdefault("follow_redirects", True)
    options["headers"] = httpx.Headers(options.get("headers"))
    options["headers"].setdefault("User-Agent", f"Natron/{__version__}")
    if host := opts.get("proxy_host"):
        credentials = opts.get("proxy_username"), opts.get("proxy_password") or ""
        address = f"{'' if '://' in host else 'http://'}{host}:{opts.get('proxy_port') or 80}"
        options["proxy"] = httpx.Proxy(address, auth=(credentials[0], credentials[1]) if credentials[0] else None)
        options["mounts"] = {f"all://{exempt}": None for exempt in opts.get("no_proxy") or ()}
    context = _tls(verify is not False, bundle, identity)
    return httpx.Client(verify=context, timeout=httpx.Timeout(patience, connect=connect), **options)


@contextlib.contextmanager
def explaining(url: str) -> Iterator[None]:
    """Turn the client's faults into an error that names the URL, but not its credentials."""
    try:
        yield
    except httpx.HTTPStatusError as error:
        status = f"{error.response.status_code} {error.response.reason_phrase}"
        raise CommandError(f"Cannot fetch {without_password(url)}: HTTP {status}") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        raise CommandError(
            without_password(f"Cannot fetch {url}: {str(error) or type(error).__name__}"),
            hint="Trust the server's authority on this system, or name it in ca_bundle" if untrusted else None,
        ) from None


def bounded_body(
    response: httpx.Response, opts: Mapping[str, Any], most: int | None = None, *, raw: bool = False
) -> Iterator[bytes]:
    """A streamed response's body, refused once it passes `http_max_body` or `most` bytes."""
    limit = min(filter(None, (opts.get("http_max_body") or 100 << 30, most)))
    received = 0
    for chunk in response.iter_raw() if raw else response.iter_bytes():
        received += len(chunk)
        if received > limit:
            raise LimitError(f"The answer from {without_password(str(response.url))} is over {limit} bytes long")
        yield chunk


@functools.cache
def _system_trust() -> ssl.SSLContext:
    return ssl.create_default_context()


def _tls(verify: bool, bundle: str | None, identity: tuple[str, ...]) -> ssl.SSLContext:
    if verify and not bundle and not identity:
        return _system_trust()
    try:
        if not verify:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif bundle and os.path.isdir(bundle):
            context = ssl.create_default_context(capath=bundle)
        else:
            context = ssl.create_default_context(cafile=bundle or None)
        if identity:
            context.load_cert_chain(*identity)
    except OSError as error:
        raise CommandError(f"Cannot load {', '.join(filter(None, (bundle, *identity)))}: {error}") from None
    return context
