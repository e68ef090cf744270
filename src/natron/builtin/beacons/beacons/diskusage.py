"""Disk space in use."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Any

from natron.builtin.beacons.offering import Event, number, offer
from natron.sdk import Context


def _read(given: dict[str, Any]) -> dict[str, float]:
    if not given:
        raise ValueError("It needs a mount point with a threshold, such as '- /: 90%'")
    for mount in given:
        try:
            re.compile(mount)
        except re.error as error:
            if not os.path.isdir(mount):
                raise ValueError(f"{mount} is neither a folder nor a regular expression: {error}") from None
    return {mount: number(threshold, f"The threshold of {mount}") for mount, threshold in given.items()}


@offer("diskusage", _read)
def poll(ctx: Context, thresholds: dict[str, float]) -> list[Event]:
    """Report each file system that is at least as full as its threshold. A key is a path, or a regex for mounts."""
    import psutil

    wanted = {path: limit for path, limit in thresholds.items() if os.path.isabs(path) and os.path.isdir(path)}
    if patterns := [pattern for pattern in thresholds if pattern not in wanted]:
        mounts = [partition.mountpoint for partition in psutil.disk_partitions(all=True)]
        wanted |= {mount: thresholds[each] for each in patterns for mount in mounts if re.fullmatch(each, mount)}
    events = []
    for mount, threshold in wanted.items():
        with contextlib.suppress(OSError):  # One stale or forbidden mount must not hide the others.
            if (usage := psutil.disk_usage(mount)).total and usage.percent >= threshold:
                events.append({"diskusage": usage.percent, "mount": mount})
    return events
