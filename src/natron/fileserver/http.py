"""The one HTTP client. It verifies certificates unless told not to, and obeys the proxy and time-out settings."""

from __future__ import annotations

import contextlib
import fnmatch
import functools
import ipaddress
import os
import ssl
import urllib.request
from collections.abc import Iterator
from typing import Any

import httpx

from natron import __version__
from natron.config import Config
from natron.errors import CommandError, LimitError
from natron.fileserver.urls import without_password

_FOR_ANY_ORIGIN = {"host", "connection", "user-agent", "range", "if-none-match", "if-modified-since", "cookie"}
_FOR_ANY_ORIGIN |= {"accept", "accept-encoding", "accept-language"}
_FOR_ANY_ORIGIN |= {"content-type", "content-length", "content-encoding", "transfer-encoding"}
"""At a redirect, `Cookie` is made afresh for the new host."""


def http_client(
    opts: Config,
    *,
    verify_ssl: bool | str | None = None,
    ca_bundle: str | None = None,
    cert: str | list[str] | None = None,
    timeout: float | None = None,
    **options: Any,
) -> httpx.Client:
    """A client to use in a `with` block. `cert` is a client certificate, or it and its key; `options` are httpx's."""
    verify = opts.verify_ssl if verify_ssl is None else verify_ssl
    bundle = verify if isinstance(verify, str) else ca_bundle or opts.ca_bundle
    identity = (cert,) if isinstance(cert, str) else tuple(cert or ())
    patience = timeout or opts.http_request_timeout or 3600
    connect = min(patience, opts.http_connect_timeout or 20)
    options.setdefault("follow_redirects", True)
    options["headers"] = httpx.Headers(options.get("headers"))
    options["headers"].setdefault("User-Agent", f"Natron/{__version__}")
    return httpx.Client(
        transport=_Routes(opts, tls_context(verify is not False, bundle, identity)),
        timeout=httpx.Timeout(patience, connect=connect),
        event_hooks={"request": [_keep_headers_at_home]},
        **options,
    )


def _keep_headers_at_home(request: httpx.Request) -> None:
    """At a redirect to another origin httpx drops only `Authorization`, and any header may be a token."""
    url, home = request.url, request.extensions.setdefault("natron.first_url", request.url)
    is_upgrade = (home.scheme, home.port, url.scheme, url.port) == ("http", None, "https", None)
    if url.host != home.host or not (is_upgrade or (url.scheme, url.port) == (home.scheme, home.port)):
        for name in set(request.headers) - _FOR_ANY_ORIGIN:
            del request.headers[name]


class _Routes(httpx.BaseTransport):
    """Sends each request directly or through the proxy. httpx fails on IPv6 addresses and networks in `no_proxy`."""

    def __init__(self, opts: Config, tls: ssl.SSLContext) -> None:
        self._tls = tls
        self._transports: dict[str, httpx.HTTPTransport] = {}
        self._login = None
        if host := opts.proxy_host:
            self._proxies = {"all": f"{host}:{opts.get('proxy_port') or 80}"}
            self._exempt = [str(each) for each in opts.no_proxy or ()]
            if user := opts.proxy_username:
                self._login = str(user), str(opts.proxy_password)
        else:
            self._proxies = urllib.request.getproxies_environment()
            names = [name.strip() for name in self._proxies.get("no", "").split(",") if name.strip()]
            self._exempt = [
                *names,
                *(f".{name}" for name in names),
            ]  # In the environment, a name covers those below it.

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        address = self._proxies.get(request.url.scheme) or self._proxies.get("all") or ""
        if any(_covers(entry, request.url) for entry in self._exempt):
            address = ""
        if address not in self._transports:
            try:
                proxy = (
                    httpx.Proxy(address if "://" in address else f"http://{address}", auth=self._login)
                    if address
                    else None
                )
                self._transports[address] = httpx.HTTPTransport(verify=self._tls, proxy=proxy)
            except (ValueError, ImportError):
                raise httpx.ProxyError(f"The proxy {without_password(address)} is not an HTTP proxy") from None
        return self._transports[address].handle_request(request)

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()


def _covers(entry: str, url: httpx.URL) -> bool:
    """An entry is a host, with or without a port, or a pattern such as `.example.org`, or a network."""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    pattern = f"*{entry}" if entry.startswith(".") else entry.replace("[", "[[]")
    return any(fnmatch.fnmatchcase(name, pattern.lower()) for name in (url.host, url.netloc.decode()))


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
        cause = "a header is malformed" if "Illegal header" in str(error) else str(error)  # It would quote the header.
        raise CommandError(
            without_password(f"Cannot fetch {url}: {cause or type(error).__name__}"),
            hint="Trust the server's authority on this system, or name it in ca_bundle" if untrusted else None,
        ) from None


def bounded_body(
    response: httpx.Response, opts: Config, most: int | None = None, *, raw: bool = False
) -> Iterator[bytes]:
    """A streamed response's body, refused once it passes `http_max_body` or `most` bytes."""
    limit = min(filter(None, (opts.http_max_body or 100 << 30, most)))
    received = 0
    for chunk in response.iter_raw() if raw else response.iter_bytes():
        received += len(chunk)
        if received > limit:
            raise LimitError(f"The answer from {without_password(str(response.url))} is over {limit} bytes long")
        yield chunk


def _verifying(cafile: str | None = None, capath: str | None = None) -> ssl.SSLContext:
    """From 3.13 Python refuses an authority that a plain `openssl req -x509` makes, which curl and OpenSSL accept."""
    context = ssl.create_default_context(cafile=cafile, capath=capath)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


@functools.cache
def _system_trust() -> ssl.SSLContext:
    return _verifying()


def tls_context(verify: bool, bundle: str | None, identity: tuple[str, ...]) -> ssl.SSLContext:
    if verify and not bundle and not identity:
        return _system_trust()
    try:
        if not verify:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif bundle and os.path.isdir(bundle):
            context = _verifying(capath=bundle)
        else:
            context = _verifying(cafile=bundle or None)
        if identity:
            context.load_cert_chain(*identity)
    except OSError as error:
        raise CommandError(f"Cannot load {', '.join(filter(None, (bundle, *identity)))}: {error}") from None
    return context
