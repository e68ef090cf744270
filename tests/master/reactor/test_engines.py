import os
import signal

import psutil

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
