"""Real ifupdown, on virtual cards in the root's own network namespace."""

import pytest

from tests.support.storage import CARD, storage_root

pytestmark = [pytest.mark.system, pytest.mark.platforms]

MAIN, INCLUDED = "/etc/network/interfaces", "/etc/network/interfaces.d/cards"
FIRST = "auto lo eth0\niface lo inet loopback\n\n# The rest\nsource interfaces.d/*\n"
STATIC = {"ipaddr": "192.0.2.2", "netmask": "255.255.255.0", "gateway": "192.0.2.1"}
AS_SALT_WRITES = """
auto eth0
iface eth0 inet static
    address 192.0.2.2
    netmask 255.255.255.0
    gateway 192.0.2.1
    mtu 1400
iface eth0 inet6 static
    address 2001:db8::3
    netmask 64
    mtu 1400
"""


@pytest.fixture(scope="module")
def shared_root():
    with storage_root() as root:
        yield root


@pytest.fixture
def root(shared_root):
    shared_root.write(MAIN, FIRST)
    shared_root.write(INCLUDED, "# Ours\niface eth0 inet static\n\taddress 198.51.100.2/24\n")
    shared_root.sh(f"{CARD.format('eth0')}; rm -f /run/network/ifstate* /etc/network/if-*.d/route-*; ifup eth0")
    return shared_root


def test_an_interface_is_edited_where_it_is_and_kept_running(root):
    more = {"ipaddrs": ["10.9.0.1/16"], "ipv6addr": "2001:db8::3", "up_cmds": ["echo up >> /run/ups"], "mtu": 1400}
    root.check_life_cycle(
        ("network.managed", "eth0", STATIC | more),
        holds="ip -br a show eth0 | grep 'UP *192.0.2.2/24 10.9.0.1/16 2001:db8::3/64' && ip route | grep default",
        drift="ip address del 10.9.0.1/16 dev eth0",
    )
    assert root.read(MAIN) == FIRST.replace(" eth0", "") and root.read("/run/ups") == "up\nup\n"
    for damage, repair in (("route del default", "route add default via 192.0.2.1"), ("link set eth0 mtu 1300", "")):
        root.sh(f"ip {damage}")
        assert root.state("network.managed", "eth0", test=True, **STATIC | more)["result"] is None
        root.sh(repair and f"ip {repair}")
    assert root.read(INCLUDED).startswith("# Ours\nauto eth0\niface eth0 inet static\n    address 192.0.2.2/24\n")


def test_a_file_from_salt_causes_no_restart(root):
    root.write(MAIN, AS_SALT_WRITES)
    dual = {"enable_ipv6": True, "ipv6proto": "static", "ipv6ipaddr": "2001:db8::3", "ipv6netmask": 64, "mtu": 1400}
    assert root.state("network.managed", "eth0", noifupdown=True, **STATIC | dual)["changes"] == {}


@pytest.mark.parametrize("fault", [{"gateway": "10.9.9.9", "up_cmds": ["false"]}, {"mtu": 1}])
def test_a_failed_start_brings_the_old_configuration_back(root, fault):
    shown = f"cat {MAIN} {INCLUDED}; ip -4 -br address; ip route; ifquery --state"
    before, result = root.sh(shown), root.state("network.managed", "eth0", **STATIC | fault)
    assert result["result"] is False and "old configuration is back" in result["comment"]
    assert root.sh(shown) == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"mtu": 9000}, "no address"),
        ({"ipaddr": "192.0.2.2"}, "needs a netmask"),
        ({"ipaddr": "192.0.2.300/24"}, "192.0.2.300"),
        (STATIC | {"gateway": "2001:db8::1"}, "not an IPv4"),
        (STATIC | {"up_cmds": ["true\niface eth1 inet dhcp"]}, "one line"),
        ({"type": "slave"}, "needs a 'master'"),
        ({"proto": "auto"}, "ifupdown refuses"),
    ],
)
def test_what_would_cut_the_host_off_is_refused(root, arguments, words):
    assert words in root.failure("network.managed", "eth0", **arguments)
    assert root.succeeds("ip address show eth0 | grep 198.51.100.2")


def test_addresses_that_another_program_gave_are_left_alone(root):
    root.sh("rm /run/network/ifstate*")
    assert "did not give it" in root.failure("network.managed", "eth0", **STATIC)


def test_a_bridge_takes_over_the_address_of_its_port(root):
    tree = """
        eth0: {network.managed: [ipaddr: 192.0.2.2, netmask: 24, bridge: br0]}
        br0: {network.managed: [type: bridge, ports: eth0, delay: 0, bypassfirewall: True, use: [network: eth0]]}
    """
    assert all(each["result"] and each["changes"] for each in root.apply(tree).values())
    assert root.sh("ip -4 -br address show scope global | grep /").split()[::2] == ["br0", "192.0.2.2/24"]
    assert not any(each["changes"] for each in root.apply(tree).values())
    assert root.state("network.managed", "eth0", bridge="br0", mtu=1400)["result"]
    assert root.succeeds("ip link show eth0 | grep 'mtu 1400.*master br0 state UP'")
    root.sh("ifdown br0")


def test_a_port_gets_its_address_back_if_the_bridge_fails(root):
    root.sh("ip route add default via 198.51.100.1")
    assert root.state("network.managed", "eth0", bridge="br0")["result"]
    result = root.state("network.managed", "br0", type="bridge", ports="eth0", up_cmds=["false"], **STATIC)
    assert "old configuration is back" in result["comment"] and not root.succeeds("ip link show br0")
    assert root.succeeds("ip route get 203.0.113.1 | grep 'via 198.51.100.1 dev eth0 src 198.51.100.2'")


def test_routes_are_changed_in_place_and_come_back_with_the_interface(root):
    first, second = ({"ipaddr": f"10.{each}.0.0/16", "gateway": "198.51.100.1", "metric": 5} for each in (1, 2))
    holds = "ip route | grep '10.1.0.0/16 via 198.51.100.1 dev eth0 metric 5'"
    root.check_life_cycle(
        ("network.routes", "eth0", {"routes": [first]}), holds=holds, drift="ip route del 10.1.0.0/16"
    )
    assert root.call("ip.down", "eth0") and not root.succeeds(holds)
    assert root.call("ip.up", "eth0") and root.succeeds(holds)
    result = root.state("network.routes", "eth0", routes=[second, {"ipaddr": "10.3.0.0/16", "gateway": "10.9.9.9"}])
    assert result["result"] is False and root.succeeds(holds) and "10.2" not in root.sh("ip route")
    root.check_converges(("network.routes", "eth0", {"routes": [second]}), holds=holds, after=False)
    assert root.call("ip.get_routes", "eth0") == ["10.2.0.0/16 via 198.51.100.1 dev eth0 metric 5\n"]


def test_the_functions_only_write(root):
    with root.unaltered():
        lines = root.call("ip.build_interface", "bond0", "bond", True, slaves="a b", mode=4, test=True)
    assert "    bond-mode 802.3ad\n" in lines and "    bond-miimon 100\n" in lines
    assert "iface vlan7 inet dhcp\n" in root.call("ip.build_interface", "vlan7", "vlan", True, proto="dhcp", test=True)
    assert root.call("ip.build_interface", "eth0", "eth", True, **STATIC) == root.call("ip.get_interface", "eth0")
    assert root.call("ip.build_routes", "eth0", routes=[{"ipaddr": "10.1.0.0/16"}]) == root.call(
        "ip.get_routes", "eth0"
    )
    assert "HOSTNAME=web\n" in root.call("ip.build_network_settings", hostname="web.example.org")
    assert "DOMAIN=example.org\n" in root.call("ip.get_network_settings")
    assert root.call("ip.apply_network_settings", require_reboot=True)
    assert root.succeeds("ip address show eth0 | grep 198.51.100.2") and root.sh("hostname") == "throwaway"


def test_a_wireless_key_is_private(root):
    result = root.state("network.managed", "eth0", noifupdown=True, proto="manual", **{"wpa-psk": "open-sesame-1"})
    assert result["result"] and "open-sesame-1" not in str(result) and root.sh(f"stat -c %a {INCLUDED}") == "600"


def test_a_wep_key_is_not_in_the_diff(root):
    for key in ("s:first-word-1", "s:other-word-2"):
        result = root.state("network.managed", "eth0", noifupdown=True, proto="manual", **{"wireless-key": key})
        assert result["result"] and "wireless-key" in str(result["changes"]) and "-word-" not in str(result)
