"""The kernel's counters, beside its own files."""

import json
import time

import pytest

pytestmark = pytest.mark.system


def test_status(lan):
    status = json.loads(json.dumps(lan.call("status.all_status")))
    assert status["meminfo"]["MemTotal"] == {"value": lan.sh("grep MemTotal /proc/meminfo").split()[1], "unit": "kB"}
    assert abs(status["uptime"]["since_t"] - status["cpustats"]["btime"]) <= 2
    assert status["netdev"]["lan0"]["tx_errs"] == 0 and "TcpExt" in status["netstats"] and status["w"] == []
    assert abs(int(lan.call("status.time", "%s")) - time.time()) < 600
    lan.configure(**{"status.meminfo.custom": ["MemTotal"]})
    assert lan.call("status.custom") == {"MemTotal": status["meminfo"]["MemTotal"]}


def test_each_counter_agrees_with_the_system(lan):
    def between(function, pick, script):
        before, value, after = int(lan.sh(script)), pick(lan.call(function)), int(lan.sh(script))
        return before <= value <= after

    assert between("status.cpustats", lambda got: got["cpu"]["user"], "awk '/^cpu / {print $2}' /proc/stat")
    assert between("status.vmstats", lambda got: got["pgfault"], "sed -n 's/^pgfault //p' /proc/vmstat")
    assert between("status.netdev", lambda got: got["lo"]["tx_bytes"], "cat /sys/class/net/lo/statistics/tx_bytes")
    assert between(
        "status.netstats", lambda got: got["IpExt"]["InOctets"], "nstat -asz IpExtInOctets | grep -o ' [0-9][0-9]* '"
    )
    assert between("status.uptime", lambda got: got["since_t"], "sed -n 's/^btime //p' /proc/stat")
    assert lan.call("status.version") == lan.sh("cat /proc/version")
    assert lan.call("status.nproc") == int(lan.sh("getconf _NPROCESSORS_ONLN"))
    assert lan.call("status.cpuinfo")["processor"] == lan.sh("grep ^processor /proc/cpuinfo").split()[-1]
    assert list(lan.call("status.loadavg")) == ["1-min", "5-min", "15-min"]
    disks = {name: [str(each["major"]), str(each["minor"])] for name, each in lan.call("status.diskstats").items()}
    assert disks == {row[2]: row[:2] for row in map(str.split, lan.read("/proc/diskstats").splitlines())}
