import pytest

from tests.support.fleet import RunningFleet


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with RunningFleet(tmp_path_factory.mktemp("fleet")) as fleet:
        yield fleet


@pytest.fixture
def fleet(shared):
    yield shared
    shared.remove_daemons()
