"""A daemon's Unix socket, where callers are known by their user id."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import os
import resource
import socket
import struct

from natron.errors import ConfigError
from natron.wire.connection import Connection, Handler
from natron.wire.frames import LARGE_FRAME

_SOL_LOCAL, _LOCAL_PEERCRED = 0, 1  # FreeBSD's <sys/un.h>


async def listen_locally(
    path: str, handler: Handler, *, for_everyone: bool = False, frame_limit: int = LARGE_FRAME
) -> asyncio.AbstractServer:
    """Serve `path`, unless another daemon already does. With `for_everyone` the handler must check `peer_uid`."""
    folder = os.path.dirname(path)
    os.makedirs(folder, mode=0o755 if for_everyone else 0o700, exist_ok=True)
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if probe.connect_ex(path) in (0, errno.EAGAIN):
            raise ConfigError(f"Another Natron daemon is already running with this configuration: it listens at {path}")
    if os.path.lexists(path):
        os.unlink(path)
    sock = socket.socket(socket.AF_UNIX)
    sock.bind(path)
    os.chmod(path, 0o666 if for_everyone else 0o600)  # Nobody can connect before the listen below.
    loop = asyncio.get_running_loop()
    return await loop.create_unix_server(lambda: Connection(handler, None, frame_limit), sock=sock, backlog=1024)


def allow_many_sockets() -> None:
    """The usual soft limit of 1024 open files is too low for a daemon with many peers."""
    with contextlib.suppress(ValueError, OSError):
        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def peer_uid(connection: Connection) -> int:
    """The kernel's word on who is calling."""
    sock = connection.transport.get_extra_info("socket")
    if hasattr(socket, "SO_PEERCRED"):
        return struct.unpack("iII", sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1]
    return struct.unpack_from("II", sock.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, 128))[1]
