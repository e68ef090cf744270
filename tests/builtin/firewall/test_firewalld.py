"""A real firewalld, on a system bus and in a network namespace of the throwaway root's own."""

import pytest

from tests.support.daemons import firewalld_root

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def root():
    with firewalld_root() as root:
        yield root


def test_a_zone_has_a_full_life(root):
    service = root.state("firewalld.service", "natron", ports=["4505/tcp", "4506/tcp"])
    assert service["changes"]["ports"] == {"old": [], "new": ["4505/tcp", "4506/tcp"]}
    assert root.state("firewalld.service", "natron", ports=["4505/tcp", "4506/tcp"])["changes"] == {}
    zone = {"ports": ["8443/tcp"], "services": ["natron"], "port_fwd": ["80:8080:tcp"], "sources": ["192.0.2.0/24"]}
    zone |= {"rich_rules": ["rule service name=ssh family=ipv4 accept"], "prune_rich_rules": True, "masquerade": True}
    holds = "nft list ruleset | grep 'dport 8443'"
    root.check_converges(("firewalld.present", "shop", zone), holds=holds)
    assert "dport 4506" in root.sh("nft list ruleset")
    assert root.call("firewalld.list_port_fwd", "shop")[0]["Destination port"] == "8080"

    root.call("firewalld.remove_port", "shop", "8443/tcp", permanent=False)
    assert root.state("firewalld.present", "shop", ports=["8443/tcp"])["changes"]["ports"]["new"] == ["8443/tcp"]
    assert root.succeeds(holds)
    assert root.state("firewalld.present", "shop", prune_ports=True)["changes"]["ports"]["new"] == []
    assert not root.succeeds(holds)


def test_a_bad_value_fails_with_the_tools_reason(root):
    failed = root.state("firewalld.present", "public", services=["nonesuch"])
    assert failed["result"] is False and "INVALID_SERVICE" in failed["comment"]


# firewall-cmd is slow to start, so the tests below are marked, and judge by the files that firewalld writes.
@pytest.mark.platforms
@pytest.mark.parametrize(
    ("add", "read", "remove", "arguments", "listed", "saved"),
    [
        (
            "firewalld.add_service",
            "firewalld.list_services",
            "firewalld.remove_service",
            {"service": "ssh"},
            ["ssh"],
            "ssh",
        ),
        (
            "firewalld.add_port",
            "firewalld.list_ports",
            "firewalld.remove_port",
            {"port": "25/tcp"},
            ["25/tcp"],
            'port="25"',
        ),
        (
            "firewalld.add_masquerade",
            "firewalld.get_masquerade",
            "firewalld.remove_masquerade",
            {},
            True,
            "<masquerade",
        ),
        (
            "firewalld.block_icmp",
            "firewalld.list_icmp_block",
            "firewalld.allow_icmp",
            {"icmp": "echo-reply"},
            ["echo-reply"],
            "echo-reply",
        ),
        (
            "firewalld.add_interface",
            "firewalld.get_interfaces",
            "firewalld.remove_interface",
            {"interface": "eth7"},
            ["eth7"],
            "eth7",
        ),
        (
            "firewalld.add_source",
            "firewalld.get_sources",
            "firewalld.remove_source",
            {"source": "198.51.100.7"},
            ["198.51.100.7"],
            "198.51.100.7",
        ),
        (
            "firewalld.add_rich_rule",
            "firewalld.get_rich_rules",
            "firewalld.remove_rich_rule",
            {"rule": "rule protocol value=gre accept"},
            ['rule protocol value="gre" accept'],
            "gre",
        ),
        (
            "firewalld.add_port_fwd",
            "firewalld.list_port_fwd",
            "firewalld.remove_port_fwd",
            {"src": 25, "dest": 2525},
            [{"Source port": "25", "Protocol": "tcp", "Destination port": "2525", "Destination address": ""}],
            'to-port="2525"',
        ),
    ],
)
def test_functions_for_what_a_zone_holds(root, add, read, remove, arguments, listed, saved):
    root.call(add, zone="drop", **arguments)
    assert root.call(read, "drop") == listed and saved in root.read("/etc/firewalld/zones/drop.xml")
    root.call(remove, zone="drop", **arguments)
    assert saved not in root.read("/etc/firewalld/zones/drop.xml")


@pytest.mark.platforms
def test_functions_for_services(root):
    root.call("firewalld.new_service", "mail", restart=False)
    assert "mail" in root.call("firewalld.get_services")
    for add, read, remove, value in (
        ("firewalld.add_service_port", "firewalld.get_service_ports", "firewalld.remove_service_port", "25/tcp"),
        (
            "firewalld.add_service_protocol",
            "firewalld.get_service_protocols",
            "firewalld.remove_service_protocol",
            "gre",
        ),
    ):
        root.call(add, "mail", value)
        assert root.call(read, "mail") == [value]
        root.call(remove, "mail", value)
        assert "<p" not in root.read("/etc/firewalld/services/mail.xml")
    root.call("firewalld.delete_service", "mail", restart=False)
    assert not root.succeeds("test -e /etc/firewalld/services/mail.xml")


@pytest.mark.platforms
def test_functions_for_zones(root):
    assert root.sh("dpkg-query -Wf '${Version}' firewalld").startswith(root.call("firewalld.version") + "-")
    assert root.call("firewalld.get_icmp_types") == ["echo-reply"]
    root.call("firewalld.new_zone", "lab", restart=False)
    assert "lab" not in root.call("firewalld.get_zones", permanent=False)
    root.call("firewalld.reload_rules")
    root.call("firewalld.add_port", "lab", "25/tcp", permanent=False)
    root.call("firewalld.make_permanent")
    described = root.call("firewalld.list_all", "lab")["lab"]
    assert described["ports"] == ["25/tcp"] and root.call("firewalld.list_zones")["lab"] == described
    root.call("firewalld.delete_zone", "lab", restart=False)
    assert not root.succeeds("test -e /etc/firewalld/zones/lab.xml")
    root.call("firewalld.set_default_zone", "trusted")
    assert root.call("firewalld.default_zone") == "trusted"
    assert "DefaultZone=trusted" in root.read("/etc/firewalld/firewalld.conf")
