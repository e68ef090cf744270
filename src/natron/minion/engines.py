"""Keeps a minion's engines running."""

from __future__ import annotations

import functools
import os

from natron.errors import ConfigError
from natron.minion.agent import Agent
from natron.wire.child import Task


def attach(agent: Agent) -> None:
    if not agent.opts.engines:
        return
    if agent.opts.role == "proxy":
        raise ConfigError("A proxy minion cannot run engines", hint="Run them on the master or on a server's minion")
    from natron.node.engines import configured, run, supervise

    for engine in configured(agent.opts):
        task = Task.of(run, engine.module, engine.settings, os.getpid())
        agent.spawn(supervise(engine, functools.partial(agent.workers.keep, task)))
