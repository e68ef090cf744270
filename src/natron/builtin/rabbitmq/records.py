"""From the arguments of functions and states to the records that RabbitMQ keeps."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from natron.builtin.rabbitmq.broker import Record
from natron.sdk import ArgumentError
from natron.sdk.arguments import as_bool, as_int, as_list, as_names, as_text, converting

UPSTREAM = "federation-upstream"
RIGHTS = ("configure", "write", "read")
_UPSTREAM_SETTINGS = {
    **dict.fromkeys(("prefetch_count", "reconnect_delay", "max_hops", "expires", "message_ttl"), as_int),
    **dict.fromkeys(("ack_mode", "exchange", "ha_policy", "queue"), as_text),
    "trust_user_id": as_bool,
}


def as_tags(value: Any) -> list[str]:
    return [tag for each in as_names(value) for tag in each.split()]


def rights(permission: Record) -> dict[str, str]:
    return {key: permission[key] for key in RIGHTS}


def permission(vhost: Any, user: str, patterns: Any) -> Record:
    if not isinstance(patterns, list | tuple) or len(patterns) != len(RIGHTS):
        raise ArgumentError(f"The permissions on {vhost} must be three patterns: to configure, to write and to read")
    with converting(f"Each permission on {vhost}"):
        return {"user": user, "vhost": str(vhost), **dict(zip(RIGHTS, map(as_text, patterns), strict=True))}


def permissions(user: str, perms: Any) -> list[Record]:
    if not all(isinstance(each, Mapping) for each in as_list(perms or None)):
        raise ArgumentError("'perms' must be a list of mappings, from a virtual host to its three patterns")
    merged = {vhost: patterns for each in as_list(perms or None) for vhost, patterns in each.items()}
    return [permission(vhost, user, patterns) for vhost, patterns in merged.items()]


def policy(vhost: str, name: str, pattern: str, definition: Any, priority: int, apply_to: str | None) -> Record:
    try:
        definition = json.loads(definition if isinstance(definition, str) else json.dumps(definition))
    except (ValueError, TypeError) as error:
        raise ArgumentError(f"The 'definition' of {name} is not JSON: {error}") from None
    if not isinstance(definition, dict):
        raise ArgumentError(f"The 'definition' of {name} must be a mapping")
    record = {"vhost": vhost, "name": name, "pattern": pattern, "definition": definition, "priority": priority}
    return record | {"apply-to": apply_to or "all"}


def upstream(name: str, uri: Any, settings: Mapping[str, Any]) -> Record:
    uris = [each for text in as_list(uri) for each in str(text).split()]
    value: Record = {"uri": uris[0] if len(uris) == 1 else uris}
    for key, convert in _UPSTREAM_SETTINGS.items():
        if settings.get(key) is not None:
            with converting(f"'{key}'"):
                value[key.replace("_", "-")] = convert(settings[key])
    return {"component": UPSTREAM, "vhost": "/", "name": name, "value": value}


UPSTREAM_KEYWORDS = tuple(_UPSTREAM_SETTINGS)
