"""Assembles a minion's grains: core, then custom `_grains`, then the `grains` file, then the config."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from natron.grains.core import CoreGrains
from natron.grains.mapping import Grains, Layer
from natron.grains.static import static_grains
from natron.sdk.context import Context


def load_grains(ctx: Context) -> Grains:
    """The grains, with nothing computed yet."""
    is_blocked = _blacklist(ctx.opts.grains_blacklist)
    return Grains(
        CoreGrains(ctx.opts, ctx.device.grains if ctx.device else None),
        partial(_layers, ctx, is_blocked),
        deep_merge=ctx.opts.grains_deep_merge,
        is_blocked=is_blocked,
    )


def _layers(ctx: Context, is_blocked: Callable[[str], bool], below: Grains) -> Iterator[Layer]:
    if names := ctx.catalog.names("grains"):
        from natron.compat.grains import custom_grains

        for source, values in custom_grains(ctx, names, below):
            yield source, {key: value for key, value in values.items() if not is_blocked(key)}
    yield from static_grains(ctx.opts)
    if configured := ctx.opts.grains:
        from natron.data.merge import clone

        yield "the grains setting", clone(configured)


def _blacklist(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Each pattern is a name, a glob or a regular expression."""
    if not patterns:
        return lambda key: False
    from natron.target.terms import matches_any_way

    return lambda key: any(matches_any_way(str(key), str(pattern)) for pattern in patterns)
