"""The one place where a change is made: for a run, and for a function that shares a state's logic."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from natron.sdk.context import Context
    from natron.sdk.plan import Change, Report

_LARGEST_NOTED = 1 << 20


def apply_change(ctx: Context, change: Change) -> Report:
    """Make a change, and keep track of what it may have touched even if it raises."""
    footprint = change.footprint()
    try:
        return change.apply(ctx)
    finally:
        if footprint is None:
            ctx.host.outside_changes += 1
        else:
            _note_written(ctx, (thing.name for thing in footprint.writes if thing.kind == "file"))


def _note_written(ctx: Context, paths: Iterable[str]) -> None:
    """Remember which secrets are now in these files, for the day when they are on the old side of a diff."""
    if not ctx.secrets or (history := ctx.secrets.history) is None:
        return
    for path in paths:
        with contextlib.suppress(OSError):
            if stat.S_ISREG((found := os.stat(path)).st_mode) and found.st_size <= _LARGEST_NOTED:
                with open(path, encoding="utf-8", errors="replace", newline="") as file:
                    history.note(file.read(), ctx.secrets.search)
