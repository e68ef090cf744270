"""Keeps a minion's engines running."""

from __future__ import annotations

import contextlib
import functools
import os
import signal
from typing import TYPE_CHECKING

from natron.errors import CommandError, ConfigError
from natron.minion.agent import Agent

if TYPE_CHECKING:
    from natron.node.engines import Engine


def attach(agent: Agent) -> None:
    if not agent.opts.get("engines"):
        return
    if agent.opts.role == "proxy":
        raise ConfigError("A proxy minion cannot run engines", hint="Run them on the master or on a server's minion")
    from natron.node.engines import configured, supervise

    for engine in configured(agent.opts):
        agent.spawn(supervise(engine, functools.partial(_run, agent, engine)))


async def _run(agent: Agent, engine: Engine) -> None:
    work = agent.workers.new_work(
        task="natron.node.engines:run", arguments=[engine.module, engine.settings, os.getpid()]
    )
    try:
        _, reason = await agent.workers.run(work)
    finally:
        with contextlib.suppress(OSError):
            agent.workers.executor.signal(work.token, signal.SIGTERM)
    if reason:
        raise CommandError(reason)
