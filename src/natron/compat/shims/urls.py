"""`salt.utils.url`."""

from __future__ import annotations

import re
from collections.abc import Collection
from urllib.parse import urlsplit

_SCHEME = "salt://"
_ENVIRONMENT = re.compile(r"\?(saltenv|env)=")


def parse(url: str) -> tuple[str, str | None]:
    """The path and the environment of a `salt://` URL."""
    if not url.startswith(_SCHEME):
        return url, None
    path, *rest = _ENVIRONMENT.split(url.removeprefix(_SCHEME), maxsplit=1)
    return path, rest[1] if rest and rest[0] == "saltenv" else None


def create(path: str, saltenv: str | None = None) -> str:
    return f"{_SCHEME}{path}" + (f"?saltenv={saltenv}" if saltenv else "")


def add_env(url: str, saltenv: str) -> str:
    return create(parse(url)[0], saltenv) if url.startswith(_SCHEME) else url


def split_env(url: str) -> tuple[str, str | None]:
    path, saltenv = parse(url)
    return (create(path), saltenv) if url.startswith(_SCHEME) else (url, None)


def is_escaped(url: str) -> bool:
    return url.removeprefix(_SCHEME).startswith("|")


def escape(url: str) -> str:
    if is_escaped(url) or (urlsplit(url).scheme and not url.startswith(_SCHEME)):
        return url
    return url.replace(_SCHEME, f"{_SCHEME}|", 1) if url.startswith(_SCHEME) else f"|{url}"


def unescape(url: str) -> str:
    return re.sub(rf"^({_SCHEME})?\|+", r"\1", url)


def validate(url: str, protos: Collection[str]) -> bool:
    return urlsplit(url).scheme in protos


def strip_proto(url: str) -> str:
    return re.sub(r"^[^:/]+://", "", url)


def add_http_basic_auth(
    url: str, user: str | None = None, password: str | None = None, https_only: bool = False
) -> str:
    if user is None and password is None:
        return url
    parts = urlsplit(url)
    if https_only and parts.scheme != "https":
        raise ValueError("A password may only be sent over HTTPS")
    login = user if password is None else f"{user}:{password}"
    return parts._replace(netloc=f"{login}@{parts.netloc}").geturl()


def redact_http_basic_auth(output: object) -> object:
    return re.sub(r"(https?)://\S*@", r"\1://<redacted>@", output) if isinstance(output, str) else output
