"""What a minion fetches in order to run states: its pillar, its external tops, and files."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable
from typing import Any

import msgspec

from natron.errors import CommandError, LimitError, RefusedError
from natron.fileserver.manifest import DescribeFile, PushFile
from natron.fileserver.service import FileService
from natron.master import tasks
from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.roster import digest_of
from natron.ports import CompiledPillar, GetStateSettings, GetTops, Message, RenderPillar
from natron.wire.checking import checked
from natron.wire.child import Task
from natron.wire.from_minion import AtRevision, CheckPillar, ExplainPillar
from natron.wire.from_operator import GetPillarTop, PreviewPillar

log = logging.getLogger(__name__)

RENDERS_PER_PEER = 2
MAX_PILLAR = 128 << 20
_ENVELOPE = 16


async def _render(master: Master, peer: Peer, task: Task) -> Any:
    """The first argument of each such task is the minion's id."""
    peer.renders = peer.renders or asyncio.Semaphore(RENDERS_PER_PEER)
    deadline = master.opts.pillar_render_timeout or 60
    async with peer.renders:
        began, outcome = time.monotonic(), "failed"
        try:
            rendered = await master.renderers.call(task, subject=f"The render for {task.args[0]}", deadline=deadline)
            # A pillar with errors has no copy to keep.
            outcome = "failed" if task.function.endswith(":render_pillar") and rendered[1] is None else "done"
            return rendered
        finally:
            if master.on_rendered:
                master.on_rendered(outcome, time.monotonic() - began)


def _choices(request: RenderPillar | CheckPillar) -> dict[str, Any]:
    return {"saltenv": request.saltenv, "pillarenv": request.pillarenv, "override": request.override}


async def render_pillar(master: Master, peer: Peer, request: RenderPillar) -> Any:
    saltenv, pillarenv, override = request.saltenv, request.pillarenv, request.override
    is_for_targets = override is None and (request.is_own or not (saltenv or pillarenv))
    key = (peer.name, saltenv, pillarenv)
    try:
        held = master.roster.digest("pillar", peer.name) if is_for_targets else None
        if not override and (answer := await master.pillars.get(key, request.grains, held)):
            return _if_it_fits(peer, answer)
        task = Task.of(tasks.render_pillar, peer.name, request.grains, _choices(request))
        answer, masked, inputs = await _render(master, peer, task)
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
        if request.is_own:
            master.roster.rendering.discard(peer.name)


def _if_it_fits(peer: Peer, answer: bytes) -> Any:
    limit = min(MAX_PILLAR, peer.connection.peer_limit - _ENVELOPE) if peer.connection else MAX_PILLAR
    if len(answer) <= limit:
        return msgspec.Raw(answer)
    hint = "Serve large content as files" if len(answer) > MAX_PILLAR else "Upgrade this minion"
    error = LimitError(f"The pillar of {peer.name} takes {len(answer)} bytes, over the limit of {limit}", hint=hint)
    log.error("%s", error)
    return CompiledPillar({}, [str(error)], [])._asdict()


async def preview_pillar(master: Master, peer: Peer, request: PreviewPillar) -> Any:
    grains = master.roster.data("grains", request.minion) | request.grains
    options = {"saltenv": request.saltenv, "pillarenv": request.pillarenv}
    answer, *_ = await _render(master, peer, Task.of(tasks.render_pillar, request.minion, grains, options))
    return msgspec.Raw(answer)


async def check_pillar(master: Master, peer: Peer, request: CheckPillar) -> Any:
    answer = await _render(master, peer, Task.of(tasks.check_pillar, peer.name, request.grains, _choices(request)))
    if not answer["has_stand_ins"]:
        return answer
    # What was not run may be just what keeps other minions' data out of this pillar.
    message = "The pillar needs code that a check never runs, so the master's last copy of it stands in"
    note = ["not-run", "note", message, None, None, "Run natron check on the master to check the pillar's files"]
    last = master.roster.data("pillar", peer.name)
    return {"data": last | request.override, "secrets": [], "findings": [note], "files": [], "complete": False}


def explain_pillar(master: Master, peer: Peer, request: ExplainPillar) -> Awaitable[Any]:
    task = Task.of(tasks.explain_pillar, peer.name, request.grains, request.key, _choices(request))
    return _render(master, peer, task)


def pillar_top(master: Master, peer: Peer, request: GetPillarTop) -> Awaitable[Any]:
    grains = master.roster.data("grains", request.minion)
    return _render(master, peer, Task.of(tasks.pillar_top, request.minion, grains, request.saltenv))


def settings(master: Master, peer: Peer, request: GetStateSettings) -> dict[str, Any]:
    return master.state_settings


def tops(master: Master, peer: Peer, request: GetTops) -> Any:
    if not master.opts.master_tops:
        return {}
    return _render(master, peer, Task.of(tasks.master_tops, peer.name, master.roster.data("grains", peer.name)))


async def at_revision(master: Master, peer: Peer, request: AtRevision) -> Any:
    """The revision is the job's, never the minion's choice: an old commit may hold secrets that are not for it."""
    job = master.jobs.open.get(request.jid)
    ref = job.order.kwargs.get("ref") if job and peer.name in job.waiting and job.order.fun == "state.plan" else None
    if ref is None:
        raise RefusedError(
            "A minion is served a revision only for a plan that the master has sent", hint="Run it there"
        )
    revision = await master.revisions.of_job(request.jid, str(ref))
    if request.name == RenderPillar.op:
        wanted = checked(RenderPillar, request.params)
        task = Task.of(tasks.render_pillar_at, peer.name, wanted.grains, _choices(wanted), revision.settings)
        return _if_it_fits(peer, await _render(master, peer, task))
    if (kind := FileService.OPERATIONS.get(request.name)) is None or kind is PushFile:
        raise RefusedError(f"{request.name[:80]} cannot be asked of a revision")
    return await asyncio.to_thread(revision.files.handle, checked(kind, request.params), peer.name)


async def serve_files(master: Master, peer: Peer, request: Message) -> Any:
    # A Salt minion asks this twice for every managed file.
    if isinstance(request, DescribeFile) and (entry := master.files.quick_entry(request)):
        return entry
    if peer.connection:
        await peer.connection.drain()  # Read nothing more for a minion that is behind.
    return await asyncio.to_thread(master.files.handle, request, peer.name)
