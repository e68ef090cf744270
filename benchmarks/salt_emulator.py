"""Thousands of Salt minions in one process, as they are when their master has just been replaced.

Each has its two connections and an address of its own on loopback, signs in when it cannot open a publication, and does
the RSA work of a real minion. It answers the master's probes and `test.ping`, and runs nothing.
"""

from __future__ import annotations

import asyncio
import gc
import hashlib
import json
import random
import resource
import sys
import time
import uuid
from pathlib import Path
from typing import Any

import uvloop
from emulator import grains_of

from natron.master.salt_gateway import codec
from natron.master.salt_gateway.crypto import DEFAULT_WRAPPING, PrivateKey, PublicKey, SharedKey
from natron.wire import salt_keys

REDIAL_SECONDS = 11
SIGN_IN_SECONDS = 5
_GREETING = (b"\xff" + bytes(8) + b"\x7f\x03\x01NULL").ljust(64, b"\0")


def _frame(body: bytes, flags: int = 0) -> bytes:
    return bytes([flags | 2]) + len(body).to_bytes(8) + body


class Socket:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self.writer = reader, writer

    @classmethod
    async def open(cls, address: str, port: int, kind: bytes) -> Socket:
        reader, writer = await asyncio.open_connection("127.0.0.1", port, local_addr=(address, 0))
        writer.write(_GREETING + _frame(b"\x05READY\x0bSocket-Type\0\0\0\x03" + kind, 4))
        await reader.readexactly(len(_GREETING))
        return cls(reader, writer)

    async def read(self) -> Any:
        while True:
            [flags] = await self._reader.readexactly(1)
            size = int.from_bytes(await self._reader.readexactly(8 if flags & 2 else 1))
            body = await self._reader.readexactly(size)
            if body.startswith(b"\x04PING"):
                self.writer.write(_frame(b"\x04PONG", 4))
            elif not flags & 5:
                return codec.unpack(body)


class EmulatedSaltMinion:
    def __init__(self, number: int, key: PrivateKey, token: bytes, master: PublicKey, grains: dict[str, Any]) -> None:
        self._name, self._address = f"m{number}", f"127.1.{number >> 8}.{number & 255}"
        self._key, self._token, self._master, self._grains = key, token, master, grains_of(number, grains)
        self._publications = self._session = SharedKey()  # The old master's.
        self._requests: Socket | None = None

    async def run(self, ret_port: int, publish_port: int) -> None:
        self._port = ret_port
        await asyncio.sleep(random.uniform(1, REDIAL_SECONDS))
        subscriber = await Socket.open(self._address, publish_port, b"SUB")
        subscriber.writer.write(_frame(b"\x09SUBSCRIBE", 4))
        while True:
            sealed = codec.binary((await subscriber.read())["load"])
            if self._publications.open(sealed) is None:
                await self._sign_in()
            if plain := self._publications.open(sealed):
                await self._answer(codec.unpack(plain))

    async def _send(self, envelope: dict[str, Any]) -> Any:
        while True:
            try:
                async with asyncio.timeout(SIGN_IN_SECONDS):
                    self._requests = self._requests or await Socket.open(self._address, self._port, b"REQ")
                    self._requests.writer.write(_frame(b"", 1) + _frame(codec.pack(envelope | {"version": 3})))
                    return await self._requests.read()
            except (TimeoutError, OSError, EOFError):
                if self._requests:
                    self._requests.writer.close()
                self._requests = None

    async def _sign_in(self) -> None:
        token = SharedKey().text
        load = {"cmd": "_auth", "id": self._name, "pub": self._key.public_pem, "nonce": uuid.uuid4().hex}
        reply = await self._send({"enc": "clear", "load": load | {"token": self._master.wrap(token, DEFAULT_WRAPPING)}})
        fields = codec.unpack(codec.binary(reply["load"]))
        echo, *keys = (self._key.unwrap(codec.binary(fields[n]), DEFAULT_WRAPPING) for n in ("token", "aes", "session"))
        self._publications, self._session = map(SharedKey, keys)
        digest = hashlib.sha256(self._publications.text).hexdigest().encode()
        assert echo == token and self._master.has_signed_bare(digest, codec.binary(fields["sig"]))

    async def _answer(self, job: dict[str, Any]) -> None:
        value = {"config.get": False, "grains.items": self._grains, "saltutil.find_job": {}}.get(job["fun"], True)
        load = {"cmd": "_return", "id": self._name, "nonce": uuid.uuid4().hex, "ts": int(time.time())}
        load |= {"tok": self._token, "jid": job["jid"], "fun": job["fun"], "return": value, "retcode": 0}
        await self._send({"enc": "aes", "id": self._name, "load": self._session.seal(codec.pack(load))})


async def main(folder: Path, count: int, ret_port: int, publish_port: int) -> None:
    """`folder` has the master's public key, a few private keys that the minions share out, and real grains."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    keys = [PrivateKey(salt_keys.private_key(path.read_bytes())) for path in sorted(folder.glob("*.pem"))]
    keys_and_tokens = [(key, key.sign_bare(b"salt")) for key in keys]
    master, grains = PublicKey((folder / "master.pub").read_text()), json.loads((folder / "grains.json").read_text())
    minions = [EmulatedSaltMinion(n, *keys_and_tokens[n % len(keys)], master, grains) for n in range(count)]
    gc.disable()
    print("ready", flush=True)
    sys.stdin.readline()
    await asyncio.gather(*(minion.run(ret_port, publish_port) for minion in minions))


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1]), *map(int, sys.argv[2:])))
