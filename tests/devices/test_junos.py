"""NAPALM's real Junos driver, against a pretend router that speaks NETCONF."""

import contextlib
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
REPLIES = {
    ">show clock<": "<output>noon</output>",
    "get-alarm-information": "<alarms><alarm><text>hot</text></alarm><alarm><text>cold</text></alarm></alarms>",
    "get-software-information": "<software-information><host-name>mx1</host-name><product-model>mx80</product-model>"
    "<junos-version>21.4R1.12</junos-version></software-information>",
    'compare="rollback"': "<configuration-information><configuration-output>+ host-name mx2;</configuration-output>"
    "</configuration-information>",
    "-configuration|close-session": "<ok/>",
    "": "<rpc-error><error-severity>error</error-severity><error-message>syntax error</error-message></rpc-error>",
}


async def netconf(router, process):
    process.stdout.write(HELLO.encode() + END)
    with contextlib.suppress(asyncssh.ConnectionLost):
        while request := (await process.stdin.readuntil(END)).decode():
            if number := re.search(r'message-id="(.*?)"', request):
                router.commands.append(request)
                body = next(reply for pattern, reply in REPLIES.items() if re.search(pattern, request))
                process.stdout.write(
                    f'<rpc-reply xmlns="{BASE}" message-id="{number[1]}">{body}</rpc-reply>'.encode() + END
                )


@pytest.fixture
def junos(router, new_proxy, monkeypatch):
    monkeypatch.setattr(routers, "_converse", netconf)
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

    loaded = proxy.call("net.load_config", text="set system host-name mx2", revert_in="90s")
    assert loaded["diff"] == "+ host-name mx2;"
    assert any("<confirm-timeout>2</confirm-timeout>" in request for request in router.commands)
    assert proxy.call("net.confirm_commit", loaded["commit_id"])["result"] is True
    proxy.call("napalm.junos_commit", comment="tidy <up>")
    assert ("<log>tidy &lt;up&gt;</log>" in router.commands[-1], len(router.logins)) == (True, logins)


def test_a_refusal_is_not_tried_again(junos, router):
    proxy = junos(passwd="mistyped")
    for _ in range(2):
        assert "Authentication to r1 failed" in proxy.call("net.facts")["comment"]
    assert router.logins == [False]
