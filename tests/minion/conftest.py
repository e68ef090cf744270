import subprocess
from pathlib import Path

import pytest

from tests.support.fleet import RunningFleet

RELEASE = "2c3efba"

# A shallow clone or a source archive lacks the release that this test runs.
if subprocess.run(f"git cat-file -e {RELEASE}", shell=True, cwd=Path(__file__).parent, capture_output=True).returncode:
    collect_ignore = ["test_released.py"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with RunningFleet(tmp_path_factory.mktemp("fleet")) as fleet:
        yield fleet


@pytest.fixture
def fleet(shared):
    yield shared
    shared.remove_daemons()
