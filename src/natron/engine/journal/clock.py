"""How much time has passed, on a machine whose time of day may be wrong."""

from __future__ import annotations

import contextlib
import time
from typing import NotRequired, TypedDict

_SINCE_BOOT = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


class Moment(TypedDict):
    """A time as it is stored with a run or a plan. Release 1.0.0 stored only `started`."""

    started: float
    uptime: NotRequired[float]
    boot: NotRequired[str]


def moment() -> Moment:
    return {"started": time.time(), "uptime": time.clock_gettime(_SINCE_BOOT), "boot": _boot()}


def certain_age(then: Moment) -> float:
    """The seconds since a `moment` that both the time of day and the uptime vouch for. Retention goes by these."""
    if not all(isinstance(then.get(key), float) for key in ("uptime", "started")):
        return 0.0
    now = moment()
    is_same_boot = now["boot"] == then.get("boot") and now["uptime"] >= then["uptime"]
    running = now["uptime"] - then["uptime"] if is_same_boot else now["uptime"]
    return max(min(running, now["started"] - then["started"]), 0.0)


def likely_age(then: Moment) -> float:
    """The seconds since a `moment`: by the uptime, or after a reboot by the time of day."""
    now = moment()
    if now["boot"] and now["boot"] == then.get("boot") and isinstance(then.get("uptime"), float):
        return now["uptime"] - then["uptime"]
    return max(now["started"] - then["started"], 0.0)


def _boot() -> str:
    with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id", "rb", buffering=0) as file:
        return file.read(8).decode()
    return ""
