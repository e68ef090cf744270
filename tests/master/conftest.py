import tempfile
from pathlib import Path

import pytest

from tests.support.master import RunningMaster


@pytest.fixture(scope="module")
def settings():
    return {}


@pytest.fixture(scope="module")
def shared_master(settings):
    with tempfile.TemporaryDirectory() as root, RunningMaster(Path(root), **settings) as master:
        yield master


@pytest.fixture
def master(shared_master):
    """The module's master, which has no keys when a test begins."""
    yield shared_master
    shared_master.dismiss_minions()
    shared_master.fleet.wheel("key.delete", "*")
