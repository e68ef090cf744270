"""The device states, on a server that drives a pretend router through NAPALM's IOS getters and templates."""

import contextlib
from dataclasses import replace

import pytest

from natron.devices import timed
from natron.devices.timed import Timed
from tests.support.contract import Example, check_contract, examples
from tests.support.napalm_provider import ROUTERS
from tests.support.proxies import Proxy
from tests.support.routers import Router

SETTINGS = {"proxytype": "napalm", "provider": "tests.support.napalm_provider", "driver": "ios", "host": "r1"}
NO_COPY = {"shown_by": "all", "irreversible": "net.rollback"}
STOPPED = {"shown_by": "all", "irreversible": "timer", "repeats": True}  # A second run finds no timer, and fails.

EXAMPLES = [
    Example("netconfig.managed", "x", {"template_source": "logging host a"}, takes_any=True, **NO_COPY),
    Example("netconfig.replace_pattern", "x", {"pattern": "to the core", "repl": "spare"}, **NO_COPY),
    Example("netconfig.saved", "{work}/copy", shown_by="all"),
    Example("netconfig.commit_cancelled", "commit-id", **STOPPED),
    Example("netconfig.commit_confirmed", "revert-id", **STOPPED),
    Example("netntp.managed", "x", {"servers": ["192.0.2.2"], "peers": ["192.0.2.3"]}, shown_by="all"),
    Example("netsnmp.managed", "x", {"config": {"location": "Hall 2"}}, **NO_COPY),
    Example("netusers.managed", "x", {"users": {"backup": {"level": 5, "password": "$1$salt$hash"}}}, **NO_COPY),
]


class Machine(Proxy):
    """In place of a shell script, it shows all that a device state can alter."""

    def sh(self, script):
        return ROUTERS["r1"].running, timed.pending(self.opts), sorted(self.work.iterdir())

    @contextlib.contextmanager
    def unaltered(self):
        commits = list(ROUTERS["r1"].commands)
        yield
        assert ROUTERS["r1"].commands == commits


@pytest.fixture
def machine(tmp_path):
    ROUTERS["r1"] = Router("r1")
    ROUTERS["r1"].configure(None, "ntp server 192.0.2.1")
    machine = Machine(tmp_path, SETTINGS)
    for kind in ("commit", "revert"):
        timed.add(machine.opts, Timed(f"{kind}-id", kind, 2**32))
    yield machine
    machine.close()


@examples(EXAMPLES)
def test_the_contract(machine, example):
    check_contract(machine, replace(example, name=example.name.format(work=machine.work)))
