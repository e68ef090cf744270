"""Serves the devices named on the command line, and those that their `deltaproxy` pillars list."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import logging
import signal
import sys
from collections.abc import Callable, Iterator

import uvloop

from natron.config import Config
from natron.devices.logins import LoginGate
from natron.errors import NatronError
from natron.minion.agent import announce
from natron.minion.proxy.supervisor import Supervisor
from natron.minion.uplink import check_link_settings
from natron.wire.credentials import Credentials, create_keys
from natron.wire.local import allow_many_sockets
from natron.wire.masters import is_masterless

log = logging.getLogger(__name__)

_STARTS_AT_ONCE = 16
_OBJECTS_PER_DEVICE = 300
"""Room for a job on every device between garbage collections, which would only walk through their live objects."""
_SWITCH_INTERVAL = 0.05
"""Every thread that waits for the interpreter wakes this often. At the usual 5 ms, hundreds of them fill a core."""


def run_proxy(named: list[Config], load: Callable[[str], Config], ready: Callable[[], None]) -> None:
    """Serve until SIGTERM or SIGINT. `load` gives the settings of a device that joins later."""
    for opts in named:
        check_link_settings(opts)
    allow_many_sockets()  # Each device takes three.
    _make_keys(named)
    sys.setswitchinterval(_SWITCH_INTERVAL)
    uvloop.run(_Proxy(named, load).serve(ready))


def _make_keys(devices: list[Config]) -> None:
    """Together, as each would otherwise start an interpreter for its own. A fault shows when that device enrols."""
    with contextlib.suppress(NatronError, OSError):
        create_keys([Credentials(opts) for opts in devices if not is_masterless(opts)])


@contextlib.contextmanager
def _logging_failure(name: str) -> Iterator[None]:
    try:
        yield
    except (NatronError, OSError) as error:
        log.error("Cannot serve %s: %s", name, error)


class _Proxy:
    def __init__(self, named: list[Config], load: Callable[[str], Config]) -> None:
        self._named = {opts.id: opts for opts in named}
        self._load = load
        self._gate = LoginGate(named[0].proxy_max_logins)
        self._supervisors: dict[str, Supervisor] = {}
        self._wake = asyncio.Event()
        self._stopping = False

    async def serve(self, ready: Callable[[], None]) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stop)
        try:
            for name, opts in self._named.items():
                supervisor = await self._start(name, opts)
                supervisor.agent.snapshot.on_pillar.append(self._wake.set)
            self._wake.set()
            agents = [supervisor.agent for supervisor in self._supervisors.values()]
            agents[0].spawn(announce(agents, ready))
            while await self._wake.wait() and not self._stopping:
                self._wake.clear()
                await self._follow_lists()
        finally:
            await self._dismiss(list(self._supervisors))

    def _stop(self) -> None:
        self._stopping = True
        self._wake.set()

    async def _start(self, name: str, opts: Config) -> Supervisor:
        supervisor = Supervisor(opts, self._gate)
        try:
            await supervisor.start()
        except BaseException:
            await supervisor.stop()
            raise
        self._supervisors[name] = supervisor
        gc.set_threshold(max(gc.get_threshold()[0], _OBJECTS_PER_DEVICE * len(self._supervisors)))
        log.info("Proxy minion %s is running", name)
        return supervisor

    async def _dismiss(self, names: list[str]) -> None:
        await asyncio.gather(*(self._supervisors.pop(name).stop() for name in names))

    async def _follow_lists(self) -> None:
        """While a named device's settings are faulty nobody leaves, since its list is not known."""
        listed: dict[str, None] = dict.fromkeys(self._named)
        settings = [self._supervisors[name].device.settings for name in self._named]
        for each in filter(None, settings):
            listed |= dict.fromkeys(each.ids)
        if all(settings):
            await self._dismiss([name for name in self._supervisors if name not in listed])
        newcomers = await asyncio.to_thread(self._prepare, [name for name in listed if name not in self._supervisors])
        queue = iter(newcomers)
        await asyncio.gather(*(self._admit(queue) for _ in range(_STARTS_AT_ONCE)))

    def _prepare(self, names: list[str]) -> list[Config]:
        loaded = []
        for name in names:
            with _logging_failure(name):
                loaded.append(self._load(name))
        _make_keys(loaded)
        return loaded

    async def _admit(self, queue: Iterator[Config]) -> None:
        for opts in queue:
            if not self._stopping:
                with _logging_failure(opts.id):
                    await self._start(opts.id, opts)
