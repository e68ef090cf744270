"""Pillar data from a URL, in which `%s` stands for the minion's id and, with `with_grains`, `<name>` for a grain."""

from __future__ import annotations

import json
import re
from typing import Any
from urllib.parse import quote

from natron.data.lookup import traverse
from natron.data.yamlio import load_yaml
from natron.errors import PillarError
from natron.pillar.scope import PillarScope

_LARGEST_ANSWER = 64 << 20
_SECONDS = 60


def http_json(scope: PillarScope, url: str, **options: Any) -> Any:
    return load_json(_get(scope, url, **options), "The answer")


def http_yaml(scope: PillarScope, url: str, **options: Any) -> Any:
    return load_yaml(_get(scope, url, **options).decode(), "<the answer>")


def load_json(text: str | bytes, subject: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise PillarError(f"{subject} is not JSON: {error}") from None


def _get(
    scope: PillarScope,
    url: str,
    with_grains: bool = False,
    header_dict: dict[str, Any] | None = None,
    username: str | None = None,
    password: str | None = None,
    auth: list[str] | None = None,
    **tls: Any,
) -> bytes:
    from natron.fileserver.http import bounded_body, explaining, http_client

    def filled(found: re.Match[str]) -> str:
        value = scope.opts.id if found[0] == "%s" else traverse(scope.grains, found[1])
        if value is None or value in ("", ".", ".."):
            raise PillarError(f"The URL needs {found[0]}, and this minion has no usable value for it")
        return quote(str(value), safe="")

    url = re.sub("%s|<(.+?)>" if with_grains else "%s", filled, url)
    credentials = auth or ([username, password or ""] if username else None)
    headers = {key: str(value) for key, value in (header_dict or {}).items()}
    options = {"timeout": _SECONDS, "headers": headers, "auth": credentials and tuple(map(str, credentials)), **tls}
    with explaining(url), http_client(scope.opts, **options) as client, client.stream("GET", url) as response:
        response.raise_for_status()
        return b"".join(bounded_body(response, scope.opts, _LARGEST_ANSWER))
