import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples

pytestmark = pytest.mark.system

EXAMPLES = [
    Example("group.present", "ops", {"gid": 4000}, shown_by="getent group ops || true"),
    Example("group.absent", "old", setup="groupadd old", shown_by="getent group old || true"),
]


@pytest.fixture(scope="module")
def root():
    with DebianRoot() as root:
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
