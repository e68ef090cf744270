"""What a minion fetches in order to run states: its pillar, its external tops, and files."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from natron.errors import CommandError, LimitError
from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.roster import digest_of
from natron.ports import CompiledPillar
from natron.wire.checking import checked

log = logging.getLogger(__name__)

RENDERS_PER_PEER = 2
MAX_PILLAR = 128 << 20
_ENVELOPE = 16


async def _render(master: Master, peer: Peer, task: str, minion_id: str, *args: Any) -> Any:
    peer.renders = peer.renders or asyncio.Semaphore(RENDERS_PER_PEER)
    deadline = master.opts.get("pillar_render_timeout") or 60
    async with peer.renders:
        function, subject = f"natron.master.tasks:{task}", f"The render for {minion_id}"
        began, outcome = time.monotonic(), "failed"
        try:
            rendered = await master.renderers.call(function, minion_id, *args, subject=subject, deadline=deadline)
            # A pillar with errors has no copy to keep.
            outcome = "failed" if task == "render_pillar" and rendered[1] is None else "done"
            return rendered
        finally:
            if master.on_rendered:
                master.on_rendered(outcome, time.monotonic() - began)


async def render_pillar(
    master: Master,
    peer: Peer,
    grains: dict[Any, Any],
    saltenv: str | None = None,
    pillarenv: str | None = None,
    override: Any = None,
    is_own: bool = False,
) -> Any:
    """`is_own` marks the pillar that a daemon keeps. Targets never go by one that a single job asked for."""
    is_for_targets = override is None and (is_own or not (saltenv or pillarenv))
    options = {"saltenv": saltenv, "pillarenv": pillarenv, "override": override}
    key = (peer.name, saltenv, pillarenv)
    try:
        held = master.roster.digest("pillar", peer.name) if is_for_targets else None
        if not override and (answer := await master.pillars.get(key, grains, held)):
            return _if_it_fits(peer, answer)
        answer, masked, inputs = await _render(master, peer, "render_pillar", peer.name, grains, options)
        if len(answer) > MAX_PILLAR:
            return _if_it_fits(peer, answer)
        if not override:
            master.pillars.put(key, answer, inputs, digest_of(masked or b""))
        if masked and is_for_targets:
            master.roster.remember("pillar", peer.name, masked)
        return _if_it_fits(peer, answer)
    except (LimitError, CommandError) as error:
        log.error("%s", error)
        hint = "Look for a template or external pillar that hangs, or raise the master's pillar_render_timeout"
        return CompiledPillar({}, [f"{error}\nHint: {hint}"], [])._asdict()
    finally:
        if is_own:
            master.roster.rendering.discard(peer.name)


def _if_it_fits(peer: Peer, answer: bytes) -> Any:
    limit = min(MAX_PILLAR, peer.connection.peer_limit - _ENVELOPE) if peer.connection else MAX_PILLAR
    if len(answer) <= limit:
        return msgspec.Raw(answer)
    hint = "Serve large content as files" if len(answer) > MAX_PILLAR else "Upgrade this minion"
    error = LimitError(f"The pillar of {peer.name} takes {len(answer)} bytes, over the limit of {limit}", hint=hint)
    log.error("%s", error)
    return CompiledPillar({}, [str(error)], [])._asdict()


async def preview_pillar(
    master: Master, peer: Peer, minion: str, grains: dict[str, Any], saltenv: str | None, pillarenv: str | None
) -> Any:
    grains = master.roster.data("grains", minion) | grains
    answer, *_ = await _render(
        master, peer, "render_pillar", minion, grains, {"saltenv": saltenv, "pillarenv": pillarenv}
    )
    return msgspec.Raw(answer)


async def check_pillar(
    master: Master,
    peer: Peer,
    grains: dict[Any, Any],
    saltenv: str | None,
    pillarenv: str | None,
    override: dict[str, Any],
) -> Any:
    """A pillar rendered with nothing run, for `natron check` on a minion."""
    options = {"saltenv": saltenv, "pillarenv": pillarenv, "override": override}
    answer = await _render(master, peer, "check_pillar", peer.name, grains, options)
    if not answer["has_stand_ins"]:
        return answer
    # What was not run may be just what keeps other minions' data out of this pillar.
    message = "The pillar needs code that a check never runs, so the master's last copy of it stands in"
    note = ["not-run", "note", message, None, None, "Run natron check on the master to check the pillar's files"]
    last = master.roster.data("pillar", peer.name)
    return {"data": last | override, "secrets": [], "findings": [note], "files": [], "complete": False}


def explain_pillar(
    master: Master,
    peer: Peer,
    key: str,
    grains: dict[Any, Any],
    saltenv: str | None,
    pillarenv: str | None,
    override: dict[str, Any],
) -> Awaitable[Any]:
    options = {"saltenv": saltenv, "pillarenv": pillarenv, "override": override}
    return _render(master, peer, "explain_pillar", peer.name, grains, key, options)


def pillar_top(master: Master, peer: Peer, minion: str, saltenv: str | None) -> Awaitable[Any]:
    return _render(master, peer, "pillar_top", minion, master.roster.data("grains", minion), saltenv)


def settings(master: Master, peer: Peer) -> dict[str, Any]:
    return master.state_settings


def tops(master: Master, peer: Peer) -> Any:
    if not master.opts.get("master_tops"):
        return {}
    return _render(master, peer, "master_tops", peer.name, master.roster.data("grains", peer.name))


def file_operation(op: str) -> Callable[..., Awaitable[Any]]:
    async def serve(master: Master, peer: Peer, /, **params: Any) -> Any:
        assert peer.connection
        await peer.connection.drain()  # Read nothing more for a minion that is behind.
        return await asyncio.to_thread(master.files.handle, checked(master.files.OPERATIONS[op], params), peer.name)

    return serve
