"""A real NetworkManager in the root's own network namespace, and netplan's generator, which needs no systemd."""

import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract
from tests.support.storage import CARD

pytestmark = [pytest.mark.system, pytest.mark.platforms]

STATIC = {"ipaddr": "192.0.2.2", "netmask": "255.255.255.0", "gateway": "192.0.2.1", "dns": ["192.0.2.53"]}
ROUTES = {"routes": [{"ipaddr": "10.2.0.0", "netmask": "255.255.0.0", "gateway": "192.0.2.3", "metric": 7}]}
STACK = """
eth2: {network.managed: [type: slave, master: bond0, noifupdown: True]}
bond0:
  network.managed: [type: bond, slaves: eth2 eth3, mode: 4, lacp_rate: 1, proto: manual, mtu: 9000, noifupdown: True]
bond0.2: {network.managed: [type: vlan, use: [network: bond0]]}
br0: {network.managed: [type: bridge, ports: bond0.2, ipaddr: 10.0.0.2/24, delay: 0, noifupdown: True]}
"""
START = """
printf '[main]\\nno-auto-default=*\\n[device]\\nmatch-device=interface-name:eth0\\nmanaged=1\\n' > $CONF
mkdir -p /run/dbus; dbus-daemon --system; NetworkManager; until nmcli general; do sleep 0.1; done; nm-online -s
nmcli connection add type ethernet con-name installer ifname eth0 ip4 198.51.100.2/24 ipv6.method disabled
nmcli connection up installer
"""


@pytest.fixture(scope="module")
def root():
    with DebianRoot("netplan.io", "network-manager", "dbus") as root:
        yield root


def converge(root, tree):
    for test, outcome in ((True, None), (False, True)):
        results = root.apply(tree, test=test)
        assert all(each["result"] is outcome and each["changes"] for each in results.values()), results
    assert not any(each["changes"] for each in root.apply(tree).values())


def test_networkmanager_runs_an_interface_and_goes_back(root):
    root.sh(f"{CARD.format('eth0')}; CONF=/etc/NetworkManager/conf.d/test.conf; {START}")
    shown = "ip -4 -br address show eth0; ip route; ls /etc/NetworkManager/system-connections"
    check_contract(root, Example("network.managed", "eth0", STATIC, shown_by=shown))
    check_contract(root, Example("network.managed", "eth0", STATIC | {"enabled": False}, shown_by=shown))
    root.state("network.managed", "eth0", **STATIC)
    check_contract(root, Example("network.routes", "eth0", ROUTES, shown_by=shown))
    root.state("network.routes", "eth0", **ROUTES)
    assert root.state("network.managed", "eth0", **STATIC)["changes"] == {}
    assert "no setting for up_cmds" in root.failure("network.managed", "eth0", up_cmds=["true"], **STATIC)
    assert "old configuration is back" in root.state("network.managed", "eth9", **STATIC)["comment"]


def test_networkmanager_gets_a_profile_for_each_part_of_a_stack(root):
    converge(root, STACK)
    profiles = {name: root.call("ip.get_interface", name) for name in ("eth3", "bond0", "bond0.2")}
    assert "master=bond0\n" in profiles["eth3"] and "mode=802.3ad\n" in profiles["bond0"]
    assert {"master=br0\n", "parent=bond0\n", "id=2\n"} <= {*profiles["bond0.2"]}
    assert "primary" in root.failure("network.managed", "bond1", type="bond", mode=4, primary="eth2")
    assert root.state("network.managed", "bond0", type="bond", mode=4, slaves="eth2", noifupdown=True)["result"]
    assert "master=bond0\n" not in root.call("ip.get_interface", "eth3")


def test_netplan_generates_a_stack_and_keeps_routes(root):
    root.write("/etc/netplan/50-cloud-init.yaml", "network: {version: 2, ethernets: {eth5: {dhcp4: true}}}", 0o600)
    converge(root, STACK)
    for function, arguments in (
        ("network.managed", STATIC | {"noifupdown": True}),
        ("network.routes", ROUTES | {"require_reboot": True}),
    ):
        assert root.state(function, "eth5", **arguments)["changes"]
    assert root.state("network.managed", "eth5", noifupdown=True, **STATIC)["changes"] == {}
    root.sh("/usr/libexec/netplan/generate")
    made = {name: root.sh(f"cat /run/systemd/network/*-{name}.*").split() for name in ("eth2", "eth5", "bond0", "br0")}
    assert "Bond=bond0" in made["eth2"] and {"Mode=802.3ad", "VLAN=bond0.2"} <= {*made["bond0"]}
    assert {"Gateway=192.0.2.1", "Destination=10.2.0.0/16"} <= {*made["eth5"]} and "DHCP=ipv4" not in made["eth5"]
    assert {"Address=10.0.0.2/24", "STP=false"} <= {*made["br0"]}
    refused = root.failure("network.managed", "bond1", type="bond", mode=1, slaves="eth2", noifupdown=True)
    assert "netplan refuses" in refused and "/etc/netplan/90-salt-" in refused
