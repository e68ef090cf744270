"""Put an event on the master's bus."""

from __future__ import annotations

from typing import Any

from natron.builtin.event.functions import check_data
from natron.sdk import Context, runner
from natron.wire.from_operator import PublishEvent


@runner("event.send")
def send(ctx: Context, tag: str, data: Any = None) -> bool:
    """Send an event. It is stored by the time that this returns.

    Example: natron run event.send app/deploy '{version: 42}'
    """
    check_data(data)
    ctx.fleet.ask(PublishEvent(tag, data=data or {}))
    return True
