"""From the minion's settings to an engine, and to logins for registries."""

from __future__ import annotations

import base64
import contextlib
import json
import logging
import os
import re
from typing import Any

from natron.builtin.docker.api import DEFAULT_URL, Engine
from natron.builtin.docker.values import pairs
from natron.sdk import ArgumentError, CommandError, ReadContext
from natron.sdk.arguments import converting
from natron.sdk.keywords import setting

log = logging.getLogger(__name__)

_HUB = "docker.io"
_CONFIG_PARTS = ("auths", "credHelpers")


def engine_of(ctx: ReadContext, timeout: float | None = None) -> Engine:
    if timeout and timeout < 0:
        raise ArgumentError("'client_timeout' may not be negative")
    env = ctx.host.shell.env
    url = setting(ctx, "docker.url") or env.get("DOCKER_HOST") or DEFAULT_URL
    return Engine(url, timeout or setting(ctx, "docker.timeout") or 60, env.get("DOCKER_CERT_PATH"))


def _host(address: str) -> str:
    host = address.split("://")[-1].partition("/")[0]
    return _HUB if host in ("hub", "index.docker.io", "registry-1.docker.io") else host


def _client_config(ctx: ReadContext) -> dict[str, Any]:
    path = os.path.join(ctx.host.shell.env.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"), "config.json")
    try:
        config = json.loads(ctx.files.read_bytes(path) or "{}")
        for saved in config.get("auths", {}).values():
            if saved.get("auth"):
                saved["username"], _, saved["password"] = base64.b64decode(saved["auth"]).decode().partition(":")
    except (ValueError, AttributeError) as error:
        raise CommandError(f"Cannot read {path}: {error}") from None
    return config


def _address(registry: str) -> str:
    return "https://index.docker.io/v1/" if registry == _HUB else registry


def _from_helper(ctx: ReadContext, helper: str, address: str) -> dict[str, Any]:
    """Like Docker's client, go on without a login if the helper has none, since the image may be public."""
    program = f"docker-credential-{helper}"
    if ctx.host.shell.which(program):
        done = ctx.host.shell.run([program, "get"], stdin=address)
        with contextlib.suppress(ValueError, KeyError, TypeError):
            answer = json.loads(done.stdout)
            if answer["Username"] == "<token>":
                return {"identitytoken": answer["Secret"]}
            return {"username": answer["Username"], "password": answer["Secret"]}
        if "credentials not found" in done.stdout:
            return {}
    log.warning("%s gave no login for %s", program, address)
    return {}


def _logins(ctx: ReadContext, only: str | None = None) -> dict[str, dict[str, str]]:
    """By address, as the engine takes them: the pillar's, or else those of Docker's client and its helpers."""
    config = _client_config(ctx)
    own: dict[str, Any] = {}
    for key, registries in ctx.pillar.items():
        if key == "docker-registries" or str(key).endswith("-docker-registries"):
            own |= {_host(address): login for address, login in (registries or {}).items()}
    saved, helpers = ({_host(key): each for key, each in config.get(part, {}).items()} for part in _CONFIG_PARTS)
    logins = {}
    for registry in [only] if only else {**saved, **helpers, **own}:
        address, helper = _address(registry), helpers.get(registry) or config.get("credsStore")
        login = own.get(registry) or (helper and _from_helper(ctx, helper, address)) or saved.get(registry, {})
        if claim := {key: str(login[key]) for key in ("username", "password", "identitytoken") if login.get(key)}:
            ctx.secrets.add(claim.get("password", ""), claim.get("identitytoken", ""))
            logins[address] = claim | {"serveraddress": address}
    return logins


def _encoded(data: Any) -> str:
    return base64.urlsafe_b64encode(json.dumps(data).encode()).decode()


def registry_header(ctx: ReadContext, image: str) -> dict[str, str]:
    """The login for the registry that holds an image, and for no other."""
    first, slash, _ = image.partition("/")
    registry = _host(first) if slash and ("." in first or ":" in first or first == "localhost") else _HUB
    login = _logins(ctx, registry).get(_address(registry))
    return {"X-Registry-Auth": _encoded(login)} if login else {}


def build_header(ctx: ReadContext) -> dict[str, str]:
    """Every login, since only the engine reads which images a build starts from."""
    return {"X-Registry-Config": _encoded(logins)} if (logins := _logins(ctx)) else {}


def volume_options(ctx: ReadContext, driver_opts: Any) -> dict[str, str]:
    with converting("'driver_opts'"):
        options = pairs(driver_opts or {})
    ctx.secrets.add(*re.findall(r"\b(?:pass|password|secret)=([^,]+)", options.get("o", "")))  # Those of a mount.
    return options
