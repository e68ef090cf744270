"""The gateway's way into the master: the one table of operations, which decides what a minion may do."""

from __future__ import annotations

import inspect

from natron.master.core import Master
from natron.master.operations import perform
from natron.master.peers import Peer
from natron.ports import Answer, Operation


async def ask(master: Master, peer: Peer, operation: Operation[Answer]) -> Answer:
    answer = perform(master, peer, operation.op, vars(operation))
    return await answer if inspect.isawaitable(answer) else answer
