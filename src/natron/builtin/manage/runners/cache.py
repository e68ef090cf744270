"""What the master has cached about minions: their grains, their pillar with secrets masked, and the mine."""

from __future__ import annotations

from typing import Any

from natron.sdk import Context, runner
from natron.wire.from_operator import CacheKind, ClearCache, ReadCache


def _read(ctx: Context, kind: CacheKind, tgt: Any, tgt_type: str) -> dict[str, Any]:
    entries = ctx.fleet.follow(ReadCache(kind, tgt, tgt_type))
    return {minion: data for minion, data, _updated in entries}


def _clear(ctx: Context, kinds: list[CacheKind], tgt: Any, tgt_type: str, mine_function: str | None = None) -> bool:
    return bool(ctx.fleet.ask(ClearCache(tgt, tgt_type, kinds, mine_function)))


@runner("cache.grains")
def grains(ctx: Context, tgt: Any = "*", tgt_type: str = "glob") -> dict[str, Any]:
    """The grains that each minion last reported.

    Example: natron run cache.grains 'web*'
    """
    return _read(ctx, "grains", tgt, tgt_type)


@runner("cache.pillar")
def pillar(ctx: Context, tgt: Any = "*", tgt_type: str = "glob") -> dict[str, Any]:
    """The pillar that was last rendered for each minion, with secrets masked. Pillar targets match against this."""
    return _read(ctx, "pillar", tgt, tgt_type)


@runner("cache.mine")
def mine(ctx: Context, tgt: Any = "*", tgt_type: str = "glob") -> dict[str, Any]:
    """Each minion's entries in the mine."""
    return _read(ctx, "mine", tgt, tgt_type)


@runner("cache.clear_grains")
def clear_grains(ctx: Context, tgt: Any, tgt_type: str = "glob") -> bool:
    """Forget minions' grains, until they next send them. Targets still match. False if no minion matched."""
    return _clear(ctx, ["grains"], tgt, tgt_type)


@runner("cache.clear_pillar")
def clear_pillar(ctx: Context, tgt: Any, tgt_type: str = "glob") -> bool:
    """Forget minions' pillar, until it is next rendered. Targets still match."""
    return _clear(ctx, ["pillar"], tgt, tgt_type)


@runner("cache.clear_mine")
def clear_mine(ctx: Context, tgt: Any, tgt_type: str = "glob") -> bool:
    """Delete minions' entries in the mine."""
    return _clear(ctx, ["mine"], tgt, tgt_type)


@runner("cache.clear_mine_func")
def clear_mine_func(ctx: Context, tgt: Any, tgt_type: str = "glob", *, clear_mine_func_flag: str) -> bool:
    """Delete one of minions' entries in the mine."""
    return _clear(ctx, [], tgt, tgt_type, clear_mine_func_flag)


@runner("cache.clear_all")
def clear_all(ctx: Context, tgt: Any, tgt_type: str = "glob") -> bool:
    """Forget minions' grains, pillar and entries in the mine."""
    return _clear(ctx, ["grains", "pillar", "mine"], tgt, tgt_type)
