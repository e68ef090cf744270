"""Where the event log stood when each step began, so that a later wait sees what that step caused."""

from __future__ import annotations

from dataclasses import dataclass, field

from natron.sdk import Context
from natron.wire.from_operator import GetEventCursor


@dataclass
class Trail:
    began: dict[str, int] = field(default_factory=dict)
    """By state ID, oldest first."""
    jids: set[str] = field(default_factory=set)
    """The steps' own jobs."""
    used: set[int] = field(default_factory=set)
    """The events that have already satisfied a wait."""


def trail(ctx: Context) -> Trail:
    return ctx.memo.setdefault(__name__, Trail())


def begin_step(ctx: Context) -> None:
    if ctx.state:
        trail(ctx).began[ctx.state.low["__id__"]] = ctx.fleet.ask(GetEventCursor())


def wait_from(ctx: Context) -> int:
    """The start of the earliest step that the current state requires, or else of the latest step, or else now."""
    began = trail(ctx).began
    required = [began[low["__id__"]] for low in (ctx.state.required() if ctx.state else ()) if low["__id__"] in began]
    return min(required) if required else max(began.values()) if began else ctx.fleet.ask(GetEventCursor())
