import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples

pytestmark = pytest.mark.system

URL = "http://127.0.0.1:8097/health"
EXAMPLES = [
    Example("http.query", URL, {"status": 200, "match": "well"}, idle=True),
    Example("http.wait_for_successful_query", URL, {"status": 200, "wait_for": 20}, idle=True),
]


@pytest.fixture(scope="module")
def root():
    with DebianRoot() as root:
        root.write("/srv/health", "well")
        root.sh(f"{root.python} -m http.server -d /srv -b 127.0.0.1 8097 >/dev/null 2>&1 &")
        assert root.call("http.wait_for_successful_query", URL, wait_for=20, request_interval=0.05)["body"] == "well"
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
