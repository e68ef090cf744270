"""Thousands of minions in one process, each with its own key, TLS link and return sender: the product's own.

They answer `test.ping`, `test.echo` and `pillar.items`, and run nothing. `scale.py` starts this.
"""

from __future__ import annotations

import asyncio
import gc
import logging
import resource
import sys
from typing import Any

import msgspec
import uvloop

from natron.config import Config
from natron.config.load import load_config
from natron.minion.delivery import ReturnSender
from natron.minion.spool import Spool
from natron.minion.uplink import Uplink
from natron.node.node import Node, Outcome
from natron.node.returns import as_return
from natron.ports import RenderPillar
from natron.sdk.context import Job
from natron.wire.credentials import Credentials, create_keys
from natron.wire.from_minion import LogInMinion
from natron.wire.jobs import Order


def grains_of(number: int, real: dict[str, Any]) -> dict[str, Any]:
    """This machine's real grains, with all that differs between machines made to differ."""
    name, address = f"m{number}", f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}"
    link_local, mac = f"fe80::{number:x}", "02:00:" + number.to_bytes(4).hex(":")
    return real | {
        **dict.fromkeys(("id", "host", "nodename", "localhost"), name),
        **dict.fromkeys(("machine_id", "uuid", "serialnumber"), f"{number * 0x9E3779B97F4A7C15:032x}"),
        **dict.fromkeys(("server_id", "pid"), number),
        "fqdn_ip4": [address],
        "ipv4": ["127.0.0.1", address],
        "fqdn": f"{name}.example.org",
        "ipv6": ["::1", link_local],
        "ip4_interfaces": {"lo": ["127.0.0.1"], "eth0": [address]},
        "ip6_interfaces": {"lo": ["::1"], "eth0": [link_local]},
        "ip_interfaces": {"lo": ["127.0.0.1", "::1"], "eth0": [address, link_local]},
        "hwaddr_interfaces": {"lo": "00:00:00:00:00:00", "eth0": mac},
        "role": ("web", "db", "cache", "queue")[number % 4],
    }


class EmulatedMinion:
    def __init__(self, opts: Config, grains: dict[str, Any]) -> None:
        self.uplink = Uplink(opts, self)
        self._grains = grains
        self._sender = ReturnSender(self.uplink, Spool(opts.paths))
        self._rendering: dict[str, asyncio.Task[None]] = {}

    def login(self) -> LogInMinion:
        return LogInMinion(self._grains, [*self._rendering, *self._sender.waiting])

    def logged_in(self) -> None:
        pass

    def receive(self, op: str, params: dict[str, Any]) -> None:
        order = msgspec.convert(params["job"], Order)
        if order.fun == "pillar.items":
            self._rendering[order.jid] = asyncio.create_task(self._fetch_pillar(order))
        else:
            self._answer(order, order.args[0] if order.fun == "test.echo" else True)

    async def _fetch_pillar(self, order: Order) -> None:
        pillar = await self.uplink.ask(RenderPillar(self._grains), 60)
        self._answer(order, pillar["errors"] or pillar["data"])
        del self._rendering[order.jid]

    def _answer(self, order: Order, value: Any) -> None:
        self._sender.send(as_return(order, Outcome(value, 0), own=False), spooled=False)


async def emulate(config_dir: str, folder: str, numbers: range) -> None:
    shared = load_config("minion", config_dir)
    real = dict(Node(shared).context(Job("grains.items")).grains)
    # As in a real fleet, the minions do not all come from one address.
    settings = [shared.copy(id=f"m{number}", source_address=f"127.1.{number % 250}.1") for number in numbers]
    for opts in settings:
        opts.paths = opts.paths._replace(pki=f"{folder}/{opts['id']}")
    create_keys([Credentials(opts) for opts in settings])
    minions = [EmulatedMinion(opts, grains_of(number, real)) for opts, number in zip(settings, numbers, strict=True)]
    gc.freeze()
    gc.set_threshold(100_000)
    await asyncio.gather(*(minion.uplink.run() for minion in minions))


if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)
    resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    uvloop.run(emulate(sys.argv[1], sys.argv[2], range(*map(int, sys.argv[3:]))))
