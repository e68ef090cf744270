"""NAPALM's real Junos driver, against a pretend router that speaks NETCONF."""

import contextlib
import os
import re

import asyncssh
import pytest

from natron.devices.faults import DeviceError
from tests.support import routers

END = b"]]>]]>"
BASE = "urn:ietf:params:xml:ns:netconf:base:1.0"
HELLO = (
    f'<hello xmlns="{BASE}"><capabilities><capability>urn:ietf:params:netconf:base:1.0</capability></capabilities>'
    "<session-id>1</session-id></hello>"
)
ERROR = "<rpc-error><error-severity>error</error-severity><error-message>{}</error-message></rpc-error>"
RENAME, NTP = "set system host-name mx2", "set system ntp server 192.0.2.1"
REPLIES = {
    ">show clock<": "<output>noon</output>",
    "get-alarm-information": "<alarms><alarm><text>hot</text></alarm><alarm><text>cold</text></alarm></alarms>",
    "get-software-information": "<software-information><host-name>mx1</host-name><product-model>mx80</product-model>"
    "<junos-version>21.4R1.12</junos-version></software-information>",
    "close-session": "<ok/>",
    "": ERROR.format("syntax error"),
}


class Database:
    """Junos's one shared candidate, its lock, and the timer that any commit or check ends."""

    def __init__(self):
        self.history, self.edits = [[]], []
        self.is_locked = self.is_timed = False

    def answer(self, request):
        if "unlock-configuration" in request:
            self.is_locked, self.edits = False, []
        elif "lock-configuration" in request:
            if self.edits:
                return ERROR.format("configuration database modified")
            self.is_locked = True
        elif 'compare="rollback"' in request and "get-configuration" in request:
            diff = "".join(f"+ {edit}\n" for edit in self.edits)
            output = f"<configuration-output>\n{diff}</configuration-output>"
            return f"<configuration-information>{output}</configuration-information>"
        elif "get-configuration" in request:
            return f"<configuration-text>## Last commit {len(self.history)}\n{self.history[-1]}</configuration-text>"
        elif rollback := re.search(r'rollback="(\d)"', request):
            self.edits = []
            self.history += self.history[-2:-1] * int(rollback[1])
        elif "load-configuration" in request:
            if "nonsense" in request:
                return ERROR.format("syntax error")
            self.edits += re.findall(r"<configuration-set>(.*?)\s*<", request)
        elif "commit-configuration" in request:
            self.is_timed = "<confirmed" in request
            if "<check" not in request:
                self.history, self.edits = [*self.history, self.history[-1] + self.edits], []
        else:
            return next(reply for pattern, reply in REPLIES.items() if re.search(pattern, request))
        return "<ok/>"


async def netconf(router, process):
    process.stdout.write(HELLO.encode() + END)
    with contextlib.suppress(asyncssh.ConnectionLost):
        while request := (await process.stdin.readuntil(END)).decode():
            if number := re.search(r'message-id="(.*?)"', request):
                router.commands.append(request)
                body = router.database.answer(request)
                process.stdout.write(
                    f'<rpc-reply xmlns="{BASE}" message-id="{number[1]}">{body}</rpc-reply>'.encode() + END
                )


@pytest.fixture
def junos(router, new_proxy, monkeypatch):
    monkeypatch.setattr(routers, "_converse", netconf)
    router.database = Database()
    return lambda **settings: new_proxy(router.napalm(driver="junos", **settings))


def test_rpcs_and_commits(junos, router):
    proxy = junos()
    assert proxy.call("napalm.junos_cli", "show clock") == {"out": True, "message": "noon"}
    reply = proxy.call("napalm.rpc", "get-alarm-information", dest=str(proxy.work / "alarms"))["rpc_reply"]
    assert reply == {"alarms": {"alarm": [{"text": "hot"}, {"text": "cold"}]}}
    assert "<text>hot</text>" in (proxy.work / "alarms").read_text()
    assert proxy.call("napalm.junos_facts")["facts"]["hostname"] == "mx1"
    logins = len(router.logins)
    with pytest.raises(DeviceError, match="syntax error"):
        proxy.call("napalm.junos_rpc", "get-nonsense")

    loaded = proxy.call("net.load_config", text=RENAME, revert_in="90s")
    assert loaded["diff"] == f"+ {RENAME}"
    assert any("<confirm-timeout>2</confirm-timeout>" in request for request in router.commands)
    assert proxy.call("net.confirm_commit", loaded["commit_id"])["result"] is True
    proxy.call("napalm.junos_commit", comment="tidy <up>")
    assert ("<log>tidy &lt;up&gt;</log>" in router.commands[-1], len(router.logins)) == (True, logins)


def test_a_refusal_is_not_tried_again(junos, router):
    proxy = junos(passwd="mistyped")
    for _ in range(2):
        assert "Authentication to r1 failed" in proxy.call("net.facts")["comment"]
    assert router.logins == [False]


def test_someone_elses_edits_are_neither_discarded_nor_committed(junos, router):
    proxy = junos()
    router.database.edits = ["theirs"]
    calls = [proxy.call("net.load_config", text=RENAME, test=test) for test in (True, False)]
    for answer in (*calls, *map(proxy.call, ("net.discard_config", "net.commit", "net.rollback"))):
        assert (answer["result"], "database modified" in answer["comment"]) == (False, True)
    assert proxy.call("net.load_config", text="")["already_configured"]
    assert (router.database.edits, router.database.history) == (["theirs"], [[]])


def test_nothing_is_rolled_back_without_the_lock(junos, router):
    proxy = junos()
    assert proxy.call("net.load_config", text="set nonsense")["result"] is False
    assert sum('rollback="0"' in request for request in router.commands) == 1
    assert not router.database.is_locked


def test_a_later_commit_does_not_confirm_one_that_waits(junos, router):
    proxy = junos()
    sls = f"""
        first: {{netconfig.managed: [{{template_source: {RENAME}}}, {{revert_in: 5}}]}}
        second: {{netconfig.managed: [{{template_source: {NTP}}}]}}
    """
    assert [each["result"] for each in proxy.apply(sls, test=True).values()] == [None, False]
    assert [each["result"] for each in proxy.apply(sls).values()] == [True, False]
    assert "waits for confirmation" in proxy.call("net.commit")["comment"]
    assert (router.database.is_timed, router.database.history[-1]) == (True, [RENAME])
    assert proxy.call("net.rollback")["result"] is True
    assert (router.database.history[-1], proxy.call("net.pending_commits")) == ([], [])


def test_confirming_commits_no_draft(junos, router):
    proxy = junos()
    jid = proxy.call("net.load_config", text=RENAME, revert_in=5)["commit_id"]
    proxy.call("net.load_config", text=NTP, commit=False)
    assert proxy.call("net.confirm_commit", jid)["result"] is True
    assert (router.database.is_timed, router.database.history[-1]) == (False, [RENAME])
    proxy.call("napalm.junos_commit")
    assert (router.database.is_locked, router.database.history[-1]) == (False, [RENAME, NTP])


@pytest.mark.parametrize("reverts", [True, False])
def test_the_devices_own_revert_is_checked(junos, router, later, caplog, reverts):
    proxy = junos()
    jid = proxy.call("net.load_config", text=RENAME, revert_in=1)["commit_id"]
    router.database.history += [[]] * reverts
    later(proxy, 61)
    assert proxy.call("net.confirm_commit", jid)["result"] is False
    later(proxy, 121)
    assert ("is done" if reverts else "may have confirmed the change") in caplog.text


def test_a_changed_host_key_is_refused_before_the_password_is_sent(junos, router):
    proxy = junos()
    assert proxy.call("device.retry") and proxy.call("device.retry")
    router.server.update(server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")])
    with pytest.raises(DeviceError, match="another host key") as refusal:
        proxy.call("device.retry")
    assert (proxy.device.state, router.logins) == ("refused", [True, True])
    os.unlink(re.search(r"delete (\S+)", str(refusal.value))[1])
    assert proxy.call("device.retry") is True
