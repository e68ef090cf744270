"""Manages keys while no master is running."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import Any

from natron.config import Config
from natron.master.core import Master
from natron.master.daemon import sole_use
from natron.master.ops import wheel
from natron.master.peers import Peer
from natron.master.permissions import MASTER
from natron.wire.fleet import CallWheel


def call_wheel(opts: Config, fun: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    async def call() -> Any:
        master = Master(opts)
        try:
            await master.open()
            if opts.salt_minions:
                from natron.master.salt_gateway.keys import Keys

                master.salt_keys = Keys(master)
            return await wheel.call(master, Peer(MASTER), CallWheel(fun, list(args), kwargs))
        finally:
            await master.close()

    with sole_use(opts):
        return asyncio.run(call())
