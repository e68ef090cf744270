"""NAPALM's real IOS driver, over SSH."""

import os
import re

import asyncssh
import pytest

from natron.devices.faults import DeviceError
from tests.support.routers import PASSWORD

LINE = "ntp server 192.0.2.9"


def test_reading(router, new_proxy):
    proxy = new_proxy(router.napalm(optional_args={"port": router.port, "secret": "enable-me"}))
    assert proxy.call("net.cli", "echo hi") == {"out": {"echo hi": "r1 says hi"}, "result": True, "comment": ""}
    grains = proxy.call("grains.items")
    assert [grains[key] for key in ("os", "model", "serial", "username")] == ["ios", "LAB9000", "LAB42", "operator"]
    assert "enable-me" not in str(grains)
    assert proxy.call("net.ipaddrs")["out"] == {"Ethernet0": {"ipv4": {"198.51.100.1": {"prefix_length": 24}}}}
    assert [row["ip"] for row in proxy.call("net.arp", macaddr="0200.0000.0008")["out"]] == ["198.51.100.8"]
    assert proxy.call("net.ping", "198.51.100.7")["out"]["success"]["packet_loss"] == 0
    assert proxy.call("napalm.rpc", "echo there") == ["r1 says there"]
    assert PASSWORD not in str(proxy.call("napalm.netmiko_args"))
    assert proxy.call("napalm.reconnect")["comment"] == "Already alive."
    assert router.logins == [True]

    proxy.write("states/image.bin", "firmware")
    proxy.call("napalm.scp_put", "salt://image.bin", "flash:/image.bin")
    proxy.call("napalm.scp_get", "flash:/image.bin", str(proxy.work / "back"))
    assert (proxy.work / "back").read_text() == "firmware"


def test_the_terminal_under_the_driver(router, new_proxy):
    proxy = new_proxy(router.napalm())
    assert proxy.call("napalm.alive")["out"] == {"is_alive": True}
    assert proxy.call("napalm.netmiko_commands", "echo a", "echo b") == ["r1 says a", "r1 says b"]
    assert proxy.call("napalm.netmiko_call", "find_prompt") == "r1#"
    assert proxy.call("napalm.netmiko_fun", "send_command", "echo c") == "r1 says c"
    assert proxy.call("napalm.netmiko_multi_call", {"name": "check_config_mode"}) == [False]
    assert proxy.call("netmiko.send_command_timing", "echo d", last_read=0.2) == "r1 says d"
    proxy.call("napalm.netmiko_config", LINE)
    assert LINE in router.running
    assert proxy.context().call("napalm.netmiko_conn").send_command("echo e") == "r1 says e"
    assert router.logins == [True]
    with pytest.raises(DeviceError, match="does not support 'commit"):
        proxy.call("netmiko.commit")


def test_dry_run_commit_rejection_and_rollback(router, new_proxy):
    proxy = new_proxy(router.napalm())
    assert proxy.call("net.load_config", text=LINE, test=True)["diff"] == f"+{LINE}"
    assert (LINE in router.running, router.flash["flash:/merge_config.txt"]) == (False, "")

    assert proxy.call("net.load_config", text=LINE)["result"] is True
    assert LINE in router.running
    proxy.call("net.rollback")
    assert LINE not in router.running

    rejected = proxy.call("net.load_config", text=f"{LINE}\nnonsense")
    assert (rejected["result"], "Invalid input" in rejected["comment"]) == (False, True)
    assert (LINE in router.running, router.flash["flash:/merge_config.txt"]) == (False, "")
    assert router.commands.count("terminal length 0") == 1, "a rejection should not cost the session"


def test_a_change_whose_session_drops_is_not_sent_again(router, new_proxy):
    proxy = new_proxy(router.napalm())
    router.tricks = {"merge_config.txt running-config": "drop"}
    lost = proxy.call("net.load_config", text=LINE)
    assert lost["result"] is False
    assert "closed the session" in lost["comment"] and "may have been applied" in lost["comment"]
    assert sum(command.endswith("txt running-config") for command in router.commands) == 1
    assert router.flash["flash:/merge_config.txt"] == ""


def test_a_refusal_is_the_answer_to_every_call(router, new_proxy):
    proxy = new_proxy(router.napalm(passwd="mistyped"))
    for answer in (proxy.call("net.facts"), proxy.call("net.load_config", text=LINE)):
        assert (answer["result"], "Authentication to r1 failed" in answer["comment"]) == (False, True)
    assert (proxy.call("net.connected"), router.logins) == ({"out": False}, [False])


def test_the_device_times_the_revert_and_saves_only_what_is_confirmed(router, new_proxy):
    proxy = new_proxy(router.napalm())
    jid = proxy.call("net.load_config", text=LINE, revert_in="90s")["commit_id"]
    assert "configure terminal revert timer 2" in router.commands and "write mem" not in router.commands
    assert proxy.call("net.confirm_commit", jid)["result"] is True
    assert (router.reverts_to, LINE in router.running, "write mem" in router.commands) == (None, True, True)


def test_the_proxy_reverts_a_configuration_that_has_a_banner(router, new_proxy, later):
    router.archives = False
    router.config += [(None, "banner motd ^C"), (None, "Keep out"), (None, "^C")]
    proxy, before = new_proxy(router.napalm()), router.running
    proxy.call("net.load_config", text=LINE, revert_in=5)
    later(proxy, 301)
    assert router.running.replace("file prompt quiet\n", "") == before


def test_a_device_that_offers_only_sha1_can_be_logged_in_to(lab, new_proxy):
    key = asyncssh.generate_private_key("ssh-rsa")
    router = lab.add("r1", server_host_keys=[key], kex_algs=["diffie-hellman-group14-sha1"])
    assert new_proxy(router.netmiko()).call("netmiko.send_command", "echo hi") == "r1 says hi"


@pytest.mark.parametrize("kind", ["netmiko", "napalm"])
def test_a_changed_host_key_is_refused_before_the_password_is_sent(router, new_proxy, kind):
    proxy = new_proxy(getattr(router, kind)())
    assert proxy.call("test.ping") is True
    router.server.update(server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")])
    with pytest.raises(DeviceError, match="another host key") as refusal:
        proxy.call("device.retry")
    assert (proxy.device.state, router.logins) == ("refused", [True])
    os.unlink(re.search(r"delete (\S+)", str(refusal.value))[1])
    assert proxy.call("device.retry") is True


def test_a_rejected_line_fails_the_call_and_a_typed_password_is_kept_out_of_records(router, new_proxy):
    ctx = new_proxy(router.netmiko()).context()
    transcript = ctx.call("netmiko.send_config", config_commands=["username a secret 0 Xk29-phrase", "nonsense"])
    assert (ctx.retcode, "Xk29" in ctx.secrets.redact(transcript)) == (1, False)
