"""Send events to the master's bus."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from natron.errors import LinkError
from natron.sdk import ArgumentError, Context, function
from natron.wire.from_minion import SendEvent
from natron.wire.from_operator import PublishEvent


@function("event.fire_master")
def fire_master(ctx: Context, data: Any, tag: str, preload: Any = None) -> bool:
    """Send an event as it is. True means that the master has stored it."""
    if preload:
        raise ArgumentError("'preload' is not supported: the master alone says who sent an event")
    if ctx.master:
        ctx.master.ask(SendEvent(tag, data, ctx.job.user))
    elif ctx.opts.role == "master" and isinstance(data, dict):
        ctx.fleet.ask(PublishEvent(tag, data))
    else:
        raise LinkError(f"The event {tag} has nowhere to go, since this minion has no master")
    return True


@function("event.fire")
def fire(ctx: Context, data: Any, tag: str) -> bool:
    """Minions have no bus of their own, so this too sends the event to the master."""
    return fire_master(ctx, data, tag)


@function("event.send")
def send(
    ctx: Context,
    tag: str,
    data: Any = None,
    preload: Any = None,
    with_env: Any = False,
    with_grains: Any = False,
    with_pillar: Any = False,
    with_env_opts: bool = False,
    **more: Any,
) -> bool:
    """Send an event. Other keywords join its data.

    `with_env`, `with_grains` and `with_pillar` add all of those, or the keys that they list.

    Example: natron call event.send app/deploy/done '{version: 42}' with_grains='[os]'
    """
    check_data(data)
    added: dict[str, Any] = {}
    if with_env:
        added["environ"] = _chosen(os.environ, with_env)
    if with_grains:
        added["grains"] = _chosen(ctx.grains, with_grains)
    if with_pillar:
        added["pillar"] = _chosen(ctx.pillar, with_pillar)
    if with_env_opts:
        added |= {"saltenv": ctx.opts.saltenv or "base", "pillarenv": ctx.opts.pillarenv}
    return fire_master(ctx, {**added, **more, **(data or {})}, tag, preload)


def check_data(data: Any) -> None:
    if not isinstance(data or {}, dict):
        raise ArgumentError("An event's data must be a mapping, such as '{version: 42}'")


def _chosen(source: Mapping[str, Any], wanted: Any) -> dict[str, Any]:
    keys = wanted.split(",") if isinstance(wanted, str) else wanted
    return {key: source.get(key, "") for key in map(str, keys)} if isinstance(keys, list) else dict(source)
