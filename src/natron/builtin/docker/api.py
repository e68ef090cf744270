"""Requests to a Docker Engine, or to anything that speaks its API."""

from __future__ import annotations

import json
import re
import ssl
import struct
from typing import Any, TypedDict
from urllib.parse import quote

import httpx

from natron.errors import ArgumentError, CommandError, Missing

DEFAULT_URL = "unix:///var/run/docker.sock"
_NAME = re.compile(r"\w[\w.:@/+-]*")


class Container(TypedDict):
    """The parts of the engine's description that are read here."""

    Id: str
    Name: str
    Image: str
    State: dict[str, Any]
    Config: dict[str, Any]
    HostConfig: dict[str, Any]
    NetworkSettings: dict[str, Any]


class NotFound(CommandError):
    """The engine has no such object."""


def path_of(kind: str, name: str, action: str = "") -> str:
    """The address of one object. Only the name of an image may hold slashes."""
    if not _NAME.fullmatch(name) or "/." in name or (kind != "images" and "/" in name):
        raise ArgumentError(f"{name!r} is not a valid name for Docker's {kind}")
    return f"/{kind}/{quote(name, safe='/:@')}{action and '/' + action}"


def with_tag(image: str, tag: str | None = None) -> str:
    """An image's name with a tag. One that has a tag or digest of its own keeps it."""
    return image if ":" in image.rpartition("/")[2] else f"{image}:{tag or 'latest'}"


def split_streams(data: bytes) -> tuple[str, str, str]:
    """Standard output, standard error and both together, from the frames of a container that has no terminal."""
    frames, at = [], 0
    while at + 8 <= len(data):
        stream, size = struct.unpack_from(">B3xI", data, at)
        frames.append((stream, data[at + 8 : at + 8 + size]))
        at += 8 + size
    out, err, both = (b"".join(body for stream, body in frames if stream in wanted) for wanted in ((1,), (2,), (1, 2)))
    return out.decode(errors="replace"), err.decode(errors="replace"), both.decode(errors="replace")


class Engine:
    """One engine, at a `unix://`, `tcp://` or `http(s)://` URL. `certificates` is a folder as in DOCKER_CERT_PATH."""

    def __init__(self, url: str, timeout: float = 60, certificates: str | None = None) -> None:
        scheme, _, place = url.partition("://")
        if scheme not in ("unix", "tcp", "http", "https"):
            raise ArgumentError(f"docker.url must start with unix://, tcp:// or https://, unlike {url}")
        is_secure = scheme == "https" or (scheme == "tcp" and bool(certificates))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            if is_secure and certificates:
                tls.load_verify_locations(f"{certificates}/ca.pem")
                tls.load_cert_chain(f"{certificates}/cert.pem", f"{certificates}/key.pem")
            elif is_secure:
                tls.load_default_certs()
        except OSError as error:
            raise CommandError(f"Cannot load the certificates in {certificates}: {error}") from None
        self._url, self.timeout = url, timeout
        self._base = "http://docker" if scheme == "unix" else f"http{'s' * is_secure}://{place}"
        self._socket = "/" + place.lstrip("/") if scheme == "unix" else None
        self._tls = tls

    def send(self, method: str, path: str, body: Any = None, *, wait: float | None = 0, **request: Any) -> bytes:
        """The answer's body. `wait` is time that the request itself takes; None is without limit."""
        timeout = httpx.Timeout(self.timeout, read=None if wait is None else self.timeout + wait)
        request["params"] = {key: value for key, value in request.get("params", {}).items() if value is not None}
        transport = httpx.HTTPTransport(uds=self._socket, verify=self._tls)
        try:
            with httpx.Client(transport=transport, timeout=timeout, trust_env=False) as client:
                answer = client.request(method, self._base + path, json=body, **request)
        except httpx.HTTPError as error:
            is_down = isinstance(error, httpx.ConnectError) and re.search("No such file|refused", str(error))
            raise (Missing if is_down else CommandError)(f"Cannot reach Docker at {self._url}: {error}") from None
        if answer.status_code < 400:
            return answer.content
        try:
            reason = answer.json()["message"]
        except (ValueError, KeyError):
            reason = answer.text.strip()
        raise (NotFound if answer.status_code == 404 else CommandError)(f"Docker refused: {reason}")

    def ask(self, method: str, path: str, body: Any = None, *, wait: float | None = 0, **params: Any) -> Any:
        return json.loads(self.send(method, path, body, wait=wait, params=params).strip() or "null")

    def follow(self, path: str, **request: Any) -> list[dict[str, Any]]:
        """The progress messages of a pull, build or load, which reports failure in one of them and not by status."""
        messages = [
            json.loads(line) for line in self.send("POST", path, wait=None, **request).splitlines() if line.strip()
        ]
        for message in messages:
            if reason := message.get("error") or message.get("errorDetail", {}).get("message"):
                raise CommandError(f"Docker refused: {reason}")
        return messages

    def describe(self, kind: str, name: str) -> Any:
        """One of the `containers`, `images`, `networks` or `volumes`."""
        return self.ask("GET", path_of(kind, name, "json" if kind in ("containers", "images") else ""))

    def inspect(self, kind: str, name: str) -> Any:
        """As `describe`, giving None if there is no such object."""
        try:
            return self.describe(kind, name)
        except NotFound:
            return None

    def named(self, kind: str, name: str) -> Any:
        """As `inspect`. The engine also takes the start of an id, so that `db` could be some other container."""
        found = self.inspect(kind, name)
        return found if found and (found["Name"].lstrip("/") == name or len(name) >= 12) else None

    def create(self, body: dict[str, Any], name: str | None) -> dict[str, Any]:
        """Create a container. From API 1.52, a MAC address belongs to its place on a network."""
        if body.get("MacAddress") and tuple(map(int, self.ask("GET", "/version")["ApiVersion"].split("."))) >= (1, 52):
            network, body = body["HostConfig"].get("NetworkMode") or "bridge", dict(body)
            body["NetworkingConfig"] = {"EndpointsConfig": {network: {"MacAddress": body.pop("MacAddress")}}}
        return self.ask("POST", "/containers/create", body, name=name)

    def tell(self, container: str, action: str, **params: Any) -> Any:
        return self.ask("POST", path_of("containers", container, action), **params)

    def stop(self, container: Container, timeout: int | None) -> None:
        grace = timeout if timeout is not None else container["Config"].get("StopTimeout") or 10
        self.tell(container["Id"], "stop", wait=grace if grace >= 0 else None, t=grace)

    def remove(self, container: str, volumes: bool = False) -> None:
        """Remove a container, unless it has removed itself or is doing so."""
        try:
            self.ask("DELETE", path_of("containers", container), force=True, v=volumes)
        except CommandError as error:
            if not isinstance(error, NotFound) and "already in progress" not in error.message:
                raise


def state_of(container: Container) -> str:
    return "paused" if container["State"].get("Paused") else "running" if container["State"]["Running"] else "stopped"
