"""Keeps the master's engines running."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import AsyncIterator

from natron.master.core import Master
from natron.master.workers import WorkerPool
from natron.node.engines import Engine, configured, run_on_master, supervise
from natron.wire.child import Task


@contextlib.asynccontextmanager
async def engines(master: Master) -> AsyncIterator[None]:
    async def run(engine: Engine) -> None:
        with contextlib.closing(WorkerPool(master.opts, 1, limit=1)) as pool:
            await pool.call(Task.of(run_on_master, engine.module, engine.settings, os.getpid()), subject="It")

    for engine in configured(master.opts):
        master.spawn(supervise(engine, functools.partial(run, engine)), f"The engine {engine.name}")
    yield
