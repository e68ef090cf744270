"""Where a minion's masters are."""

from __future__ import annotations

from typing import NamedTuple

from natron.config import Config
from natron.errors import ConfigError, LinkError

CONNECT_TIMEOUT = 10.0


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def unreachable(self, error: OSError) -> LinkError:
        import os

        reason = os.strerror(error.errno) if (error.errno or 0) > 0 and error.errno else error.strerror or str(error)
        return LinkError(
            f"Cannot reach the master at {self}: {reason or 'timed out'}",
            hint="Check the settings master and master_port, and that the master is running",
        )


def is_masterless(opts: Config) -> bool:
    local = opts.file_client == "local" and not opts.use_master_when_local
    return local or opts.master_type == "disable"


def master_addresses(opts: Config) -> list[Address]:
    """The masters in the order to try them."""
    names = opts.master if isinstance(opts.master, list) else [opts.master]
    addresses = [_address(str(name).strip(), int(opts.master_port)) for name in names]
    if not addresses:
        raise ConfigError("The setting master names no master")
    if opts.random_master or opts.master_shuffle:
        import random

        random.shuffle(addresses)
    return addresses


def _address(text: str, default_port: int) -> Address:
    """Read `host`, `host:port`, an IPv6 address, or `[address]:port`."""
    host, _, port = text.rpartition(":")
    if not host or (":" in host and not host.endswith("]")):
        return Address(text.strip("[]"), default_port)
    if not port.isdecimal() or not 0 < int(port) < 65536:
        raise ConfigError(f"The master '{text}' does not end in a port number")
    return Address(host.strip("[]"), int(port))
