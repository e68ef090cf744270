"""Make the minion work out its pillar, grains and modules again."""

from __future__ import annotations

import os
from typing import Any

from natron.errors import PillarError
from natron.ports import RefreshGrains, RefreshModules, RefreshPillar
from natron.sdk import Context, function


@function("saltutil.refresh_pillar", "saltutil.pillar_refresh")
def refresh_pillar(
    ctx: Context,
    wait: bool = False,  # It always waits.
    timeout: float = 30,  # The master limits a render's time.
    clean_cache: bool = True,  # A pillar is never served from a cache.
) -> bool:
    """Render the minion's pillar again, and return once it is in use.

    If it does not render, this fails with the reason and the minion keeps its last good pillar.
    """
    errors = ctx.control.ask(RefreshPillar()) if ctx.control else ctx.compile_pillar().errors
    if errors:
        raise PillarError("The pillar did not render, so it was not refreshed:\n" + "\n".join(errors))
    return True


@function("saltutil.refresh_grains")
def refresh_grains(
    ctx: Context,
    refresh_pillar: bool = True,
    clean_pillar_cache: bool = False,  # A pillar is never served from a cache.
) -> bool:
    """Collect the grains again, tell the master, and unless `refresh_pillar=False` render the pillar with them."""
    ctx.reload_grains()
    if ctx.control:
        ctx.control.ask(RefreshGrains())
        if refresh_pillar:
            ctx.call("saltutil.refresh_pillar")
    return True


@function("saltutil.refresh_modules", "saltutil.refresh_matchers")
def refresh_modules(
    ctx: Context,
    async_: Any = True,  # It always waits.
) -> bool:
    """Load users' modules afresh, and choose package and service providers again."""
    ctx.reload_modules()
    if ctx.control:
        ctx.control.ask(RefreshModules())
    return True


@function("saltutil.refresh_beacons")
def refresh_beacons(ctx: Context) -> bool:
    """Take up changes to users' beacon modules and to the beacons set in the pillar."""
    return refresh_modules(ctx) and refresh_pillar(ctx)


@function("saltutil.clear_cache")
def clear_cache(ctx: Context) -> bool:
    """Empty the minion's cache of fetched files and compiled templates. Keys, schedules and the journal stay."""
    import shutil

    paths = ctx.opts.paths
    lasting = (
        paths.state,
        paths.pki,
        paths.socket,
        paths.extensions,
        paths.extmods,
        paths.config,
        paths.log,
        paths.pid,
    )
    for entry in os.scandir(paths.cache) if os.path.isdir(paths.cache) else ():
        if any(os.path.commonpath([entry.path, path]) == entry.path for path in lasting if os.path.isabs(path)):
            continue
        if entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry.path)
        else:
            os.unlink(entry.path)
    return True
