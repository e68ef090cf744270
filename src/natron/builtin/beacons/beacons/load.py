"""Load averages."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from natron.builtin.beacons.offering import Event, mapping, number, offer, only
from natron.sdk import Context

_PERIODS = ("1m", "5m", "15m")


class _Settings(NamedTuple):
    bounds: dict[str, tuple[float, float]]
    on_change_only: bool
    at_startup: bool


def _read(given: dict[str, Any]) -> _Settings:
    only(given, "averages", "onchangeonly", "emitatstartup")
    only(averages := mapping(given, "averages"), *_PERIODS)
    bounds = {}
    for period, pair in averages.items():
        if not isinstance(pair, list) or len(pair) != 2:
            raise ValueError(f"{period} must be a list of two numbers, the lowest and highest usual load")
        bounds[period] = number(pair[0], period), number(pair[1], period)
    return _Settings(bounds, bool(given.get("onchangeonly")), bool(given.get("emitatstartup", True)))


@offer("load", _read)
def poll(ctx: Context, settings: _Settings) -> list[Event]:
    """Report the load while an average is out of bounds or, with `onchangeonly`, when one crosses a bound."""
    loads = dict(zip(_PERIODS, os.getloadavg(), strict=True))
    sides = [(loads[period] > high) - (loads[period] < low) for period, (low, high) in settings.bounds.items()]
    before, ctx.memo["load"] = ctx.memo.get("load"), sides
    if not settings.on_change_only:
        return [loads] if any(sides) else []
    return [loads] if (settings.at_startup if before is None else sides != before) else []
