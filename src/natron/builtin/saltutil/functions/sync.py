"""Fetch users' own modules from the file server."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from natron.compat.kinds import KINDS, MASTER_ONLY, NOT_LOADED
from natron.compat.sync import sync, synced
from natron.ports import RefreshPillar
from natron.sdk import CommandError, Context, Names, function

_OPTIONS = """

`saltenv` lists the environments to read: by default those in which the top file names this minion, or `base`.
`extmod_whitelist` and `extmod_blacklist` choose modules by name. `refresh=False` leaves the pillar as it is.
"""


def _environments(ctx: Context, saltenv: Sequence[str] | None) -> Sequence[str]:
    if saltenv:
        return saltenv
    if pinned := ctx.opts.saltenv:
        return [pinned]
    if ctx.fileserver.envs() == ["base"]:
        return ["base"]
    with ctx.keeping_retcode():
        top = ctx.call("state.show_top")
    if not isinstance(top, dict):
        raise CommandError(f"Cannot choose the environments to sync from: {top}", hint="Pass saltenv=")
    return list(top) or ["base"]


def _sync(
    ctx: Context, folders: Sequence[str], saltenv: Sequence[str] | None, refresh: bool, allowed: Any, barred: Any
) -> dict[str, list[str]]:
    changed = sync(ctx, folders, _environments(ctx, saltenv), allowed, barred)
    if ctx.stage:  # The daemon goes on with what it has.
        if any(changed.values()):
            ctx.reload_modules()
        if changed.get("grains"):
            ctx.reload_grains()
        return changed
    if any(changed.values()):
        ctx.call("saltutil.refresh_modules")
    if changed.get("grains"):
        ctx.call("saltutil.refresh_grains", refresh_pillar=False)
    shapes_pillar = {"grains", "pillar"}.intersection(folders)
    if refresh and ctx.control and shapes_pillar and (errors := ctx.control.ask(RefreshPillar())):
        raise CommandError("The modules were synced, but the pillar did not render:\n" + "\n".join(errors))
    return changed


@function("saltutil.sync_all")
def sync_all(
    ctx: Context,
    saltenv: Names | None = None,
    refresh: bool = True,
    extmod_whitelist: Any = None,
    extmod_blacklist: Any = None,
    clean_pillar_cache: bool = False,  # A pillar is never served from a cache.
) -> dict[str, list[str]]:
    """Fetch every kind of module, from `salt://_modules`, `salt://_states` and so on, and list those that changed.

    `saltenv` lists the environments to read: by default those in which the top file names this minion, or `base`.
    `extmod_whitelist` and `extmod_blacklist` map kinds to module names. `refresh=False` leaves the pillar as it is.

    Example: natron exec '*' saltutil.sync_all
    """
    left_out = () if ctx.opts.role == "master" else (*MASTER_ONLY, *(("pillar", "tops") if ctx.master else ()))
    folders = [folder for folder in KINDS if folder not in left_out]
    changed = _sync(ctx, folders, saltenv, refresh, extmod_whitelist, extmod_blacklist)
    return {KINDS[folder].synced_as: names for folder, names in changed.items()} | {name: [] for name in NOT_LOADED}


def _offer(name: str, folder: str) -> None:
    def sync_one(
        ctx: Context,
        saltenv: Names | None = None,
        refresh: bool = True,
        extmod_whitelist: Any = None,
        extmod_blacklist: Any = None,
        clean_pillar_cache: bool = False,
    ) -> list[str]:
        if folder in ("pillar", "tops") and ctx.master:
            raise CommandError(f"_{folder} modules run on the master", hint=f"Use natron run saltutil.sync_{name}")
        return _sync(ctx, [folder], saltenv, refresh, extmod_whitelist, extmod_blacklist)[folder]

    def sync_sdb(
        ctx: Context,
        saltenv: Names | None = None,
        extmod_whitelist: Any = None,
        extmod_blacklist: Any = None,
        *,
        refresh: bool = True,
    ) -> list[str]:
        return sync_one(ctx, saltenv, refresh, extmod_whitelist, extmod_blacklist)

    offered = sync_sdb if name == "sdb" else sync_one  # In Salt, this one alone has no `refresh` in second place.
    unused = " Natron does not run this kind." if folder in NOT_LOADED else ""
    offered.__doc__ = f"Fetch the modules in `salt://_{folder}`, and list those that changed.{unused}{_OPTIONS}"
    function(f"saltutil.sync_{name}")(offered)


SYNCED = {
    **{kind.synced_as: folder for folder, kind in KINDS.items() if folder not in MASTER_ONLY},
    **{folder: folder for folder in NOT_LOADED},
    "outputters": "output",
}
for _name, _folder in SYNCED.items():
    _offer(_name, _folder)


@function("saltutil.list_extmods", read_only=True)
def list_extmods(ctx: Context) -> dict[str, list[str]]:
    """List the synced modules by kind."""
    return {folder: names for folder in (*KINDS, *NOT_LOADED) if (names := synced(ctx, folder))}
