import pytest

from tests.support.contract import Example, check_contract, examples
from tests.support.storage import CARD, storage_root

pytestmark = [pytest.mark.system, pytest.mark.platforms]

RUNNING = f"""
{CARD.format("eth0")}; rm -f /run/network/ifstate* /etc/network/if-up.d/route-*
printf 'auto eth0\\niface eth0 inet static\\n  address 192.0.2.2/24\\n  gateway 192.0.2.1\\n' > /etc/network/interfaces
ifup eth0
"""
SHOWN = "ip -4 -br address; ip route; ifquery --state; cat /etc/network/interfaces; ls /etc/network/if-up.d"
STATIC = {"ipaddr": "198.51.100.2", "netmask": "255.255.255.0", "gateway": "198.51.100.1"}
ROUTE = {"name": "office", "ipaddr": "10.2.0.0", "netmask": "255.255.0.0", "gateway": "192.0.2.3"}

EXAMPLES = [
    Example("network.managed", "eth0", STATIC, RUNNING, SHOWN),
    Example("network.managed", "eth0", STATIC | {"enabled": False}, RUNNING, SHOWN, label="down"),
    Example("network.managed", "br0", STATIC | {"type": "bridge", "metric": 9}, RUNNING, SHOWN, label="new"),
    Example("network.routes", "eth0", {"routes": [ROUTE]}, RUNNING, SHOWN),
    Example(
        "network.system",
        "system",
        {"hostname": "web.example.org", "apply_hostname": True, "enabled": False, "search": "example.org"},
        shown_by="hostname; cat /etc/hostname /etc/hosts /etc/resolv.conf /etc/default/networking",
    ),
]


@pytest.fixture(scope="module")
def root():
    with storage_root() as root:
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
