"""A frozen peer is given up on. A busy one is not."""

import asyncio
import contextlib
import socket

import pytest

from natron.wire import asynchronous, blocking, connection
from natron.wire.asynchronous import AsyncLink
from natron.wire.blocking import Frozen, local_link
from natron.wire.frames import LARGE_FRAME, PROTOCOL, FrameReader, Heartbeat, Hello, Notice, frame
from natron.wire.local import listen_locally


@pytest.fixture
def path(tmp_path, monkeypatch):
    for module in (blocking, asynchronous):
        monkeypatch.setattr(module, "QUIET_SECONDS", 0.02)
    monkeypatch.setattr(asynchronous, "PATIENCE", 0.2)
    monkeypatch.chdir(tmp_path)
    return "./daemon.sock"


class Slow:
    def opened(self, connection):
        pass

    closed = opened

    async def handle(self, connection, op, params):
        await asyncio.sleep(0.4)
        return bytes(20 << 20)


async def ask_blocking(path, **params):
    with contextlib.closing(local_link(path, "master", patience=0.2)) as link:
        return await asyncio.to_thread(link.request, "work", **params)


async def ask_async(path, **params):
    with contextlib.closing(AsyncLink(path)) as link:
        return await link.request("work", **params)


@pytest.mark.parametrize("ask", [ask_blocking, ask_async])
def test_a_frozen_daemon_is_named(path, ask):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen()
        with pytest.raises(Frozen, match="No answer from the master"):
            asyncio.run(ask(path, data=bytes(1 << 20)))


@pytest.mark.parametrize("ask", [ask_blocking, ask_async])
def test_a_daemon_that_is_only_slow_is_waited_for_and_may_answer_at_length(path, ask):
    async def scenario():
        with contextlib.closing(await listen_locally(path, Slow())):
            return len(await ask(path))

    assert asyncio.run(scenario()) == 20 << 20


def test_the_reader_of_a_long_message_shows_that_it_is_alive(path, monkeypatch):
    monkeypatch.setattr(connection, "_BUSY_SECONDS", -1)

    async def scenario():
        with contextlib.closing(await listen_locally(path, Slow())):
            reader, writer = await asyncio.open_unix_connection(path)
            writer.write(frame(Hello(PROTOCOL, "", LARGE_FRAME)) + frame(Notice("long", {}))[:-1])
            frames, heard = FrameReader(), []
            while len(heard) < 2:
                frames.feed(await asyncio.wait_for(reader.read(100), 60))
                heard += frames
            writer.close()
            return heard[1]

    assert asyncio.run(scenario()) == Heartbeat(asks=False)
