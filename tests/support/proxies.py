"""Proxy minions with no daemon. A folder's conftest imports the fixtures."""

import time

import pytest

from natron.builtin.net import timers
from natron.config.load import load_config
from natron.devices.device import Device
from natron.node.node import Node
from natron.sdk.context import Job
from natron.testing import Sandbox


class Proxy(Sandbox):
    """A proxy minion with no daemon. Its one device lasts from call to call."""

    def __init__(self, root, settings, name="r1", gate=None, **config):
        super().__init__(root, id=name, **config)
        (self.config_dir / "proxy").write_text((self.config_dir / "minion").read_text())
        self.opts = load_config("proxy", str(self.config_dir), {"id": name})
        self.device = Device(self.opts, gate)
        self.device.configure(settings)

    def ask(self, operation):
        """Stands in for the daemon, which a timed change wakes."""
        assert operation.op == "device.wake"

    def node(self):
        return Node(self.opts, device=self.device, control=self)

    def context(self):
        return self.node().context(Job("test"))

    def call(self, function, /, *args, **kwargs):
        return self.node().context(Job(function, args, kwargs)).call(function, *args, **kwargs)

    def close(self):
        self.device.retire(self.context())


@pytest.fixture
def new_proxy(tmp_path):
    made = []

    def make(settings, name="r1", **options):
        made.append(Proxy(tmp_path / name, settings, name, **options))
        return made[-1]

    yield make
    for proxy in made:
        proxy.close()


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on, and has a proxy do what has fallen due."""

    def move(proxy, seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)
        timers.run_due(proxy.context())

    return move
