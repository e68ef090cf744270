"""Gives a one-shot command the same node that the minion's daemon gives a job."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from natron.config import Config
from natron.node.node import Node, Outcome
from natron.wire.masters import is_masterless

if TYPE_CHECKING:
    from natron.ports import Link
    from natron.sdk.context import Job


def open_node(opts: Config) -> Node:
    """A node with a line to its master unless it has none, and to its daemon if that is running."""
    master = None
    if not is_masterless(opts):
        from natron.wire.direct import DirectLink

        master = DirectLink(opts)
    control = _running_daemon(opts.paths.socket)
    if opts.role == "proxy":
        from natron.node.device import open_device_node

        return open_device_node(opts, master, control)
    return Node(opts, master=master, control=control)


def report_return(node: Node, job: Job, outcome: Outcome) -> None:
    """Put a local call into the master's job history. Failing to is logged, since the caller has the answer."""
    if not node.master or not node.opts.pub_ret:
        return
    from natron.errors import NatronError
    from natron.node.returns import as_order, as_return

    try:
        for request in as_return(as_order(job), outcome, own=True).requests():
            node.master.ask(request)
    except NatronError as error:
        import logging

        logging.getLogger(__name__).info("The master has no record of this call: %s", error.message)


def _running_daemon(path: str) -> Link | None:
    if not os.path.exists(path):
        return None
    import socket

    from natron.wire.blocking import local_link

    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)  # A frozen daemon's queue of callers may be full.
        return local_link(path, "minion") if probe.connect_ex(path) == 0 else None
