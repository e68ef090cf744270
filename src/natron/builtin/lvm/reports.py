"""What LVM has, from its JSON reports. Everything is listed, so that a failure is never taken for an absence."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from natron.sdk import ReadContext


class Volume(NamedTuple):
    name: str
    size: int
    extent: int
    """The size of its group's extents. All sizes are in bytes."""
    stripes: int
    relies_on: tuple[str, str]
    """Its thin pool, and the volume of which it is a snapshot that cannot stand alone."""


def _report(ctx: ReadContext, kind: str, fields: str) -> list[list[str]]:
    argv = ["lvm", f"{kind}s", "--reportformat", "json", "--units", "b", "--nosuffix", "--options", fields]
    [report] = json.loads(ctx.query(argv).check("list LVM's volumes").stdout, strict=False)["report"]
    return [list(row.values()) for row in report[kind]]


def physical_volumes(ctx: ReadContext) -> dict[str, str]:
    """The group of each, or an empty string, by its path without links."""
    return {os.path.realpath(device): group for device, group in _report(ctx, "pv", "pv_name,vg_name")}


def groups(ctx: ReadContext) -> list[str]:
    return [name for [name] in _report(ctx, "vg", "vg_name")]


def volumes(ctx: ReadContext, group: str) -> dict[str, Volume]:
    rows = _report(ctx, "lv", "vg_name,lv_name,lv_size,vg_extent_size,stripes,pool_lv,origin")
    return {
        name: Volume(name, int(size), int(extent), int(stripes) or 1, (pool, "" if pool else origin))
        for owner, name, size, extent, stripes, pool, origin in rows
        if owner == group
    }
