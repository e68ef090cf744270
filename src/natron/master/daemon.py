"""Starts a master, serves until it is told to stop, and shuts it down in order."""

from __future__ import annotations

import asyncio
import contextlib
import ctypes
import errno
import fcntl
import gc
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator

from natron import __version__
from natron.config import Config
from natron.errors import ConfigError
from natron.master.core import Master
from natron.master.gate import LocalGate, NetworkGate
from natron.master.services import SERVICES, repeat
from natron.wire.frames import MAX_FRAME
from natron.wire.local import allow_many_sockets, listen_locally

log = logging.getLogger(__name__)

_M_MMAP_THRESHOLD = -3  # From glibc's <malloc.h>.

PATIENCE = 30
"""Seconds that a starting master and `natron key` wait for each other to be done with the state folder."""


class FolderInUse(ConfigError):
    """Another process holds the state folder."""


@contextlib.contextmanager
def sole_use(opts: Config, patience: int = 0) -> Iterator[None]:
    """Hold the state folder, which only one process may change, waiting up to `patience` seconds for it."""
    with open(
        os.open(os.path.join(opts.paths.ensure(opts.paths.state), "lock"), os.O_CREAT | os.O_RDWR, 0o600)
    ) as lock:
        for _ in range(patience * 10 + 1):
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.1)
        else:
            raise FolderInUse(f"A Natron master is using {opts.paths.state}", hint="If it is still starting, try again")
        yield


def _bind(opts: Config, setting: str) -> socket.socket:
    """Take the port, but refuse connections until the master can serve them."""
    interface, port = opts.interface, int(opts[setting])
    if opts.ipv6 and interface == "0.0.0.0":
        interface = "::"
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(interface.strip("[]"), port, type=socket.SOCK_STREAM)[0]
        with contextlib.ExitStack() as on_failure:
            sock = on_failure.enter_context(socket.socket(family, kind, protocol))
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            sock.bind(address)
            on_failure.pop_all()
    except OSError as error:
        hint = f"Check the settings interface and {setting}"
        if error.errno == errno.EADDRINUSE:
            hint = f"Stop the other master or program that uses it, or set another {setting}"
        raise ConfigError(f"Cannot listen on {interface} port {port}: {error.strerror}", hint=hint) from None
    return sock


def _give_back_large_buffers() -> None:
    """Left to itself, glibc moves them into its heap after the first few, and then keeps what a burst once needed."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 128 << 10)


async def serve(opts: Config, ready: Callable[[], None]) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    allow_many_sockets()
    _give_back_large_buffers()
    async with contextlib.AsyncExitStack() as stack:
        port = stack.enter_context(_bind(opts, "ret_port"))
        publish_port = stack.enter_context(_bind(opts, "publish_port")) if opts.salt_minions else None
        stack.enter_context(sole_use(opts, PATIENCE))
        master = Master(opts)
        stack.push_async_callback(master.close)
        await master.open(serving=True)
        network, local = NetworkGate(master), LocalGate(master)

        @stack.callback
        def hang_up() -> None:
            master.presence.is_closing = True
            for connection in [*network.connections, *local.connections]:
                connection.close()

        if publish_port:
            from natron.master.salt_gateway.service import gateway

            await stack.enter_async_context(gateway(master, network.admission, publish_port))
        for_everyone = bool(opts.publisher_acl or opts.external_auth)
        unix = await listen_locally(opts.paths.socket, local, for_everyone=for_everyone, frame_limit=MAX_FRAME)
        stack.callback(unix.close)
        stack.callback((await loop.create_server(network.new_connection, sock=port, backlog=4096)).close)
        repeat(master, 1, network.drop_silent, "Dropping silent connections")
        for service in SERVICES:
            await stack.enter_async_context(service(master))
        gc.freeze()
        log.info("Natron %s master is listening on port %s", __version__, opts.ret_port)
        ready()
        await stop.wait()
        log.info("The master is stopping")
