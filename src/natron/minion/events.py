"""Carries a minion's own events to the master, and holds them while it is away."""

from __future__ import annotations

import asyncio
import collections
import logging
from typing import Any

from natron.errors import ArgumentError, LimitError, NatronError, RefusedError
from natron.minion.agent import Agent
from natron.wire.connection import Connection
from natron.wire.from_minion import SendEvent

log = logging.getLogger(__name__)

MAX_WAITING = 10_000
"""Past this the oldest are dropped."""
_MAX_TAG = 1024
_AT_ONCE = 24


class EventQueue:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._sender: asyncio.Task[None] | None = None
        self._waiting: collections.deque[tuple[str, dict[str, Any]]] = collections.deque()

    def add(self, tag: str, data: dict[str, Any]) -> None:
        if not self._agent.uplink:
            return
        if len(self._waiting) >= MAX_WAITING:
            log.warning("Over %d events wait for the master: dropping the oldest", MAX_WAITING)
            self._waiting.popleft()
        self._waiting.append(("".join(each if each.isprintable() else "?" for each in tag[:_MAX_TAG]), data))
        if not self._sender or self._sender.done():
            self._sender = self._agent.spawn(self._send_waiting())

    async def _send_waiting(self) -> None:
        assert self._agent.uplink
        while self._waiting:
            connection = await self._agent.uplink.wait_until_up()
            batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), _AT_ONCE))]
            are_done = await asyncio.gather(*(_send_event(connection, *event) for event in batch))
            if again := [event for event, is_done in zip(batch, are_done, strict=True) if not is_done]:
                self._waiting.extendleft(reversed(again))
                await asyncio.sleep(1)


async def _send_event(connection: Connection, tag: str, data: dict[str, Any]) -> bool:
    """False if it is worth trying again."""
    try:
        await connection.ask(SendEvent(tag, data))
    except (ArgumentError, LimitError, RefusedError) as error:
        log.error("The master will not take the event %s: %s", tag, error)
    except NatronError:
        return False
    return True
