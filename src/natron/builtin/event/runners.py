"""Put an event on the master's bus."""

from __future__ import annotations

from typing import Any

from natron.sdk import ArgumentError, Context, runner
from natron.wire.from_operator import PublishEvent


@runner("event.send")
def send(ctx: Context, tag: str, data: Any = None) -> bool:
    """Send an event. It is stored by the time that this returns.

    Example: natron run event.send app/deploy '{version: 42}'
    """
    if not isinstance(data or {}, dict):
        raise ArgumentError("An event's data must be a mapping, such as '{version: 42}'")
    ctx.fleet.ask(PublishEvent(tag, data=data or {}))
    return True
