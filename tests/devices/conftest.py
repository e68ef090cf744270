import pytest

from tests.support.proxies import later, new_proxy  # noqa: F401
from tests.support.routers import Lab


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        yield lab


@pytest.fixture
def router(lab):
    return lab.add("r1")
