"""iptables, nftables and ufw on the real kernel, in the throwaway root's own network namespace."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.builtin.firewall.tools.iptables import rule_words
from natron.builtin.firewall.tools.nftables import rule_text
from natron.builtin.firewall.tools.rules import gaps
from natron.errors import ArgumentError, CommandError
from tests.support.chroot import DebianRoot
from tests.support.daemons import FIREWALLS

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def shared_root():
    with DebianRoot(*FIREWALLS) as root:
        yield root


@pytest.fixture
def root(shared_root):
    shared_root.sh("nft flush ruleset; rm -rf /etc/iptables")
    return shared_root


def test_an_iptables_rule_has_a_full_life_and_is_saved(root):
    rule = {"chain": "INPUT", "proto": "tcp", "dport": 22, "match": ["state", "comment"], "connstate": "NEW"}
    rule |= {"comment": 'not "ssh"; $(id)', "source": "! 10.0.0.0/8", "i": "eth0", "jump": "ACCEPT", "save": True}
    line = "'! -s 10.0.0.0/8 -i eth0 -p tcp .*state NEW.*not ..ssh..; .(id).*--dport 22 -j ACCEPT'"
    root.check_life_cycle(
        ("iptables.append", "ssh", rule),
        holds=f"iptables -S | grep -e {line} && grep -e {line} /etc/iptables/rules.v4",
        drift="iptables -F",
        absent=("iptables.delete", "ssh", rule),
        exists="iptables -S | cat - /etc/iptables/rules.v4 | grep 'dport 22'",
    )


def test_a_running_rule_that_is_not_saved_gets_saved(root):
    root.sh("ip6tables -A INPUT -p udp -m multiport --dports 53,123 -j DROP")
    rule = {"chain": "INPUT", "protocol": "udp", "dports": [53, 123], "jump": "DROP", "family": "ipv6"}
    applied = root.check_converges(
        ("iptables.append", "udp", rule | {"save": "/etc/six"}), holds="grep 53,123 /etc/six"
    )
    assert applied["changes"] == {"saved": "/etc/six"}
    [saved] = root.call("iptables.get_saved_rules", "/etc/six")["filter"]["INPUT"]["rules"]
    assert (saved["destination_ports"], saved["jump"]) == (["53,123"], ["DROP"])


def test_iptables_chains_positions_and_policies(root):
    sls = """
        web: iptables.chain_present
        first:
          iptables.append:
            - chain: web
            - rules:
              - {log-prefix: 'web: ', log-level: 4, jump: LOG}
              - {protocol: tcp, tcp-flags: 'SYN,RST SYN', reject-with: tcp-reset, jump: REJECT}
            - require: [{iptables: web}]
            - order: 5
        second:
          iptables.insert: [{chain: web}, {position: 2}, {ctstate: 'RELATED, ESTABLISHED'}, {jump: ACCEPT}]
        enter:
          iptables.append: [{chain: FORWARD}, {jump: web}, {unless: 'false'}]
        nat:
          iptables.append: [{table: nat}, {chain: POSTROUTING}, {o: eth0}, {random: ''}, {jump: MASQUERADE}]
        closed:
          iptables.set_policy: [{chain: FORWARD}, {policy: DROP}]
    """
    assert {each["result"] for each in root.apply(sls, test=True).values()} == {None}
    assert root.sh("nft list ruleset") == ""
    assert [each["comment"] for each in root.apply(sls).values() if not each["result"]] == []
    assert [line.split(" -j ")[1] for line in root.sh("iptables -S web").splitlines()[1:]] == [
        'LOG --log-prefix "web: "',
        "ACCEPT",
        "REJECT --reject-with tcp-reset",
    ]
    assert root.call("iptables.get_policy", "filter", "FORWARD") == "DROP"
    assert not any(each["changes"] for each in root.apply(sls).values())
    assert root.state("iptables.chain_absent", "web")["result"] is False
    assert len(root.call("iptables.get_rules")["filter"]["web"]["rules"]) == 3
    root.check_converges(("iptables.flush", "x", {"chain": "FORWARD"}), holds="iptables -C FORWARD -j web", after=False)
    root.check_converges(("iptables.chain_absent", "web"), holds="iptables -S web", after=False)


def test_deleting_an_iptables_rule_removes_its_duplicates(root):
    root.sh("iptables -A FORWARD -j DROP; iptables -A FORWARD -j DROP")
    rule = {"chain": "FORWARD", "jump": "DROP"}
    root.check_converges(("iptables.delete", "x", rule), holds="iptables -C FORWARD -j DROP", after=False)


def test_a_bad_iptables_rule_fails_with_the_tools_reason(root):
    failed = root.state("iptables.append", "x", chain="INPUT", protocol="tcp", dprot=22, jump="ACCEPT", test=True)
    assert failed["result"] is False and "--dprot" in failed["comment"]
    with pytest.raises(CommandError, match="nowhere"):
        root.call("iptables.append", "filter", "nowhere", "-j ACCEPT")


def test_iptables_functions(root):
    rule = root.call("iptables.build_rule", protocol="tcp", dport=80, comment="a b", jump="ACCEPT")
    assert [root.call("iptables.append", "filter", "INPUT", rule) for _ in range(2)] == [True, False]
    root.call("iptables.insert", "filter", "INPUT", -1, "-s 192.0.2.1 -j DROP")
    assert root.sh("iptables -S INPUT").endswith("-j DROP")
    root.configure(**{"iptables.save_filters": ["192.0.2.1"]})
    root.call("iptables.save")
    assert list(root.call("iptables.get_saved_rules")["filter"]["INPUT"]["rules_comment"]) == ["a b"]
    assert "192.0.2.1" not in root.read("/etc/iptables/rules.v4")
    root.call("iptables.delete", "filter", "INPUT", 1)
    assert not root.call("iptables.check", "filter", "INPUT", rule)


@given(st.text(min_size=1).filter(lambda text: text[0] not in "'\""))
def test_a_comment_stays_one_word(text):
    assert rule_words({"comment": text}) == ["-m", "comment", "--comment", text]


def test_nftables_has_a_full_life(root):
    inet = {"family": "inet"}
    root.check_converges(("nftables.table_present", "filter", inet), holds="nft list table inet filter")
    chain = inet | {"table_type": "filter", "hook": "forward", "priority": 0}
    root.check_converges(("nftables.chain_present", "through", chain), holds="nft list ruleset | grep 'hook forward'")
    place = inet | {"chain": "through"}
    root.check_converges(("nftables.set_policy", "x", place | {"policy": "DROP"}), holds="nft list ruleset | grep drop")
    rule = place | {"match": "state", "connstate": "RELATED,NEW", "proto": "tcp", "dports": [443, 80], "counter": True}
    rule |= {"sport": "1025:65535", "source": "192.0.2.7/32", "jump": "ACCEPT", "comment": "a; b", "save": True}
    root.check_life_cycle(
        ("nftables.append", "web", rule),
        holds="nft list ruleset | grep '192.0.2.7 tcp dport { 80, 443 }' && grep 443 /etc/nftables.conf",
        drift="nft flush chain inet filter through",
        absent=("nftables.delete", "web", rule),
        exists="nft list ruleset | cat - /etc/nftables.conf | grep 443",
    )
    root.sh("nft -c -f /etc/nftables.conf")
    assert (
        "cannot be changed" in root.state("nftables.chain_present", "through", **chain | {"hook": "input"})["comment"]
    )
    root.check_converges(
        ("nftables.chain_absent", "through", inet), holds="nft list ruleset | grep through", after=False
    )
    root.check_converges(("nftables.table_absent", "filter", inet), holds="nft list table inet filter", after=False)


def test_nftables_positions_and_respelled_rules(root):
    root.sh(
        "nft 'add table ip nat; add chain ip nat pre { type nat hook prerouting priority -100; }; add chain ip nat a'"
    )
    root.call("nftables.append", "nat", "pre", "tcp dport { 81 } jump a")
    root.call("nftables.append", "nat", "pre", "udp dport 53 accept")
    assert root.call("nftables.check", "nat", "pre", "tcp dport 81   jump a")["result"]
    assert not root.call("nftables.check", "nat", "pre", "tcp dport 8 jump a")["result"]
    handle = root.call("nftables.get_rule_handle", "nat", "pre", "udp dport 53 accept")["handle"]
    rule = {"table": "nat", "chain": "pre", "proto": "tcp", "dport": "http", "jump": "redirect", "to-port": 8080}
    root.check_converges(
        ("nftables.insert", "x", rule | {"position": handle, "if": "!eth0"}),
        holds="nft list chain ip nat pre | sed -n 5p | grep 'iifname != \"eth0\" tcp dport 80 redirect to :8080'",
    )
    assert "no rule with the handle 99" in root.state("nftables.insert", "x", position=99, **rule)["comment"]
    root.state("nftables.insert", "x", **rule)
    assert root.sh("nft list chain ip nat pre | sed -n 4p") == "tcp dport 80 redirect to :8080"
    root.check_converges(("nftables.flush", "x", {"table": "nat"}), holds="nft list ruleset | grep dport", after=False)


@pytest.mark.parametrize("rule", [{"sorce": "192.0.2.1"}, {"source": "1.2.3.4; flush ruleset"}, {"dport": 22}])
def test_an_nftables_rule_is_never_widened(rule):
    with pytest.raises(ArgumentError):
        rule_text(rule | {"jump": "accept"}, "ip")


def test_zero_is_a_value_of_an_nftables_rule():
    assert rule_text({"icmp-type": 0, "jump": "accept"}, "ip") == "icmp type 0 accept"


@pytest.mark.parametrize("nothing", [None, False, "", []])
def test_an_address_with_no_value_does_not_match_everyone(nothing):
    for write in (rule_words, lambda rule: rule_text(rule, "ip")):
        with pytest.raises(ArgumentError, match=r"'source'|'saddr'"):
            write({"source": nothing, "jump": "ACCEPT"})


def test_target_is_another_name_of_jump():
    assert rule_words({"syn": False, "target": "DROP"}) == ["--jump", "DROP"]


def test_a_misspelt_ufw_keyword_does_not_open_every_port(root):
    result = root.state("ufw.allow", "web", protocol="tcp", port=80)
    assert result["result"] is False
    assert "no keyword 'port'" in result["comment"]


def test_ufw_has_a_full_life(root):
    rule = {"protocol": "tcp", "to_port": 443, "from_addr": "192.0.2.0/24", "comment": '"The shop"'}
    root.check_converges(("ufw.allow", "shop", rule), holds="ufw show added | grep '192.0.2.0/24.*443.*The shop'")
    root.check_converges(("ufw.enabled", "ufw"), holds="iptables -S ufw-user-input | grep 'dport 443'")
    root.check_life_cycle(
        ("ufw.limit", "ssh", {"app": "SSH"}),
        holds="iptables -S ufw-user-input | grep 'dport 22.*limit'",
        drift="ufw delete limit SSH",
        absent=("ufw.absent", "ssh", {"app": "SSH", "action": "limit"}),
    )
    assert root.state("ufw.deny", "link", interface="eth9", to_port="*")["changes"] == {
        "rule": "deny in on eth9 from any to any"
    }
    assert root.state("ufw.default_incoming", "in", default="deny")["changes"] == {}
    assert root.state("ufw.default_incoming", "in", default="reject")["changes"]
    assert "reject (incoming)" in root.sh("ufw status verbose")
    assert "all traffic" in root.state("ufw.allow", "empty", to_port="")["comment"]
    assert root.state("ufw.disabled", "ufw")["changes"] == {"enabled": False}
    assert "inactive" in root.sh("ufw status")


def test_a_dry_run_sees_that_a_flush_takes_the_rules_of_later_states(root):
    root.sh("iptables -A FORWARD -j DROP; nft 'add table ip t; add chain ip t c; add rule ip t c drop'")
    sls = """
        a: iptables.flush
        b: {iptables.append: [{chain: FORWARD}, {jump: DROP}]}
        c: {nftables.flush: [{table: t}]}
        d: {nftables.append: [{table: t}, {chain: c}, {jump: drop}]}
    """
    predicted = root.apply(sls, test=True)
    assert [each["result"] for each in predicted.values()] == [None] * 4
    assert "-A FORWARD -j DROP" in predicted["a"]["comment"]
    assert all(each["changes"] for each in root.apply(sls).values())


def test_undo_keeps_later_rules_and_brings_back_none_that_someone_else_deleted(root):
    root.sh("for n in 1 2 3; do iptables -A FORWARD -s 192.0.2.$n -j DROP; done")
    rule = {"chain": "FORWARD", "source": "192.0.2.2", "jump": "DROP"}
    root.state("iptables.delete", "x", **rule)
    root.sh("iptables -I FORWARD -s 192.0.2.4 -j DROP")
    assert root.call("journal.undo", "last")["status"] == "undone"
    assert root.sh("iptables -S FORWARD | grep -o '[0-9]/32' | cut -c1").split() == ["4", "1", "2", "3"]
    root.state("iptables.delete", "x", **rule)
    root.sh("iptables -D FORWARD 1")
    assert "deleted from the chain since" in root.call("journal.undo", "last")["steps"][0]["reason"]


@given(st.lists(st.tuples(st.integers(), st.booleans()), unique_by=lambda each: each[0]))
def test_lost_rules_go_back_in_their_order(chain):
    before, now = [str(rule) for rule, _ in chain], [str(rule) for rule, stays in chain if stays]
    for count, (place, rule) in enumerate(gaps(before, list(now))):
        now.insert(place + count, rule)
    assert now == before


def test_a_rule_that_is_listed_twice_is_added_once(root):
    root.state("iptables.append", "x", chain="FORWARD", rules=[{"jump": "DROP"}] * 2)
    assert root.sh("iptables -S FORWARD").count("-j DROP") == 1


@pytest.mark.parametrize("nothing", [None, ""])
def test_a_ufw_address_with_no_value_does_not_admit_everyone(root, nothing):
    assert "'from_addr' has no value" in root.state("ufw.allow", "db", to_port=5432, from_addr=nothing)["comment"]


def test_iptables_functions_for_chains(root):
    web = ("filter", "web")
    assert root.call("iptables.version") in root.sh("iptables --version").split()
    assert [root.call(each, *web) for each in ("iptables.check_chain", "iptables.new_chain")] == [False, True]
    root.sh("iptables -A web -j DROP; iptables -P FORWARD DROP")
    listing = root.sh("iptables -S web").splitlines()
    root.call("iptables.save")
    root.sh("iptables -F; iptables -P FORWARD ACCEPT")
    assert root.call("iptables.get_saved_policy", "filter", "FORWARD") == "DROP"
    calls = ("iptables.check_chain", "iptables.delete_chain", "iptables.check_chain")
    assert [root.call(each, *web) for each in calls] == [True, True, False]
    root.call("iptables.put_back", "filter", listing)
    assert root.sh("iptables -S web").splitlines() == listing


def test_nftables_functions(root):
    assert root.call("nftables.version") in root.sh("nft --version").split()
    root.call("nftables.new_table", "t")
    root.call("nftables.new_chain", "t", "c", "filter", "forward", 0)
    assert root.call("nftables.get_policy", "t", "c") == "accept"
    assert [table["name"] for table in root.call("nftables.list_tables")] == ["t"]
    built = root.call("nftables.build_rule", "t", "c", full=True, proto="tcp", dport=22, jump="drop")["rule"]
    root.sh(built)
    ruleset = root.sh("nft list ruleset")
    assert "tcp dport 22 drop" in ruleset
    assert root.call("nftables.get_rules") == [root.sh("nft --numeric list table ip t")]
    assert [next(iter(each)) for each in root.call("nftables.get_rules_json")] == ["metainfo", "table", "chain", "rule"]
    root.call("nftables.save")
    assert root.call("nftables.get_saved_rules") == ["flush ruleset", *map(str.strip, ruleset.splitlines())]
    root.sh("nft flush table ip t")
    root.call("nftables.put_back", "t", {"c": ["tcp dport 22 drop"]})
    assert root.sh("nft list ruleset") == ruleset
    for check, delete, place in (
        ("nftables.check_chain", "nftables.delete_chain", ("t", "c")),
        ("nftables.check_table", "nftables.delete_table", ("t",)),
    ):
        with pytest.raises(CommandError, match="not empty"):
            root.call(delete, *place, if_empty=True)
        assert [root.call(each, *place)["result"] for each in (check, delete, check)] == [True, True, False]
        root.sh("nft delete table ip t || true")
        root.call("nftables.recreate", "t", ruleset)
        assert root.sh("nft list ruleset") == ruleset


@pytest.mark.platforms
def test_ufw_functions(root):
    assert root.state("ufw.default_outgoing", "out", default="deny")["changes"] == {"rule": "default deny outgoing"}
    root.sh("ufw default deny incoming; ufw default allow outgoing")
    assert [root.call(each) for each in ("ufw.get_default_incoming", "ufw.get_default_outgoing")] == ["deny", "allow"]
    root.call("ufw.add_rule", "allow 8025/tcp")
    root.call("ufw.set_enabled", True)
    root.sh("iptables -F ufw-user-input")
    assert root.call("ufw.is_enabled") and root.call("ufw.reload")
    assert "--dport 8025" in root.sh("iptables -S ufw-user-input")
    root.call("ufw.set_enabled", False)
    assert not root.call("ufw.is_enabled")
