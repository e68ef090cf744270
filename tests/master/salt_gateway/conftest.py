import pytest

from tests.support.salt_minions import SaltsMaster


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    settings = {
        "file_recv": True,
        "file_recv_max_size": 1,
        "peer": {"caller": [{"callee": ["test.*"]}]},
        "peer_run": {"caller": ["test.arg"]},
        "max_pending_keys": 3,
    }
    with SaltsMaster(tmp_path_factory.mktemp("salt"), **settings) as master:
        (master.root / "pillar/top.sls").write_text("base: {'*': [own]}")
        (master.root / "pillar/own.sls").write_text(
            "mine: {{ grains.id }}\nrole: {{ grains.get('role', 'none') }}\ndb: {password: sesame-{{ grains.id }}}\n"
        )
        (master.root / "states/app").mkdir()
        (master.root / "states/app/init.sls").write_text("app: test.nop\n")
        yield master


@pytest.fixture
def master(site):
    yield site
    site.dismiss_minions()
    site.fleet.wheel("key.delete", "*")


@pytest.fixture
def cursor(master):
    return master.fleet.request("events.cursor")
