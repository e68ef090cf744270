"""The functions and states over NAPALM."""

from unittest.mock import Mock

import pytest
from napalm.base.exceptions import ReplaceConfigException

from natron.errors import ArgumentError, CommandError
from tests.support.napalm_provider import ROUTERS, DirectDriver
from tests.support.routers import Router

SETTINGS = {"proxytype": "napalm", "provider": "tests.support.napalm_provider", "driver": "ios", "host": "r1"}
LINE = "ntp server 192.0.2.9"


@pytest.fixture
def router():
    ROUTERS["r1"] = Router("r1")
    return ROUTERS["r1"]


@pytest.fixture
def proxy(router, new_proxy):
    return new_proxy(SETTINGS | {"username": "operator"})


def converges(proxy, router, function, **arguments):
    """A dry run alters nothing, a real one does what it said, and a second has nothing to do."""
    before = router.running
    dry = proxy.state(function, "x", test=True, **arguments)
    assert (dry["result"], router.running) == (None, before), dry
    real = proxy.state(function, "x", **arguments)
    assert real["result"] is True, real
    assert dry["changes"] == real["changes"]
    for test in (True, False):
        again = proxy.state(function, "x", test=test, **arguments)
        assert (again["result"], again["changes"]) == (True, {})
    return real["changes"]


def test_getters_pass_on_their_filters(proxy):
    assert proxy.call("bgp.config", "peers")["out"] == {"group": "peers", "neighbor": ""}
    assert proxy.call("bgp.neighbors", "192.0.2.7")["out"]["global"][64500] == [{"remote_address": "192.0.2.7"}]
    assert proxy.call("route.show", "10.0.0.0/8", "bgp")["out"] == {"10.0.0.0/8": [{"protocol": "bgp"}]}
    assert [row["vlan"] for row in proxy.call("net.mac", "02-00-00-00-00-08")["out"]] == [8]
    assert [row["vlan"] for row in proxy.call("net.mac", vlan="7")["out"]] == [7]
    assert proxy.call("net.lldp", "Ethernet1")["out"] == {"Ethernet1": []}
    assert proxy.call("net.interfaces")["out"]["Ethernet0"]["description"] == "to the core"
    assert proxy.call("net.environment")["out"] == {"fans": {"rear": {"status": True}}}
    assert list(proxy.call("net.optics")["out"]) == ["Ethernet0"]
    hops = proxy.call("net.traceroute", "192.0.2.7", ttl=3)["out"]["success"]
    assert hops == {3: {"probes": {1: {"ip_address": "192.0.2.7"}}}}
    assert proxy.call("napalm.call", "get_firewall_policies")["comment"].endswith("the driver does not support it")
    assert "no method '_send_command'" in proxy.call("napalm.call", "_send_command", "show version")["comment"]
    report = proxy.call("napalm.compliance_report", string="- get_facts: {vendor: {{ maker }}}", maker="Juniper")
    assert report["out"]["complies"] is False


def test_a_server_uses_its_napalm_settings(router, sandbox):
    sandbox.set_pillar({"napalm": SETTINGS})
    assert sandbox.state("netconfig.managed", "x", template_source=LINE)["changes"] == {"diff": f"+{LINE}"}
    with pytest.raises(ArgumentError, match="needs a running proxy"):
        sandbox.call("net.load_config", text="ntp server other", revert_in=5)


def test_a_salt_style_module_reaches_the_device(router, sandbox):
    text = """
        import salt.utils.napalm

        def __virtual__():
            return salt.utils.napalm.virtual(__opts__, "mine", __file__)

        @salt.utils.napalm.proxy_napalm_wrap
        def ask():
            said = __salt__["net.cli"]("echo hi", inherit_napalm_device=napalm_device)
            return [said["out"], salt.utils.napalm.call(napalm_device, "get_facts")["result"]]
    """
    sandbox.write("states/_modules/mine.py", text)
    sandbox.set_pillar({"napalm": SETTINGS})
    sandbox.call("saltutil.sync_modules")
    assert sandbox.call("mine.ask") == [{"echo hi": "r1 says hi"}, True]


def test_cli_output_is_parsed_by_textfsm(proxy):
    proxy.write("states/fsm/echo.textfsm", "Value WORD (\\S+)\n\nStart\n  ^r1 says ${WORD} -> Record\n")
    proxy.write("states/fsm/index", "Template, Platform, Command\n\necho.textfsm, ios, ec[[ho]]\n")
    for source in ({"textfsm_template": "salt://fsm/echo.textfsm"}, {"textfsm_path": "salt://fsm/"}):
        assert proxy.call("net.cli", "echo hi", textfsm_parse=True, **source)["out"] == {"echo hi": [{"word": "hi"}]}
    unparsed = proxy.call("net.cli", "show hosts", textfsm_parse=True, textfsm_path="salt://fsm")
    assert ("lab.test" in unparsed["out"]["show hosts"], "Unable to parse" in unparsed["comment"]) == (True, True)


@pytest.mark.parametrize(
    ("function", "args", "kwargs", "message"),
    [
        ("net.load_config", [], {"text": "\n", "replace": True}, "would erase the device"),
        ("net.load_config", [], {"text": LINE, "revert_in": "soon"}, "not a length of time"),
        ("net.load_config", [], {"text": LINE, "commit_at": 800}, "in quotes"),
        ("net.load_config", [], {"text": LINE, "revert_in": 5, "commit": False}, "cannot go with"),
        ("net.load_template", ["salt://absent.j2"], {}, "no such file"),
        ("net.load_template", ["absent"], {}, "has no template 'absent'"),
        ("net.ping", ["192.0.2.1\nreload"], {}, "line break"),
        ("ntp.set_servers", ["192.0.2.1\nhostname other"], {}, "line break"),
        ("ntp.set_servers", [], {}, "Nothing was given"),
        ("users.set_users", [["backup"]], {}, "must map each name"),
        ("napalm.pyeapi_run_commands", ["show version"], {}, "is for the eos driver"),
    ],
)
def test_bad_input_changes_nothing(proxy, router, function, args, kwargs, message):
    with pytest.raises((ArgumentError, CommandError), match=message):
        proxy.call(function, *args, **kwargs)
    assert not router.commands


def test_a_candidate_holds_an_on_demand_session_open(router, new_proxy):
    proxy = new_proxy(SETTINGS | {"always_alive": False})
    proxy.call("net.load_config", text=LINE, commit=False)
    assert (proxy.call("net.compare_config")["out"], LINE in router.running) == (f"+{LINE}", False)
    assert proxy.call("net.config_control") == (True, "")
    assert (LINE in router.running, proxy.device.state) == (True, "idle")


def test_a_candidate_lost_with_its_session_is_not_committed(proxy, router):
    proxy.call("net.load_config", text=LINE, commit=False)
    proxy.call("napalm.reconnect", force=True)
    assert "nothing is committed" in proxy.call("net.commit")["comment"]
    assert not router.commands


def test_an_unconfirmed_commit_is_reverted(proxy, router, later):
    kept = proxy.call("net.load_config", text=LINE, revert_in="5m")["commit_id"]
    assert proxy.state("netconfig.commit_confirmed", kept)["result"] is True
    before = router.running
    first = proxy.call("net.load_config", text="logging host one", revert_in="5m")["commit_id"]
    proxy.call("net.load_config", text="logging host two", revert_in="9m")
    later(proxy, 4 * 60)
    assert "logging host one" in router.running
    later(proxy, 6 * 60)
    assert (router.running, proxy.call("net.pending_commits")) == (before, [])
    assert proxy.call("net.confirm_commit", first)["result"] is False


def test_a_commit_that_cuts_the_session_is_still_reverted(proxy, router, later):
    router.tricks["commit"] = "drop"
    assert "unless it is confirmed" in proxy.call("net.load_config", text=LINE, revert_in=1)["comment"]
    assert LINE in router.running
    later(proxy, 61)
    assert LINE not in router.running


def test_a_commit_waits_for_its_time_but_not_long_past_it(proxy, router, later):
    proxy.call("net.load_config", text=LINE, commit_in="1h", revert_in="3h")
    proxy.call("net.load_config", text="logging host missed", commit_in="2h")
    cancelled = proxy.call("net.load_config", text="logging host cancelled", commit_in="1h")["commit_id"]
    assert proxy.state("netconfig.commit_cancelled", cancelled)["result"] is True
    assert not router.commands
    later(proxy, 3601)
    assert LINE in router.running
    later(proxy, 2 * 3600)
    assert "logging host" not in router.running
    assert [each["action"] for each in proxy.call("net.pending_commits")] == ["revert"]


def test_a_revert_that_the_device_refuses_is_tried_again(proxy, router, later, monkeypatch):
    proxy.call("net.load_config", text=LINE, revert_in=1)
    with monkeypatch.context() as busy:
        busy.setattr(DirectDriver, "load_replace_candidate", Mock(side_effect=ReplaceConfigException("flash is full")))
        later(proxy, 61)
    assert LINE in router.running
    later(proxy, 31)
    assert LINE not in router.running


def test_a_draft_is_neither_discarded_by_a_dry_run_nor_committed_by_a_timer(proxy, router, later):
    proxy.call("net.load_config", text="logging host timed", commit_in=1)
    proxy.call("net.load_config", text=LINE, commit=False)
    assert "commit=False" in proxy.call("net.load_config", text="logging host other", test=True)["comment"]
    later(proxy, 61)
    assert (proxy.call("net.compare_config")["out"], router.commands) == (f"+{LINE}", [])


def test_a_state_that_only_tests_claims_no_change(proxy, router):
    sls = f"x: {{netconfig.managed: [{{template_source: {LINE}}}, {{test: true}}]}}"
    assert ("changed!" in proxy.apply(sls)["x"]["comment"], router.commands) == (False, [])


def test_neither_side_of_a_diff_shows_a_secret(proxy, router):
    router.configure(None, "username backup secret 0 old-phrase")
    for test in (True, False):
        shown = str(
            proxy.state("netconfig.managed", "x", test=test, template_source="username backup secret 0 new-phrase")
        )
        assert "phrase" not in shown and "+username backup secret 0 ****" in shown
    assert "new-phrase" in router.running


def test_netconfig_managed(proxy, router):
    proxy.write("states/ntp.j2", b"\xef\xbb\xbfntp server {{ server }}\r\n")
    proxy.write("states/log.j2", "logging host {{ collector }}")
    given = {"template_name": ["salt://ntp.j2", "salt://log.j2"], "server": "a", "defaults": {"collector": "b"}}
    assert converges(proxy, router, "netconfig.managed", **given) == {"diff": "+ntp server a\n+logging host b"}

    proxy.write("states/bad.j2", "hostname x\n{{ absent }}")
    failed = proxy.state("netconfig.managed", "x", template_name="salt://bad.j2")
    assert (failed["result"], "bad.j2:2" in failed["comment"]) == (False, True)


@pytest.mark.system
def test_editing_the_configuration_as_a_file(proxy, router):
    changes = converges(proxy, router, "netconfig.replace_pattern", pattern="to the core", repl="spare")
    assert changes == {"diff": "- description to the core\n+ description spare"}
    proxy.call("net.blockreplace", "interface Ethernet0", "end", " shutdown")
    proxy.write(
        "states/name.patch", "--- a\n+++ b\n@@ -1,2 +1,2 @@\n-hostname r1\n+hostname r2\n ip scp server enable\n"
    )
    proxy.call("net.patch", "salt://name.patch")
    assert router.running == "hostname r2\nip scp server enable\ninterface Ethernet0\n shutdown\nend"
    with pytest.raises(CommandError, match="does not apply"):
        proxy.call("net.patch", "salt://name.patch")


def test_saving_the_configuration(proxy, router):
    copy, private = proxy.work / "copy", proxy.work / "private"
    assert (proxy.state("netconfig.saved", copy, test=True)["result"], copy.exists()) == (None, False)
    proxy.state("netconfig.saved", copy)
    assert proxy.state("netconfig.saved", copy, source="candidate")["result"] is False
    assert (copy.read_text(), proxy.state("netconfig.saved", copy)["changes"]) == (f"{router.running}\n", {})
    proxy.call("net.save_config", path=str(private))
    assert (private.read_text(), private.stat().st_mode & 0o777) == (router.running, 0o600)


def test_ntp(proxy, router):
    proxy.call("ntp.set_servers", "192.0.2.1", "2001:DB8::1", "192.0.2.3")
    proxy.call("ntp.delete_servers", "192.0.2.3")
    changes = converges(proxy, router, "netntp.managed", servers=["2001:db8:0::1", "192.0.2.2"])
    assert changes == {"servers": {"added": ["192.0.2.2"], "removed": ["192.0.2.1"]}}
    assert proxy.call("ntp.servers")["out"] == ["2001:DB8::1", "192.0.2.2"]


def test_ntp_peers(proxy, router):
    proxy.call("ntp.set_peers", "192.0.2.1", "192.0.2.2")
    proxy.call("ntp.delete_peers", "192.0.2.2")
    assert proxy.call("ntp.peers")["out"] == ["192.0.2.1"] and "ntp peer 192.0.2.1" in router.running
    [association] = proxy.call("ntp.stats", "192.0.2.1")["out"]
    assert (association["synchronized"], association["stratum"]) == (True, 1)


def test_small_changes(proxy, router):
    assert proxy.call("net.commit_commands", LINE) == f"+{LINE}"
    assert proxy.call("net.config_changed") == (False, "Configuration was not changed on the device.")
    proxy.call("net.replace_pattern", "192.0.2.9", "192.0.2.10", commit=False)
    assert proxy.call("net.config_changed") == (True, "")
    proxy.call("net.commit")
    assert "ntp server 192.0.2.10" in router.running and LINE not in router.running
    jid = proxy.call("net.load_config", text=LINE, commit_in="1h")["commit_id"]
    assert [proxy.call("net.cancel_commit", jid)["result"] for _ in range(2)] == [True, False]
    assert proxy.call("net.pending_commits") == []


def test_snmp(proxy, router):
    proxy.call("snmp.update_config", contact="noc", location="Hall 1", community=["old", {"kept": {"mode": "rw"}}])
    config = {"location": "Hall 2", "community": {"kept": {"acl": 10}, "new": None}}
    assert converges(proxy, router, "netsnmp.managed", config=config) == {
        "added": {"community": {"********** (1)": {"mode": "ro"}}},
        "updated": {"location": "Hall 2", "community": {"********** (1)": {"mode": "ro", "acl": "10"}}},
        "removed": {"contact": "noc", "community": {"********** (1)": {"mode": "ro", "acl": "N/A"}}},
    }
    proxy.call("snmp.remove_config", community="new")
    assert list(proxy.call("snmp.config")["out"]["community"]) == ["kept"]


def test_users(proxy, router):
    account = {"level": 15, "password": "$1$salt$hash"}
    done = proxy.call("users.set_users", {"operator": account, "gone": account, "left": account})
    assert "$hash" not in str(done)
    proxy.call("users.delete_users", {"gone": {}})
    locked_out = proxy.state("netusers.managed", "x", users={"backup": account})
    assert (locked_out["result"], "would remove operator" in locked_out["comment"]) == (False, True)

    users = {"operator": account | {"level": 14}, "backup": {"level": 5}}
    changes = converges(proxy, router, "netusers.managed", users=users, defaults={"backup": account})
    assert [list(changes[word]) for word in ("added", "updated", "removed")] == [["backup"], ["operator"], ["left"]]
    assert "$hash" not in str(changes)
    assert {name: user["level"] for name, user in proxy.call("users.config")["out"].items()} == {
        "backup": 5,
        "operator": 14,
    }


def test_searching_and_comparing_trees(proxy):
    proxy.call("net.load_config", text="interface Ethernet1\n shutdown")
    assert proxy.call("napalm.config_find_lines", "descr") == [" description to the core"]
    assert proxy.call("napalm.config_lines_w_child", "^interface", "shutdown") == ["interface Ethernet1"]
    assert proxy.call("napalm.config_lines_wo_child", "^interface", "shutdown") == ["interface Ethernet0"]
    assert proxy.call("napalm.config_tree")["interface Ethernet1"] == {"shutdown": {}}
    assert proxy.call("napalm.config_filter_lines", "^interface", "shutdown") == [
        {"match": False, "parent": "interface Ethernet0", "child": None},
        {"match": True, "parent": "interface Ethernet1", "child": " shutdown"},
    ]
    more = "interface Ethernet0\n   shutdown"
    merged = proxy.call("napalm.config_merge_tree", merge_config=more)
    assert merged["interface Ethernet0"] == {"description to the core": {}, "shutdown": {}}
    assert "\n+ shutdown\n" in proxy.call("napalm.config_merge_diff", merge_config=more)
    path = str(proxy.write("work/new", proxy.call("napalm.config_merge_text", merge_config=more)))
    assert proxy.call("napalm.config_diff_tree", candidate_path=path) == {
        "new": {"interface Ethernet0": {"shutdown": {}}}
    }
    assert "\n+ shutdown\n" in proxy.call("napalm.config_diff_text", candidate_path=path)


@pytest.mark.parametrize(
    "call", [("net.config",), ("net.cli", "show run"), ("napalm.config_tree",), ("napalm.config_find_lines", "snmp")]
)
def test_the_record_of_a_configuration_holds_no_secret(proxy, router, call):
    router.configure(None, "snmp-server community Xk29-phrase RO")
    ctx = proxy.context()
    found = ctx.call(*call)
    assert "Xk29" in str(found) and "Xk29" not in str(ctx.secrets.redact_return(call[0], call[1:], {}, found))
