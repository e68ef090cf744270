"""Fetch users' own modules from the file server for the master's use."""

from __future__ import annotations

from typing import Any

from natron.compat.kinds import KINDS, NOT_LOADED
from natron.compat.sync import sync
from natron.sdk import Context, Names, runner


def _sync(
    ctx: Context, folders: list[str], saltenv: list[str] | None, allowed: Any, barred: Any
) -> dict[str, list[str]]:
    changed = sync(ctx, folders, saltenv or ["base"], allowed, barred)
    ctx.reload_modules()
    return changed


@runner("saltutil.sync_all")
def sync_all(
    ctx: Context, saltenv: Names | None = None, extmod_whitelist: Any = None, extmod_blacklist: Any = None
) -> dict[str, list[str]]:
    """Fetch `salt://_runners`, `_pillar`, `_modules` and their kin, and list those that changed.

    Example: natron run saltutil.sync_all
    """
    changed = _sync(ctx, list(KINDS), saltenv, extmod_whitelist, extmod_blacklist)
    return {KINDS[folder].synced_as: names for folder, names in changed.items()} | {name: [] for name in NOT_LOADED}


def _offer(name: str, folder: str) -> None:
    def sync_one(
        ctx: Context, saltenv: Names | None = None, extmod_whitelist: Any = None, extmod_blacklist: Any = None
    ) -> list[str]:
        return _sync(ctx, [folder], saltenv, extmod_whitelist, extmod_blacklist)[folder]

    sync_one.__doc__ = f"Fetch the modules in `salt://_{folder}`, and list those that changed."
    runner(f"saltutil.sync_{name}")(sync_one)


for _folder, _kind in KINDS.items():
    _offer(_kind.synced_as, _folder)
