"""The child side of `WorkerPool`. It ends when the master closes its socket."""

from __future__ import annotations

import logging
import math
import pickle
import pkgutil
import signal
import socket
import sys

from natron.errors import NatronError
from natron.logs import setup_logging
from natron.wire.frames import HEADER, Failure, pack, unpack


def _serve(channel: socket.socket) -> None:
    channel.set_inheritable(False)
    incoming = channel.makefile("rb")

    def receive() -> bytes:
        return incoming.read(int.from_bytes(incoming.read(HEADER)))

    if not (settings := receive()):
        return
    opts = pickle.loads(settings)
    setup_logging(opts)
    while request := receive():
        function, args, deadline = unpack(request)
        signal.alarm(math.ceil(deadline) + 5 if deadline else 0)  # For when the master is no longer there to kill it.
        try:
            answer = pack([None, pkgutil.resolve_name(function)(opts, *args)])
        except NatronError as error:
            answer = pack([Failure.of(0, error), None])
        except Exception as error:
            logging.getLogger("natron.master.worker").exception("%s raised", function)
            answer = pack([Failure(0, "NatronError", f"{type(error).__name__}: {error}"), None])
        signal.alarm(0)
        channel.sendall(len(answer).to_bytes(HEADER) + answer)


if __name__ == "__main__":
    try:
        _serve(socket.socket(fileno=int(sys.argv[1])))
    except ConnectionError:
        pass
