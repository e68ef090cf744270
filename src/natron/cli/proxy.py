"""`natron proxy`: run the minions of network devices, one or hundreds to a process."""

from __future__ import annotations

from natron.cli import daemon, flags
from natron.config import Config


def main(argv: list[str]) -> int:
    line = flags.parse("proxy", argv)
    if not line["proxyid"]:
        raise line.misuse("Name the device to serve with --proxyid")

    def load(name: str) -> Config:
        return line.load_config("proxy", id=name)

    named = [load(name) for name in dict.fromkeys(line["proxyid"])]
    with daemon.running(line, named[0]) as ready:
        from natron.minion.proxy.daemon import run_proxy

        run_proxy(named, load, ready)
    return 0
