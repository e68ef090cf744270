"""A real master, and one real proxy process that holds several devices."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from natron.config.load import load_config
from natron.data.secrets import MASK
from natron.devices import timed
from tests.support.fleet import RunningFleet
from tests.support.master import NATRON, PATIENCE, until
from tests.support.routers import PASSWORD

DIRECT = {"proxytype": "napalm", "provider": "tests.support.napalm_provider", "driver": "ios", "host": "core"}
MINED = ("net.interfaces", "net.ipaddrs", "net.arp", "net.mac", "net.lldp")


class Network(RunningFleet):
    """The proxy serves `solo`, and whatever the deltaproxy `control` lists."""

    def start_proxy(self):
        self.home, self.listed = self.root / "proxy", []
        settings = {"root_dir": str(self.home), "master": "127.0.0.1", "master_port": self.port, "log_level": "debug"}
        self.write("proxy/conf/proxy", json.dumps(settings | {"log_file": str(self.home / "log")}))
        self.write("pillar/top.sls", "base: {'*': [{{ grains.id }}]}")
        self.set_pillar("solo", {"proxytype": "dummy"})
        self.set_pillar("control", {"proxytype": "deltaproxy", "ids": []})
        self.launch_proxy()

    def launch_proxy(self):
        argv = [NATRON, "proxy", "-c", self.home / "conf", "--proxyid=solo", "--proxyid=control"]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
        self.proxy = subprocess.Popen(argv, env=environment, stderr=subprocess.DEVNULL)

    def set_pillar(self, name, proxy, **more):
        self.write(f"pillar/{name}.sls", f"#!json\n{json.dumps({'proxy': proxy, **more})}")

    def relist(self):
        self.set_pillar("control", {"proxytype": "deltaproxy", "ids": self.listed})
        self.call("control", "saltutil.refresh_pillar")

    def join(self, name, proxy, state="up", **more):
        self.set_pillar(name, proxy, **more)
        self.listed.append(name)
        self.relist()
        self.wait_for(name, state)

    def wait_for(self, name, state):
        until(lambda: self.fleet.targets(name).get(name) and self.call(name, "device.status")["state"] == state)

    def runner(self, *args):
        return json.loads(self.cli("run", "--out=json", *args).stdout)

    def events_of(self, name):
        return [event.tag for event in self.fleet.events([f"natron/device/{name}/*"], after=0, follow=False)]


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    with Network(tmp_path_factory.mktemp("net")) as network:
        network.start_proxy()
        try:
            network.wait_up("solo")
            network.wait_up("control")
            yield network
        finally:
            network.proxy.terminate()
            assert network.proxy.wait(PATIENCE) == 0


def test_wrong_credentials_cause_one_login_and_one_event(network, lab):
    router = lab.add("edge")
    network.join("edge", router.netmiko(password="mistyped-secret"), "refused")
    for _ in range(2):
        answer = network.run("edge", "netmiko.send_command", "echo x")
        assert (answer.state, "Authentication to edge failed" in answer.value) == ("failed", True)
        network.call("edge", "saltutil.refresh_pillar")
    [(name, status)] = network.runner("manage.devices", "state=refused").items()
    assert (name, status["proxytype"], status["next_retry"]) == ("edge", "netmiko", None)
    assert "Authentication" in status["last_error"]

    network.set_pillar("edge", router.netmiko())
    assert network.call("edge", "pillar.items")["proxy"]["password"] == MASK
    network.call("edge", "saltutil.refresh_pillar")
    assert network.call("edge", "netmiko.send_command", "echo x") == "edge says x"
    until(lambda: network.events_of("edge") == ["natron/device/edge/refused", "natron/device/edge/up"])
    assert router.logins == [False, True]

    for password in ("mistyped-secret", PASSWORD):
        assert not network.files_holding(password)
        assert password not in (network.home / "log").read_text()


def test_a_hung_device_delays_no_other_and_leaves_without_a_restart(network, lab):
    router = lab.add("slow")
    network.join("slow", router.netmiko())
    router.tricks = {"stuck": "hang"}
    jid = network.begin("slow", "netmiko.send_command", "echo stuck", read_timeout=600)
    until(lambda: "echo stuck" in router.commands)
    assert network.call("solo", "test.ping") is True
    assert network.call("slow", "device.status")["state"] == "up"

    network.call("slow", "saltutil.kill_job", jid)
    assert network.stored(jid, "slow").state == "killed"
    assert network.call("slow", "netmiko.send_command", "echo free") == "slow says free"

    network.listed.remove("slow")
    network.relist()
    until(lambda: not router.connections and not network.fleet.targets("slow")["slow"])
    assert network.runner("manage.devices", "slow")["slow"]["state"] == "offline"


def test_a_device_that_was_down_is_picked_up(network, lab):
    router = lab.add("late")
    router.reachable = False
    network.join("late", router.netmiko(), "down")
    router.reachable = True
    until(lambda: network.events_of("late") == ["natron/device/late/down", "natron/device/late/up"])


def test_a_missing_proxy_pillar_is_named(network):
    network.join("blank", None, "misconfigured")
    assert network.run("blank", "test.ping").value == "There is no 'proxy' key in the pillar or the config of blank"


def test_a_napalm_device_has_grains_a_mine_and_timers(network):
    network.join("core", DIRECT, mine_functions=dict.fromkeys(MINED, ()))
    until(lambda: list(network.fleet.targets("model:LAB9000", "grain")) == ["core"])
    network.call("core", "mine.update")
    found = network.runner("net.multi_find", "198.51.100.7", "0200.0000.0007", "8", "SPINE", "display=False")
    assert {term: [section for section, rows in sections.items() if rows] for term, sections in found.items()} == {
        "198.51.100.7": ["int_net", "arp_ip"],
        "0200.0000.0007": ["int_descr", "lldp_mac", "arp_mac"],
        "8": ["mac"],
        "SPINE": ["lldp_descr"],
    }
    assert "198.51.100.1/24" in network.cli("run", "net.find", "core").stdout
    assert [row["ip"] for row in network.runner("net.findarp", "mac=02-00-00-00-00-08")] == ["198.51.100.8"]
    assert "not an IP address" in network.cli("run", "net.findarp", "ip=198.51.100").stderr
    assert [row["mac"] for row in network.runner("net.findmac", "core", "vlan=7")] == ["02:00:00:00:00:07"]

    network.call("solo", "mine.send", "net.arp", mine_function="test.echo", text="no table")
    assert "leaves out solo, whose net.arp failed" in network.cli("run", "net.findarp").stderr

    assert network.call("core", "net.load_config", text="ntp server 192.0.2.9", revert_in="1s")["diff"]
    until(lambda: network.events_of("core") == ["natron/device/core/revert"])
    assert network.call("core", "ntp.servers")["out"] == []


def test_timed_reverts_outlast_the_proxy(network, lab):
    """One falls due while no proxy runs, and the other is confirmed through the next proxy."""
    routers = {name: lab.add(name) for name in ("lapsed", "kept")}
    for name, router in routers.items():
        router.archives = False
        network.join(name, router.napalm())
    line, before = "ntp server 192.0.2.9", routers["lapsed"].running
    kept = network.call("kept", "net.load_config", text=line, revert_in="1h")["commit_id"]
    lapsed = network.call("lapsed", "net.load_config", text=line, revert_in="1h")["commit_id"]
    network.proxy.kill()
    network.proxy.wait()
    until(lambda: not any(network.fleet.targets("*").values()))
    assert line in routers["lapsed"].running

    opts = load_config("proxy", str(network.home / "conf"), {"id": "lapsed"})
    [entry] = timed.pending(opts)
    timed.remove(opts, entry)
    timed.add(opts, entry._replace(at=time.time() - 3600))
    network.launch_proxy()
    until(lambda: network.events_of("lapsed") == ["natron/device/lapsed/revert"])
    assert routers["lapsed"].running == before
    assert "Unable to find" in network.run("lapsed", "net.confirm_commit", lapsed).value["comment"]

    network.wait_for("kept", "up")
    assert [each["commit_id"] for each in network.call("kept", "net.pending_commits")] == [kept]
    assert network.call("kept", "net.confirm_commit", kept)["result"] is True
    assert (network.call("kept", "net.pending_commits"), line in routers["kept"].running) == ([], True)
    network.wait_up("solo")


def test_a_users_proxy_module_keeps_each_device_apart(network):
    network.write(
        "states/_proxy/lamp.py",
        """
        __proxyenabled__ = ["lamp"]
        DETAILS = {}

        def init(opts):
            DETAILS["colour"] = opts["proxy"]["colour"]
            __context__["flashes"] = 0

        def initialized():
            return bool(DETAILS)

        def grains():
            return dict(DETAILS)

        def flash():
            __context__["flashes"] += 1
            return [DETAILS["colour"], __context__["flashes"]]
        """,
    )
    network.write("states/_modules/lamp.py", "def flash():\n    return __proxy__['lamp.flash']()")
    grain = "def lit(proxy=None):\n    return {'lit': proxy['lamp.initialized']()} if proxy else {}"
    network.write("states/_grains/lamp.py", grain.replace("if proxy", "if proxy and 'lamp.flash' in proxy"))
    for colour in ("red", "green"):
        network.join(colour, {"proxytype": "lamp", "colour": colour})
    flashes = [network.call(name, "lamp.flash") for name in ("red", "green", "red")]
    assert flashes == [["red", 1], ["green", 1], ["red", 2]]
    assert network.call("green", "grains.item", "colour", "lit") == {"colour": "green", "lit": True}


def test_a_device_cannot_manage_the_machine_of_its_proxy(network):
    for job in (["service.status", "ssh"], ["pkg.list_pkgs"], ["user.info", "root"], ["system.get_system_time"]):
        assert "would act on the machine that runs the proxy" in network.cli("exec", "control", *job).stdout
    dry_run = network.cli("exec", "control", "state.single", "group.present", "nobody-has-this", "test=True")
    assert "would act on the machine that runs the proxy" in dry_run.stdout
    assert not {"service", "user", "system"} & set(network.call("control", "sys.list_modules"))


def test_a_dummy_has_pretend_packages_and_services(network):
    network.write(
        "states/pretend.sls",
        """
        editor: pkg.installed
        tinc: pkg.removed
        samba: {service.running: [enable: true]}
        ntp: service.dead
        """,
    )
    first, second = (network.call("solo", "state.apply", "pretend").values() for _ in range(2))
    assert [(each["result"], bool(each["changes"])) for each in first] == [(True, True)] * 4
    assert [(each["result"], each["changes"]) for each in second] == [(True, {})] * 4
    assert network.call("solo", "service.status", "*") == {"apache": True, "ntp": False, "samba": True}
    assert network.call("solo", "pkg.upgrade")["editor"] == {"old": "1.0", "new": "2.0"}
    assert sorted(network.call("solo", "pkg.list_pkgs")) == ["apache", "coreutils", "editor", "redbull"]


def test_a_local_call_reaches_the_device(network):
    argv = [NATRON, "call", "-c", network.home / "conf", "--proxyid=solo", "--out=json", "grains.get", "dummy_grain_1"]
    assert json.loads(subprocess.run(argv, capture_output=True, timeout=PATIENCE).stdout) == {"local": "one"}


def test_a_device_has_a_schedule_returners_and_beacons(network):
    returns = network.root / "returns"
    network.join(
        "busy",
        {"proxytype": "dummy"},
        schedule={"tick": {"function": "test.echo", "args": ["tock"], "seconds": 1, "returner": "rawfile_json"}},
        beacons={"status": [{"interval": 1}, {"time": ["all"]}]},
        **{"rawfile_json.filename": str(returns)},
    )
    until(lambda: returns.exists() and "tock" in returns.read_text())
    until(lambda: list(network.fleet.events(["salt/beacon/busy/status/*"], after=0, follow=False)))
