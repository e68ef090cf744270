import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples
from tests.support.daemons import FIREWALLS, firewalld_root

pytestmark = pytest.mark.system

OLD_IPTABLES = """
    nft flush ruleset; iptables -N web; iptables -A web -m comment --comment 'a "b"' -j DROP
    for port in 21 22 23 22; do iptables -A FORWARD -p tcp --dport $port -j DROP; done
"""
OLD_NFTABLES = """nft -f - <<E
    flush ruleset
    table ip filter {
        set banned { type ipv4_addr; elements = { 192.0.2.1 }; }
        chain web { ip saddr @banned counter drop comment "a b"; }
        chain through { type filter hook forward priority 0; tcp dport { 20, 21 } drop; tcp dport 22 drop; drop; }
    }
E"""


def iptables(function, name, **arguments):
    shown_by = "iptables -S; cat /etc/rules 2>/dev/null || true"
    return Example(f"iptables.{function}", name, arguments, OLD_IPTABLES, shown_by)


def nftables(function, name, **arguments):
    shown_by = "nft -s list ruleset | sort; nft -s list chain ip filter through || true; cat /etc/nftables.conf"
    return Example(f"nftables.{function}", name, arguments, OLD_NFTABLES, shown_by)


def ufw(function, setup="ufw --force enable", **arguments):
    shown_by = "ufw status verbose; iptables -S ufw-user-input 2>/dev/null | grep -e -A || true"
    return Example(f"ufw.{function}", "x", arguments, setup, shown_by)


KERNEL = [
    iptables("chain_present", "new"),
    iptables("chain_absent", "web"),
    iptables("append", "x", chain="FORWARD", comment="a b", jump="web", save="/etc/rules"),
    iptables("insert", "x", chain="FORWARD", position=2, rules=[{"jump": "web"}, {"jump": "DROP"}]),
    iptables("delete", "x", chain="FORWARD", protocol="tcp", dport=22, jump="DROP"),
    iptables("set_policy", "x", chain="FORWARD", policy="drop"),
    iptables("flush", "x"),
    nftables("table_present", "new"),
    nftables("table_absent", "filter"),
    nftables("chain_present", "new"),
    nftables("chain_absent", "web"),
    nftables("append", "x", chain="through", proto="tcp", dport=[443, 80], jump="web", save=True),
    nftables("insert", "x", chain="through", jump="web"),
    nftables("delete", "x", chain="through", proto="tcp", dport=22, jump="drop"),
    nftables("set_policy", "x", chain="through", policy="drop"),
    nftables("flush", "x"),
]
UFW = [
    ufw("allow", protocol="tcp", to_port=443),
    ufw("deny", from_addr="192.0.2.1"),
    ufw("limit", app="SSH"),
    ufw("absent", "ufw --force enable; ufw allow 25/tcp", protocol="tcp", to_port=25),
    ufw("default_incoming", default="reject"),
    ufw("default_outgoing", default="deny"),
    ufw("disabled"),
    ufw("enabled", "ufw disable"),
]
FIREWALLD = [
    Example("firewalld.present", "shop", {"ports": "8443/tcp", "default": True}, shown_by="firewall-cmd --list-all"),
    Example("firewalld.service", "shop", {"ports": "8443/tcp"}, shown_by="firewall-cmd --get-services"),
]
EXAMPLES = [*KERNEL, *UFW, *FIREWALLD]


@pytest.fixture(scope="module")
def root():
    with DebianRoot(*FIREWALLS) as root:
        yield root


@examples(KERNEL)
def test_the_contract(root, example):
    check_contract(root, example)


@pytest.mark.platforms
@examples(UFW)
def test_the_contract_of_ufw(root, example):
    check_contract(root, example)


@pytest.mark.platforms
@examples(FIREWALLD)
def test_the_contract_of_firewalld(example):
    with firewalld_root() as root:
        check_contract(root, example)
