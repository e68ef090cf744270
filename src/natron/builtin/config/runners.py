"""Read the master's settings."""

from __future__ import annotations

from typing import Any

from natron.sdk import Context, runner


@runner("config.get", read_only=True)
def get(ctx: Context, key: str, default: Any = "", delimiter: str = ":") -> Any:
    """One setting, which may be nested or an `sdb://` reference.

    Example: natron run config.get file_roots:base
    """
    return ctx.call("config.get", key, default, delimiter, omit_pillar=True, omit_master=True, omit_grains=True)
