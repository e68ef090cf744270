import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from natron.engine.lock import exclusive_run
from tests.support.master import until


@pytest.fixture
def ctx(sandbox):
    context = sandbox.context()
    yield context
    context.plugin("beacons", "inotify.close")([])


def poll(ctx, name, **settings):
    return ctx.plugin("beacons", f"{name}.beacon")([{key: value} for key, value in settings.items()])


class Watch:
    def __init__(self, ctx, files, **settings):
        self.take = lambda: poll(ctx, "inotify", files={str(path): each for path, each in files.items()}, **settings)
        self.events = self.take()

    def until(self, path, change):
        def has_come():
            self.events += self.take()
            return (str(path), change) in [(event["path"], event["change"]) for event in self.events]

        until(has_come)
        return {event["path"] for event in self.events}


def test_inotify_follows_new_folders_and_leaves_out_what_is_excluded(ctx, sandbox):
    work = sandbox.work
    exclude = [str(work / "cache"), {r"\.swp$": {"regex": True}}]
    watch = Watch(ctx, {work: {"recurse": True, "auto_add": True, "exclude": exclude}})
    for path in ("cache/a", "a.swp", "new/deep/file"):
        sandbox.write(f"work/{path}", "x")
    assert watch.until(work / "new/deep/file", "IN_CREATE") == {
        str(work / p) for p in ("new", "new/deep", "new/deep/file")
    }
    assert watch.events[0] == {"tag": str(work), "path": str(work / "new"), "change": "IN_CREATE|IN_ISDIR"}
    (work / "new").rename(work / "renamed")
    (work / "marker").touch()
    watch.until(work / "marker", "IN_CREATE")
    (work / "renamed/deep/file").unlink()
    watch.until(work / "renamed/deep/file", "IN_DELETE")


def test_inotify_keeps_watching_a_file_that_appears_and_is_replaced(ctx, sandbox):
    watch = Watch(ctx, {(path := sandbox.work / "conf"): None})
    path.touch()
    watch.until(path, "IN_CREATE")
    for change in (lambda: sandbox.write("work/draft", "a").rename(path), lambda: path.write_text("b")):
        watch.events = []
        change()
        watch.until(path, "IN_MODIFY")
    path.unlink()
    watch.until(path, "IN_DELETE")


def test_inotify_obeys_its_mask(ctx, sandbox):
    watch = Watch(ctx, {sandbox.work: {"mask": ["close_write"]}})
    path = sandbox.write("work/file", "a")
    watch.until(path, "IN_CLOSE_WRITE")
    assert len(watch.events) == 1


def test_inotify_does_not_report_what_even_a_brief_state_run_changed(ctx, sandbox):
    ctx.memo["disable_during_state_run"] = True
    watch = Watch(ctx, {sandbox.work: None})
    with exclusive_run(ctx, queue=False):
        sandbox.write("work/by-state", "a")

    def a_later_change_is_seen():
        sandbox.write("work/by-hand", "a")
        watch.events += watch.take()
        return watch.events

    assert {event["path"] for event in until(a_later_change_is_seen)} == {str(sandbox.work / "by-hand")}


def test_load_reports_while_out_of_bounds_or_only_on_crossing(ctx, monkeypatch):
    def series(loads, **settings):
        ctx.memo.clear()
        for load in loads:
            monkeypatch.setattr(os, "getloadavg", lambda load=load: (load, 0, 0))
            yield from (event["1m"] for event in poll(ctx, "load", averages={"1m": [0.5, 2]}, **settings))

    assert list(series([1, 3, 4, 0.1])) == [3, 4, 0.1]
    assert list(series([1, 3, 4, 1.5], onchangeonly=True)) == [1, 3, 1.5]
    assert list(series([1, 3], onchangeonly=True, emitatstartup=False)) == [3]


def test_memory_and_disks_report_at_their_thresholds(ctx):
    assert 0 < poll(ctx, "memusage", percent="0%")[0]["memusage"] < 100
    assert poll(ctx, "memusage", percent=101) == poll(ctx, "diskusage", **{"/": "101%"}) == []
    for key in ("/", "^/$"):
        assert [event["mount"] for event in poll(ctx, "diskusage", **{key: "0%", "interval": 5})] == ["/"]


def test_ps_sees_a_real_process_come_and_go(ctx, sandbox):
    name = f"nap{os.getpid()}"
    with subprocess.Popen([shutil.copy(shutil.which("cat"), sandbox.work / name)], stdin=subprocess.PIPE):
        assert until(lambda: poll(ctx, "ps", processes={name: "running"})) == [{name: "Running"}]
        assert poll(ctx, "ps", processes={name: "stopped"}) == []
    assert poll(ctx, "ps", processes={name: "stopped"}) == [{name: "Stopped"}]


def test_service_reports_a_change_once_it_has_lasted(sandbox, monkeypatch):
    sandbox.write("states/_modules/service.py", "import os\ndef status(name): return os.path.exists('@WORK@/up')")
    sandbox.call("saltutil.sync_modules")
    ctx, pid_file = sandbox.context(), sandbox.write("work/pid", "1")
    services = {"web": {"onchangeonly": True, "delay": 30, "uncleanshutdown": str(pid_file)}}

    def look(now, is_up):
        (sandbox.work / "up").touch() if is_up else (sandbox.work / "up").unlink(missing_ok=True)
        monkeypatch.setattr(time, "monotonic", lambda: now)
        return poll(ctx, "service", services=services)

    assert look(1, True) == [{"web": {"running": True}, "service_name": "web", "tag": "web"}]
    assert look(2, False) == look(3, True) == look(40, False) == look(69, False) == []
    assert look(70, False)[0]["web"] == {"running": False, "uncleanshutdown": True}
    assert look(200, False) == []


def test_status_gives_the_chosen_fields(ctx):
    [event] = poll(ctx, "status", loadavg=["1-min"], time=["all"])
    assert (list(event["data"]["loadavg"]), type(event["data"]["time"])) == (["1-min"], str)
    assert set(poll(ctx, "status")[0]["data"]) == {"loadavg", "cpustats", "meminfo", "vmstats", "time"}


@pytest.mark.system
def test_network_settings_sees_changes_in_a_network_of_its_own(sandbox):
    script = """
import json, pathlib, subprocess, sys
from natron.testing import Sandbox
beacon = Sandbox(pathlib.Path(sys.argv[1])).context().plugin("beacons", "network_settings.beacon")
config = [{"interfaces": {"l*": {"ipaddr": None, "mtu": {"onvalue": 1500}}}}]
for command in ("link show", "link set lo mtu 2000", "link set lo mtu 1500", "address add 192.0.2.1/24 dev lo"):
    subprocess.run(["ip", *command.split()], check=True, stdout=subprocess.DEVNULL)
    print(json.dumps([(event["tag"], event["change"]) for event in beacon(config)]))
"""
    printed = subprocess.check_output(["unshare", "-n", sys.executable, "-c", script, sandbox.root])
    changes = [json.loads(line) for line in printed.splitlines()]
    assert changes == [[], [], [["lo", {"mtu": 1500}]], [["lo", {"ipaddr": [["192.0.2.1", 24]]}]]]


@pytest.mark.parametrize(
    ("name", "config", "message"),
    [
        ("load", [{"percent": 1}], "'percent' is not one of its settings"),
        ("load", [{"averages": {"1m": 2}}], "a list of two numbers"),
        ("memusage", [{"percent": "lots"}], "must be a number"),
        ("memusage", ["percent"], "list of mappings"),
        ("memusage", [{"percent": 1}, {"interval": "often"}], "interval must be"),
        ("diskusage", [{"(": "1%"}], "regular expression"),
        ("ps", [{"processes": {"a": "gone"}}], "running or stopped"),
        ("inotify", [{"files": {"etc": None}}], "not an absolute path"),
        ("inotify", [{"files": {"/etc": {"mask": ["modfy"]}}}], "Did you mean 'modify'"),
        ("service", [{"services": ["a"]}], "as a mapping"),
        ("diskusag", [], "Did you mean 'diskusage'"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(sandbox, name, config, message):
    refused = sandbox.run("beacons.add", name, config)
    assert refused.retcode and message in refused.value["comment"]
    assert sandbox.call("beacons.list") == "beacons: {}\n"
