"""A netmiko connection, whether it is a netmiko proxy's own or lies under a NAPALM driver."""

from __future__ import annotations

import contextlib
import re
import socket
import struct
from typing import Any

MAX_REPLY = 64 << 20
"""Characters in answer to one line. netmiko would gather a device's endless output until memory ran out."""
_IDLE_SECONDS = 1
_FIRST_WAIT = 0.5
_TAIL = 200
_LEAVES_NO_REPLY = ("NetmikoParsingException", "TypeError", "NotImplementedError")
_MOVES_THE_PROMPT = ("expect_string", "auto_find_prompt", "cmd_verify", "normalize")


class Flood(Exception):
    """The device does not stop sending."""


class _Watched:
    """Stands before netmiko's channel, which takes a closed session for a silent one until it times out."""

    def __init__(self, channel: Any, tail: str) -> None:
        self.prompt: str | None = None
        """Where the last command left the device, if nothing has been written since."""
        self.tail = tail
        """The end of what the device has said."""
        self.expects_reply = False
        """Whether a read may wait for the first of it. netmiko would look a hundred times a second."""
        self._channel = channel
        self._received = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._channel, name)

    def write_channel(self, text: str) -> None:
        self.prompt, self._received = None, 0
        self._channel.write_channel(text)

    def read_channel(self) -> str:
        was_closed = _is_closed(self._channel.remote_conn)
        may_wait = self.expects_reply and not self._received and not was_closed
        parts = []
        part = self._wait_for_reply() if may_wait else self._channel.read_buffer()
        while part:
            parts.append(part)
            self._received += len(part)
            if self._received > MAX_REPLY:
                raise Flood(f"the reply is longer than {MAX_REPLY >> 20} MiB")
            part = self._channel.read_buffer()
        if was_closed and not parts:
            raise EOFError
        text = "".join(parts)
        self.tail = (self.tail + text)[-_TAIL:]
        return text

    def _wait_for_reply(self) -> str:
        session = self._channel.remote_conn
        usual = session.gettimeout()
        session.settimeout(_FIRST_WAIT)
        try:
            return str(session.recv(65535), self._channel.encoding, "ignore")
        except TimeoutError:
            return ""
        finally:
            session.settimeout(usual)


def watch(connection: Any) -> None:
    if connection.protocol == "ssh":
        connection.channel = _Watched(connection.channel, f"{connection.base_prompt}#")
        _wake_seldom(connection.remote_conn.transport.sock)


def _wake_seldom(link: Any) -> None:
    """paramiko wakes ten times a second for each session, which keeps a core busy at a few hundred.

    Python's own timeout polls before every read and write, and each poll is a switch among hundreds of threads.
    """
    if not isinstance(link, socket.socket):  # A jump host's channel, or a ProxyCommand.
        link.settimeout(_IDLE_SECONDS)
        return
    for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        link.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", _IDLE_SECONDS, 0))
    link.setblocking(True)


def has_dropped(connection: Any) -> bool:
    return connection.remote_conn is None or (connection.protocol == "ssh" and _is_closed(connection.remote_conn))


def _is_closed(channel: Any) -> bool:
    return bool(channel.closed or channel.eof_received or not channel.transport.is_active())


def is_alive(connection: Any) -> bool:
    """Have the device answer. netmiko's own check only writes, so it passes a session whose far end is gone.

    That takes pressing Enter, which is done only at a prompt, never at a question such as "Reload? [confirm]".
    """
    channel = connection.channel
    if not isinstance(channel, _Watched):
        return bool(connection.is_alive())
    last_line = connection.strip_ansi_escape_codes(channel.tail).rpartition("\n")[2].strip()
    if connection.base_prompt not in last_line or not last_line.endswith(tuple("#>$%")):
        return not has_dropped(connection)
    prompt = connection.find_prompt()
    channel.prompt = prompt if connection.base_prompt in prompt else None
    return True


def sever(connection: Any) -> None:
    with contextlib.suppress(Exception):
        connection.remote_conn.transport.sock.shutdown(socket.SHUT_RDWR)
    with contextlib.suppress(Exception):
        connection.remote_conn.close()
    with contextlib.suppress(Exception):
        connection.disconnect()


def survives(error: Exception) -> bool:
    """A rejected line of configuration does not count, as it leaves the session in configuration mode."""
    return type(error).__name__ in _LEAVES_NO_REPLY


def send_command(connection: Any, command: str, **options: Any) -> Any:
    """netmiko asks for the prompt before each command. That round trip is saved while the prompt is known."""
    channel = connection.channel
    is_plain = type(connection).send_command.__module__ == "netmiko.base_connection"
    if not is_plain or not isinstance(channel, _Watched) or any(key in options for key in _MOVES_THE_PROMPT):
        return connection.send_command(command, **options)
    has_spoken = connection.read_channel().strip()
    prompt = channel.prompt if channel.prompt and not has_spoken else connection.find_prompt()
    channel.expects_reply = True
    try:
        reply = connection.send_command(command, expect_string=re.escape(prompt), **options)
    finally:
        channel.expects_reply = False
    channel.prompt = prompt
    return reply
