"""The host's side: runs one job on the ordinary engine, with the controller in the place of a master."""

from __future__ import annotations

import contextlib
import logging
import threading
from typing import IO, Any

from natron import errors
from natron.config.load import load_config
from natron.config.places import personal_root
from natron.node.node import Node, Outcome
from natron.ports import Link
from natron.sdk.context import Job
from natron.ssh import channel

_GRAINS_AND_MODULES = ("_grains/", "_modules/", "_states/", "_utils/", "_renderers/", "_returners/")


class _Controller(Link, logging.Handler):
    """The line to the controller, which also shows the job's log."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        super().__init__()
        self._incoming, self._outgoing = incoming, outgoing
        self._turn = threading.RLock()  # Parallel states share the channel.

    def say(self, *message: Any) -> None:
        with self._turn:
            channel.send(self._outgoing, message)

    def request(self, op: str, /, **params: Any) -> Any:
        with self._turn:
            try:
                self.say("request", op, params)
                fault, value = channel.receive(self._incoming)
            except (OSError, EOFError):
                raise errors.LinkError("The SSH connection to the controller was lost") from None
        if fault:
            raise (errors.Missing if fault == "Missing" else errors.CommandError)(value)
        return value

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError):
            self.say("log", record.levelno, record.getMessage())


def serve(incoming: IO[bytes], outgoing: IO[bytes], root: str | None, config_dir: str) -> None:
    """With no `root`, the journal and the lock on state runs are those that a minion here would use."""
    controller = _Controller(incoming, outgoing)
    order = controller.ask(channel.TakeOrder())
    logging.basicConfig(level=order["log_level"], handlers=[controller])
    try:
        if "install" in order:
            from natron.ssh.installer import install

            outcome = Outcome(install(controller, **order["install"]))
        else:
            settings = {"root_dir": root or personal_root() or "/", "__cli": "salt-ssh"} | order["settings"]
            node = _synced(Node(load_config("minion", config_dir, settings), master=controller))
            outcome = _send_mine(node, order["mine"]) if "mine" in order else node.run(Job(*order["job"]))
    except errors.NatronError as error:
        outcome = Outcome(str(error), 1)
    controller.say("return", outcome.value, outcome.retcode, outcome.out)


def _synced(node: Node) -> Node:
    """A host that has no minion has had no `saltutil.sync_all` either."""
    ctx = node.context(Job("saltutil.sync_all"))
    if any(ctx.fileserver.list_files(ctx.opts.saltenv or "base", folder) for folder in _GRAINS_AND_MODULES):
        ctx.call("saltutil.sync_all", refresh=False)
        return Node(node.opts, master=node.master)
    return node


def _send_mine(node: Node, of_master: Any) -> Outcome:
    """The host's own entries go last, and so win over those of the master's config."""
    first = node.run(Job("mine.update", kwargs={"mine_functions": of_master})) if of_master else Outcome(None)
    return max(node.run(Job("mine.update")), first, key=lambda outcome: outcome.retcode)
