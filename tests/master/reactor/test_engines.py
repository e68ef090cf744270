import contextlib
import os
import signal
import socket
import ssl
import subprocess

import httpx
import psutil

from natron.data.secrets import MASK
from tests.support.fleet import RunningFleet
from tests.support.master import PATIENCE, until

RELAY = """
import os
import salt.utils.event

def start(prefix):
    with salt.utils.event.get_master_event(__opts__, __opts__["sock_dir"], listen=True) as bus:
        assert bus.get_event(wait=0.01, tag="never") is bus.get_event(no_block=True, tag="never") is None
        bus.fire_event({"pid": os.getpid()}, "relay/up")
        for event in bus.iter_events(tag="ask/", full=True):
            bus.fire_event({"n": __runners__["test.arg"](event["data"]["n"])["args"]}, f"{prefix}/{event['tag']}")
"""
HELLO = """
import os, time

def start(word="hello"):
    __salt__["event.send"]("engine/hello", {"word": word, "pid": os.getpid()})
    time.sleep(600)
"""


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_engines_run_restart_and_end_with_their_daemon(tmp_path):
    script = {"cmd": """echo '{"tag": "script/line", "data": {"a": 1}}'""", "onchange": True}
    engines = [{"answers": {"engine_module": "relay", "prefix": "answer"}}, {"script": script}, "absent"]
    fleet = RunningFleet(tmp_path, engines=engines, module_dirs=[str(tmp_path / "own")])
    fleet.write("own/engines/relay.py", RELAY)
    fleet.write("own/engines/hello.py", HELLO)

    def events(pattern):
        return fleet.fleet.events([pattern], after=0, timeout=PATIENCE)

    with fleet:
        minion = fleet.add("web1", engines=[{"hello": {"word": "hi"}}], engines_dirs=[str(tmp_path / "own/engines")])
        starts = events("relay/up")
        os.kill(next(starts).data["pid"], signal.SIGKILL)
        relay = next(starts).data["pid"]
        fleet.fleet.request("events.publish", tag="ask/one", data={"n": 1})
        assert next(events("answer/ask/one")).data["n"] == [1]
        assert next(events("script/line")).data["a"] == 1
        until(lambda: "The engine absent has failed" in (tmp_path / "var/log/natron/master").read_text())

        hello = next(events("engine/hello")).data
        assert (hello["id"], hello["data"]["word"]) == ("web1", "hi")
        minion.stop()
        fleet.stop(kill=True)
        until(lambda: has_ended(relay) and has_ended(hello["data"]["pid"]))


def test_a_webhook_becomes_an_event_on_a_master_and_on_a_minion(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        ports = [one.getsockname()[1], two.getsockname()[1]]
    key = tmp_path / "key.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", key], check=True, capture_output=True)
    plain = {"port": ports[0]}
    secure = {"address": "127.0.0.1", "port": ports[1], "ssl_crt": str(key), "ssl_key": str(key)}
    client = httpx.Client(verify=ssl.create_default_context(cafile=key), trust_env=False, timeout=PATIENCE)

    def post(url):
        with contextlib.suppress(httpx.ConnectError):
            return client.post(url, content='{"é": 1}', headers={"Authorization": "Bearer abc", "x-event": "push"})

    with client, RunningFleet(tmp_path, engines=[{"webhook": plain}]) as fleet:
        fleet.add("web1", engines=[{"webhook": secure}])
        events = fleet.fleet.events(["salt/engines/hook/*"], after=0, timeout=PATIENCE)
        for url in f"https://127.0.0.1:{ports[1]}/a/b?c=d", f"http://127.0.0.1:{ports[0]}/a/b":
            assert until(lambda url=url: post(url)).status_code == 200
            event = next(events)
            data = event.data.get("data", event.data)
            assert (event.tag, data["body"]) == ("salt/engines/hook/a/b", '{"é": 1}')
            assert (data["headers"]["X-Event"], data["headers"]["Authorization"]) == ("push", MASK)
        assert client.get(url).status_code == 405
        assert client.post(url, content=iter([b"a"])).status_code == 411
        listeners = (each.laddr for each in psutil.net_connections("tcp") if each.status == psutil.CONN_LISTEN)
        assert {each.ip for each in listeners if each.port == ports[0]} == {"127.0.0.1"}
