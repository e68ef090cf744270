"""What a daemon has its workers do, to keep users' code and heavy imports out of itself."""

from __future__ import annotations

from typing import Any

from natron.config.load import load_config
from natron.ports import CompiledPillar
from natron.sdk.context import Context
from natron.sdk.registry import REGISTRIES

TRIVIAL = ("test.ping", "test.true", "test.false", "test.echo", "test.version")
"""Functions that the daemon answers itself, unless a user's module replaces them."""


def collect_grains(ctx: Context) -> tuple[dict[str, Any], list[str]]:
    """The grains as a local call would find them now, and the functions that need no worker."""
    if ctx.opts.role == "minion":
        ctx.opts["grains"] = load_config("minion", ctx.opts.paths.config).get("grains")
    ctx.reload_grains()
    inline = [name for name in TRIVIAL if ctx.catalog.find("modules", name) is REGISTRIES["modules"].find(name)]
    return dict(ctx.grains), ["device.status"] if ctx.device else inline


def compile_pillar(ctx: Context) -> CompiledPillar:
    return ctx.compile_pillar()


def update_mine(ctx: Context) -> None:
    ctx.call("mine.update")


def watch_beacons(ctx: Context, session: int) -> None:
    from natron.builtin.beacons.watching import watch

    watch(ctx, session)


def flush_outbox(ctx: Context, queue: str) -> object:
    from natron.builtin.returners.sending import flush

    return flush(ctx, queue)
