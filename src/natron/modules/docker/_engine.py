"""From the minion's settings to an engine, and to logins for registries."""

from __future__ import annotations

import base64
import json
import os
from typing import Any

from natron.modules._keywords import setting
from natron.sdk import ArgumentError, CommandError, ReadContext
from natron.system.docker.engine import DEFAULT_URL, Engine

_HUB = "docker.io"


def engine_of(ctx: ReadContext, timeout: float | None = None) -> Engine:
    if timeout and timeout < 0:
        raise ArgumentError("'client_timeout' may not be negative")
    env = ctx.host.shell.env
    url = setting(ctx, "docker.url") or env.get("DOCKER_HOST") or DEFAULT_URL
    return Engine(url, timeout or setting(ctx, "docker.timeout") or 60, env.get("DOCKER_CERT_PATH"))


def _host(address: str) -> str:
    host = address.split("://")[-1].partition("/")[0]
    return _HUB if host in ("hub", "index.docker.io", "registry-1.docker.io") else host


def _logins(ctx: ReadContext) -> dict[str, dict[str, Any]]:
    path = os.path.join(ctx.host.shell.env.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"), "config.json")
    logins: dict[str, dict[str, Any]] = {}
    try:
        for address, saved in json.loads(ctx.files.read_bytes(path) or "{}").get("auths", {}).items():
            user, _, password = base64.b64decode(saved.get("auth", "")).decode().partition(":")
            logins[_host(address)] = {"username": user, "password": password}
    except ValueError as error:
        raise CommandError(f"Cannot read {path}: {error}") from None
    for key, registries in ctx.pillar.items():
        if key == "docker-registries" or str(key).endswith("-docker-registries"):
            logins |= {_host(address): login for address, login in (registries or {}).items()}
    return logins


def registry_header(ctx: ReadContext, image: str) -> dict[str, str]:
    """The login for the registry that holds an image, and for no other."""
    first, slash, _ = image.partition("/")
    registry = _host(first) if slash and ("." in first or ":" in first or first == "localhost") else _HUB
    if not (login := _logins(ctx).get(registry, {})).get("username"):
        return {}
    ctx.secrets.add(password := str(login.get("password", "")))
    address = "https://index.docker.io/v1/" if registry == _HUB else registry
    claim = {"username": str(login["username"]), "password": password, "serveraddress": address}
    return {"X-Registry-Auth": base64.urlsafe_b64encode(json.dumps(claim).encode()).decode()}
