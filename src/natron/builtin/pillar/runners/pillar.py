"""Render a minion's pillar on the master, with no minion taking part."""

from __future__ import annotations

from typing import Any

from natron.ports import CompiledPillar
from natron.sdk import Context, runner
from natron.wire.from_operator import GetPillarTop, PreviewPillar


@runner("pillar.show_pillar")
def show_pillar(
    ctx: Context, minion: str = "*", saltenv: str | None = None, pillarenv: str | None = None, **grains: Any
) -> dict[str, Any]:
    """The pillar that a minion would get now. Other keywords take the place of its stored grains.

    Example: natron run pillar.show_pillar web1 os=Debian
    """
    answer = ctx.fleet.ask(PreviewPillar(minion, grains, saltenv, pillarenv))
    compiled = CompiledPillar(**answer)
    ctx.secrets.add(*compiled.secrets)
    ctx.retcode = int(bool(compiled.errors))
    return {**compiled.data, "_errors": compiled.errors} if compiled.errors else compiled.data


@runner("pillar.show_top")
def show_top(ctx: Context, minion: str = "*", saltenv: str | None = None) -> Any:
    """The pillar's top files as they render for a minion, merged into one."""
    top, errors = ctx.fleet.ask(GetPillarTop(minion, saltenv))
    ctx.retcode = int(bool(errors))
    return errors or top
