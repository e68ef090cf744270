"""Calls a wheel function: one that acts on the master itself."""

from __future__ import annotations

import inspect
from typing import Any

from natron.errors import UnknownFunctionError, did_you_mean
from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.permissions import Call
from natron.master.wheel import WHEEL


async def call(master: Master, peer: Peer, fun: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    master.policy.check_on_master(peer.caller, "wheel", Call(fun, args, kwargs))
    if fun not in WHEEL:
        raise UnknownFunctionError(f"Wheel function '{fun}' is not available.", hint=did_you_mean(fun, WHEEL))
    match = args[0] if args else kwargs.get("match", kwargs.get("id_", ""))
    master.audit.record("wheel", peer.name, fun=fun, match=match, **peer.origin)
    value = WHEEL[fun](master, *args, **kwargs)
    return await value if inspect.isawaitable(value) else value
