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
