"""The grains and pillar that a daemon's jobs start from, and how they are kept current."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Hashable
from typing import Any

from natron.config import Config
from natron.data.secrets import Secrets
from natron.errors import LinkError, NatronError
from natron.logs import mask_in_logs
from natron.minion import tasks
from natron.minion.uplink import Uplink
from natron.node import restrictions
from natron.node.node import Node
from natron.ports import CompiledPillar, RenderPillar
from natron.sdk.context import Context
from natron.wire.child import Task
from natron.wire.credentials import NotAccepted
from natron.wire.frames import pack
from natron.wire.from_minion import UpdateGrains
from natron.wire.grains import fitting

log = logging.getLogger(__name__)

MASTER_WAIT = 30.0
_GRAINS_POLL = 1.0


class Snapshot:
    """`call` runs a task in a worker; `fingerprint` is a cheap value that changes when the grains do."""

    def __init__(
        self,
        opts: Config,
        call: Callable[[Task], Awaitable[Any]],
        uplink: Uplink | None,
        fingerprint: Callable[[], Hashable],
    ) -> None:
        self.grains: dict[str, Any] = {}
        self.pillar: CompiledPillar | None = None
        """The last good pillar or, if there has been none, the errors."""
        self.stand_in: CompiledPillar | None = None
        """What the minion's own jobs and beacons go by until a master that was down at the start gives a pillar."""
        self.on_stand_in: list[Callable[[], None]] = []
        self.secrets = Secrets()
        self.on_pillar: list[Callable[[], None]] = []
        """Called after each pillar refresh that succeeds, and after the first in any case."""
        self.on_modules: list[Callable[[], None]] = []
        self.device: Any = None
        self.gates: list[asyncio.Event] = []
        """What else jobs wait for."""
        self._opts = opts
        self._call = call
        self._uplink = uplink
        self._fingerprint = fingerprint
        self._seen: Hashable = None
        self._inline: set[str] = set()
        self._packed: bytes | None = None
        self._has_pillar = asyncio.Event()
        self._grains_lock = asyncio.Lock()
        self._pillar_lock = asyncio.Lock()

    @property
    def has_good_pillar(self) -> bool:
        return self.pillar is not None and not self.pillar.errors

    def packed(self) -> bytes:
        if self._packed is None:
            self._packed = pack([self.grains or None, self.pillar or self.stand_in])
        return self._packed

    def runs_inline(self, fun: str) -> bool:
        return fun in self._inline and self.pillar is not None

    def inline_node(self) -> Node:
        return _BuiltinsOnly(self._opts, grains=self.grains, pillar=self.pillar, device=self.device)

    async def bridge_a_missing_master(self) -> None:
        while self._uplink and not self.pillar:
            if self._uplink.trouble and not isinstance(self._uplink.trouble, NotAccepted):
                self.stand_in, self._packed = restrictions.stand_in(self._opts), None
                for listener in self.on_stand_in:
                    listener()
                return
            await asyncio.sleep(_GRAINS_POLL)

    async def wait_until_current(self, own: bool = False) -> None:
        """A job must not start before the pillar that may forbid it, nor with grains that are out of date."""
        for gate in self.gates if own and self.stand_in else (self._has_pillar, *self.gates):
            await gate.wait()
        await self._follow_grains()

    async def watch_grains(self) -> None:
        every = 60 * float(self._opts.grains_refresh_every or 0)
        waited = 0.0
        while True:
            await asyncio.sleep(_GRAINS_POLL)
            waited += _GRAINS_POLL
            if every and waited >= every:
                self._seen, waited = None, 0.0
            await self._follow_grains()

    async def refresh_grains(self) -> None:
        async with self._grains_lock:
            await self._collect_grains(send_anyway=True)  # The master's copy may have been cleared.

    def grains_for_master(self) -> dict[str, Any]:
        grains, complaint = fitting(self.grains)
        if complaint:
            log.error("%s", complaint)
        return grains

    async def send_grains(self) -> None:
        if self._uplink and self._uplink.address:
            try:
                await self._uplink.ask(UpdateGrains(self.grains_for_master()), MASTER_WAIT)
            except LinkError:
                log.debug("The next login will carry the new grains")

    async def refresh_modules(self) -> None:
        """Every job imports users' modules afresh, so only what the daemon keeps of them needs renewing."""
        await self.refresh_grains()
        for listener in self.on_modules:
            listener()

    async def refresh_pillar(self) -> list[str]:
        """Give the errors. With any, the last good pillar stays."""
        async with self._pillar_lock:
            try:
                compiled = await self._render_pillar()
            except NatronError as error:
                if isinstance(error, LinkError) and self.pillar is None:
                    return [str(error)]  # The next login tries again.
                compiled = CompiledPillar({}, [str(error)], [])
            if compiled.errors:
                log.error("The pillar cannot be rendered: %s", "; ".join(compiled.errors))
                if self.has_good_pillar:
                    return compiled.errors
                restrictions.reapplied(self._opts, compiled).data["_errors"] = compiled.errors
            else:
                restrictions.remember(self._opts, compiled.data)
            self.pillar, self._packed = compiled, None
            self.secrets = Secrets(compiled.secrets)
            mask_in_logs(compiled.secrets)
            self._has_pillar.set()
            for listener in self.on_pillar:
                listener()
            return compiled.errors

    async def _render_pillar(self) -> CompiledPillar:
        if not self._uplink or self._opts.file_client == "local":
            return CompiledPillar(*await self._call(Task.of(tasks.compile_pillar)))
        saltenv = self._opts.saltenv
        request = RenderPillar(self.grains, saltenv, self._opts.pillarenv_for(saltenv), is_own=True)
        return CompiledPillar(**await self._uplink.ask(request, MASTER_WAIT))

    async def _follow_grains(self) -> None:
        async with self._grains_lock:
            try:
                if self._fingerprint() != self._seen:
                    await self._collect_grains()
            except (NatronError, OSError) as error:
                log.error("Keeping the last good grains: %s", error)

    async def _collect_grains(self, *, send_anyway: bool = False) -> None:
        self._seen = self._fingerprint()
        grains, inline = await self._call(Task.of(tasks.collect_grains))
        self._inline = set(inline)
        if "pid" in grains:
            grains["pid"] = os.getpid()
        if send_anyway or grains != self.grains:
            self.grains, self._packed = grains, None
            await self.send_grains()


class _BuiltinsOnly(Node):
    """Users' code never runs in the daemon."""

    def user_plugins(self, ctx: Context) -> None:
        return None
