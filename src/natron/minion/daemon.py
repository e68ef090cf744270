"""The minion daemon of a server."""

from __future__ import annotations

import asyncio
import glob
import logging
import os
import signal
from collections.abc import Callable, Hashable
from functools import partial

from natron.config import Config
from natron.errors import NatronError
from natron.grains.watch import file_version, fingerprint
from natron.minion.agent import Agent, announce
from natron.minion.forkserver import ForkServer
from natron.minion.services import attach_services
from natron.minion.uplink import check_link_settings
from natron.minion.warming import warm_up
from natron.minion.worker import perform
from natron.wire.blocking import local_link

log = logging.getLogger(__name__)


def run_minion(opts: Config, ready: Callable[[], None], prepare_workers: Callable[[], None]) -> None:
    """Serve until SIGTERM or SIGINT. Jobs that are still running then finish, and the next daemon delivers them."""
    warm_up()
    check_link_settings(opts)
    asyncio.run(_serve(opts, ForkServer(partial(_work, opts), prepare_workers), ready))


def _work(opts: Config, token: int) -> None:
    control, progress = (local_link(opts.paths.socket, "minion", patience=None) for _ in range(2))
    perform(opts, token, control, progress=progress)


async def _serve(opts: Config, forks: ForkServer, ready: Callable[[], None]) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    reports = await forks.connect()
    reports.add_done_callback(lambda _: stopping.set())
    agent = Agent(opts, forks, partial(_grains_fingerprint, opts))
    try:
        await agent.listen()
        attach_services(agent)
        await agent.start()
        agent.spawn(agent.snapshot.watch_grains())
        agent.spawn(announce([agent], ready))
        log.info("Minion %s is running", opts.id)
        await stopping.wait()
        if reports.done():
            raise NatronError("The process that starts this minion's jobs has died", hint="Start the minion again")
        forks.leave()
    finally:
        agent.stop()


def _grains_fingerprint(opts: Config) -> Hashable:
    """The config files count too, since they can set grains."""
    mains = [os.path.join(folder, "minion") for folder in (opts.paths.config, opts.inherit) if folder]
    drop_ins = (each for main in mains for each in glob.glob(f"{glob.escape(main)}.d/*.conf"))
    return fingerprint(opts), frozenset((path, file_version(path)) for path in (*mains, *drop_ins))
