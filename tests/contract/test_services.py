import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples

pytestmark = pytest.mark.system

SCRIPT = """
    #!/bin/sh
    ### BEGIN INIT INFO
    # Provides: demo
    # Default-Start: 2 3 4 5
    # Default-Stop: 0 1 6
    ### END INIT INFO
    case $1 in
        start) touch /run/demo ;;
        stop) rm -f /run/demo ;;
        restart) echo restarted >> /run/demo ;;
        status) test -e /run/demo ;;
    esac
"""
SHOWN = "ls /run /etc/rc2.d | grep demo || true"
UP, DOWN = "touch /run/demo; update-rc.d demo enable", "rm -f /run/demo; update-rc.d demo disable"
MASKS = "find /etc/systemd/system -name demo.service"

EXAMPLES = [
    Example("service.running", "demo", {"enable": True}, setup=DOWN, shown_by=SHOWN),
    Example("service.dead", "demo", {"enable": False}, setup=UP, shown_by=SHOWN),
    Example("service.enabled", "demo", setup=DOWN, shown_by=SHOWN),
    Example("service.disabled", "demo", setup=UP, shown_by=SHOWN),
    Example("service.mod_watch", "demo", setup=DOWN, shown_by=SHOWN, repeats=True),
    Example("service.masked", "demo", shown_by=MASKS),
    Example("service.unmasked", "demo", setup="systemctl mask demo", shown_by=MASKS),
]


@pytest.fixture(scope="module")
def root():
    with DebianRoot("systemd") as root:
        root.write("/etc/init.d/demo", SCRIPT, 0o755)
        root.sh("update-rc.d demo defaults")
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    root.configure(providers={"service": "systemd" if "mask" in example.function else "sysvinit"})
    check_contract(root, example)
