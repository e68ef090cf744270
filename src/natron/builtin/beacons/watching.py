"""Polls a minion's beacons inside one long-lived worker, each in a thread so that a slow one delays no other."""

from __future__ import annotations

import contextlib
import contextvars
import copy
import logging
import threading
import time
from collections.abc import Callable
from typing import Any

import msgspec

from natron.builtin.beacons.settings import Beacon
from natron.devices.faults import Stopped
from natron.engine.lock import running_states
from natron.errors import ArgumentError, CommandError, LinkError, NatronError, UnknownFunctionError
from natron.ports import CompiledPillar
from natron.sdk.context import Context, Job
from natron.sdk.registry import REGISTRIES
from natron.wire.control import AwaitBeaconNews, ReportBeacon, SendBeaconEvents
from natron.wire.frames import unpack

log = logging.getLogger(__name__)

_EVENTS_AT_ONCE = 200
_CLOSE_SECONDS = 2


def check(ctx: Context, beacon: Beacon) -> None:
    """Raise the reason why a beacon cannot run, if there is one."""
    try:
        ctx.catalog.get("beacons", f"{beacon.module}.beacon")
    except UnknownFunctionError as error:
        error.hint = error.hint or "A beacon in salt://_beacons loads after saltutil.sync_beacons"
        raise
    if validate := ctx.plugin("beacons", f"{beacon.module}.validate"):
        verdict = validate(copy.deepcopy(beacon.config))
        is_valid, *reason = verdict if isinstance(verdict, tuple | list) else [verdict]
        if not is_valid:
            raise ArgumentError(str(reason[0]) if reason else "Its settings are not valid")


def watch(ctx: Context, session: int) -> None:
    """Run the beacons that the daemon wants, until it wants none or is gone."""
    assert ctx.control
    pollers: dict[str, _Poller] = {}
    version = modules = None
    try:
        while news := ctx.control.ask(AwaitBeaconNews(session, after=version)):
            wanted = {each.name: each for each in msgspec.convert(news["beacons"], list[Beacon])}
            for name, poller in list(pollers.items()):
                is_stale = news["modules"] != modules and not poller.is_built_in(ctx)
                if is_stale or wanted.get(name) != poller.beacon:
                    pollers.pop(name).stop()
            version, modules = news["version"], news["modules"]
            for name, beacon in wanted.items():
                poller = pollers.get(name) or _Poller(ctx.for_job(Job(f"{beacon.module}.beacon")), beacon)
                poller.follow(news["snapshot"])
                if name not in pollers:
                    pollers[name] = poller
                    poller.thread.start()
    finally:
        for poller in pollers.values():
            poller.stop()


class _Poller:
    def __init__(self, ctx: Context, beacon: Beacon) -> None:
        self.beacon = beacon
        self.thread = threading.Thread(target=contextvars.copy_context().run, args=[self._run], daemon=True)
        self._ctx = ctx
        self._stopping = threading.Event()
        self._fault: str | None = ""
        ctx.memo["disable_during_state_run"] = beacon.disable_during_state_run

    def is_built_in(self, ctx: Context) -> bool:
        """Whether it was, and still is. Such a beacon keeps its state when modules are synced."""
        name = f"{self.beacon.module}.beacon"
        ctx.catalog.reload()
        built_in = REGISTRIES["beacons"].find(name)
        return bool(built_in) and all(each.catalog.find("beacons", name) is built_in for each in (ctx, self._ctx))

    def follow(self, snapshot: bytes) -> None:
        grains, pillar = unpack(snapshot)
        self._ctx.grains, self._ctx.pillar = grains, CompiledPillar(*pillar).data
        self._ctx.secrets.add(*CompiledPillar(*pillar).secrets)

    def stop(self) -> None:
        self._stopping.set()
        if self.thread.is_alive():
            self.thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        with contextlib.suppress(LinkError, Stopped):
            if self._attempt(lambda: check(self._ctx, self.beacon)):
                try:
                    self._poll_until_stopped()
                finally:
                    self._close()

    def _poll_until_stopped(self) -> None:
        due = time.monotonic()
        while not self._stopping.wait(due - time.monotonic()):
            if self._attempt(self._poll):
                self._report(None)
                if self.beacon.run_once:
                    return
            due = max(due + self.beacon.interval, time.monotonic())

    def _poll(self) -> None:
        if self.beacon.disable_during_state_run and running_states(self._ctx):
            return
        events = self._ctx.catalog.get("beacons", f"{self.beacon.module}.beacon")(self._ctx, self._config()) or []
        if not isinstance(events, list | tuple) or not all(isinstance(each, dict) for each in events):
            raise CommandError("A beacon must return a list of mappings")
        for start in range(0, len(events), _EVENTS_AT_ONCE):
            self._tell(SendBeaconEvents(self.beacon.name, events[start : start + _EVENTS_AT_ONCE]))

    def _close(self) -> None:
        if close := self._ctx.plugin("beacons", f"{self.beacon.module}.close"):
            self._attempt(lambda: close(self._config()))

    def _config(self) -> Any:
        config = copy.deepcopy(self.beacon.config)
        if self.beacon.module != self.beacon.name and isinstance(config, list):
            config.append({"_beacon_name": self.beacon.name})
        return config

    def _attempt(self, step: Callable[[], object]) -> bool:
        try:
            step()
        except Exception as error:
            log.debug("The beacon %s raised", self.beacon.name, exc_info=True)
            self._report(str(error) if isinstance(error, NatronError) else f"{type(error).__name__}: {error}")
            return False
        return True

    def _report(self, fault: str | None) -> None:
        if fault != self._fault:
            self._fault = fault
            self._tell(ReportBeacon(self.beacon.name, self._ctx.secrets.redact(fault)))

    def _tell(self, news: ReportBeacon | SendBeaconEvents) -> None:
        assert self._ctx.control
        self._ctx.control.ask(news)
