"""The many ways that users write a container's options, each turned into the API's one form.

A converter raises ValueError with the end of the sentence "NAME must be ...".
"""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping
from typing import Any

_UNITS = {"": 0, "k": 10, "m": 20, "g": 30, "t": 40}
_PORTS = re.compile(r"(\d+)(?:-(\d+))?")
_BINDING = re.compile(r"(?:(?:(\[[\da-fA-F:]+\]|[\d.]+):)?([\d-]*):)?([\d-]+)(?:/(tcp|udp|sctp))?")


def _scalar(value: Any) -> str:
    if isinstance(value, Mapping | list):
        raise ValueError("made of plain values")
    return "" if value is None else str(value)


def items(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return list(value) if isinstance(value, list | tuple) else [value]


def text(value: Any) -> str:
    return _scalar(value[0] if isinstance(value, list) and len(value) == 1 else value)


def texts(value: Any) -> list[str]:
    return list(map(_scalar, items(value)))


def as_filters(chosen: Mapping[Any, Any] | None) -> str:
    """The `filters` parameter of a listing."""
    return json.dumps(
        {key: texts(str(each).lower() if isinstance(each, bool) else each) for key, each in (chosen or {}).items()}
    )


def number(value: Any) -> int:
    if not re.fullmatch(r"-?\d+", str(value)):
        raise ValueError("a whole number")
    return int(value)


def flag(value: Any) -> bool:
    if str(value).lower() not in ("true", "false", "1", "0"):
        raise ValueError("True or False")
    return str(value).lower() in ("true", "1")


def command(value: Any) -> list[str]:
    try:
        return list(map(_scalar, value)) if isinstance(value, list) else shlex.split(_scalar(value))
    except ValueError:
        raise ValueError("a list of words, or text whose quotes are closed") from None


def size(value: Any) -> int:
    if not (found := re.fullmatch(r"(-?\d+(?:\.\d+)?)\s*([kmgt]?)(?:i?b)?", str(value).lower())):
        raise ValueError("a size such as 512m")
    return int(float(found[1]) * 2 ** _UNITS[found[2]])


def pairs(value: Any, separator: str = "=") -> dict[str, str]:
    found: dict[str, str] = {}
    for item in items(value):
        entries = item.items() if isinstance(item, Mapping) else [_scalar(item).partition(separator)[::2]]
        found |= {str(key): _scalar(each) for key, each in entries}
    return found


def environment(value: Any) -> list[str]:
    return [f"{key}={each}" for key, each in pairs(value).items()]


def joined(value: Any) -> list[str]:
    """Entries of the form `a:b`, such as links and extra hosts. They may also be written as a mapping."""
    return [f"{key}:{each or key}" for key, each in pairs(value, ":").items()]


def binds(value: Any) -> list[str]:
    if not isinstance(value, Mapping):
        return texts(value)
    targets = {source: each if isinstance(each, Mapping) else {"bind": each} for source, each in value.items()}
    if not all("bind" in each for each in targets.values()):
        raise ValueError("a list such as [/srv/www:/var/www:ro]")
    return [
        f"{source}:{each['bind']}:{each.get('mode') or ('ro' if each.get('ro') else 'rw')}"
        for source, each in targets.items()
    ]


def _port_range(ports: str) -> range:
    if not (found := _PORTS.fullmatch(ports)) or not 0 <= int(found[1]) <= int(found[2] or found[1]) < 65536:
        raise ValueError("made of ports from 1 to 65535 (in YAML, put quotes around one such as '22:22')")
    return range(int(found[1]), int(found[2] or found[1]) + 1)


def port_bindings(value: Any) -> dict[str, list[dict[str, str]]]:
    if isinstance(value, Mapping):  # By the container's port, as in the Docker SDK.
        value = [f"{':'.join(texts(outer))}:{inner}" if outer else inner for inner, outer in value.items()]
    found: dict[str, list[dict[str, str]]] = {}
    for item in items(value):
        written = ":".join(map(str, next(iter(item.items())))) if isinstance(item, Mapping) and item else str(item)
        if not (parts := _BINDING.fullmatch(written)):
            raise ValueError("a list of [[ADDRESS:]HOST_PORT:]PORT[/PROTOCOL]")
        inner = _port_range(parts[3])
        outer = list(map(str, _port_range(parts[2]))) if parts[2] and len(inner) > 1 else [parts[2] or ""] * len(inner)
        if len(outer) != len(inner):
            raise ValueError("made of ranges of equal length")
        for port, host_port in zip(inner, outer, strict=True):
            binding = {"HostIp": (parts[1] or "").strip("[]"), "HostPort": host_port}
            found.setdefault(f"{port}/{parts[4] or 'tcp'}", []).append(binding)
    return found


def exposed_ports(value: Any) -> dict[str, Any]:
    return {port: {} for port in port_bindings(value)}


def volumes(value: Any) -> dict[str, Any]:
    if not all(path.startswith("/") for path in texts(value)):
        raise ValueError("a list of absolute paths")
    return {path: {} for path in texts(value)}


def devices(value: Any) -> list[dict[str, str]]:
    found = []
    for host, *rest in (item.split(":") for item in texts(value)):
        inside = rest.pop(0) if rest and rest[0].startswith("/") else host
        found.append({"PathOnHost": host, "PathInContainer": inside, "CgroupPermissions": rest[0] if rest else "rwm"})
    return found


def restart_policy(value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {"MaximumRetryCount": 0, **value}
    name, _, retries = ("no" if value is False else str(value)).partition(":")
    if name not in ("no", "always", "unless-stopped", "on-failure") or not (retries or "0").isdecimal():
        raise ValueError("no, always, unless-stopped or on-failure[:TRIES]")
    return {"Name": name, "MaximumRetryCount": int(retries or 0)}


def ulimits(value: Any) -> list[dict[str, Any]]:
    limits = {name: each.split(":") for name, each in pairs(value).items()}
    return [{"Name": name, "Soft": number(each[0]), "Hard": number(each[-1])} for name, each in limits.items()]


def tmpfs(value: Any) -> dict[str, str]:
    return pairs([value] if isinstance(value, str) else value, ":")


def mapping(value: Any) -> dict[str, Any]:
    """A mapping, or a list of mappings to join."""
    listed = value if isinstance(value, list) else [value or {}]
    if not all(isinstance(each, Mapping) for each in listed):
        raise ValueError("a mapping")
    return {str(key): item for each in listed for key, item in each.items()}


def healthcheck(value: Any) -> dict[str, Any]:
    given = {key.title().replace("_", "") if key.islower() else key: each for key, each in mapping(value).items()}
    return given | ({"Test": ["CMD-SHELL", given["Test"]]} if isinstance(given.get("Test"), str) else {})
