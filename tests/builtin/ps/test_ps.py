"""Processes and counters, in a throwaway root that sees only its own processes."""

import json

import pytest

from natron.errors import CommandError
from tests.support.master import until

pytestmark = pytest.mark.system


def test_a_process_is_found_and_signalled(lan):
    pid = int(lan.sh("cp /bin/sleep /tmp/dozer; /tmp/dozer 4321 >/dev/null 2>&1 & echo $!"))
    until(lambda: lan.call("ps.pgrep", "dozer") == [pid])
    assert lan.call("ps.pgrep", "dozer", user="nobody") is None
    assert lan.call("ps.pgrep", r"r 43\d+$", full=True, pattern_is_regex=True) == [pid]
    assert lan.call("status.pid", "dozer 43") == str(pid)
    assert lan.call("status.procs")[str(pid)] == {"user": "root", "cmd": "/tmp/dozer 4321"}
    assert len(lan.call("ps.psaux", "dozer")[1]) == 1
    assert json.loads(json.dumps(lan.call("ps.proc_info", pid)))["cmdline"] == ["/tmp/dozer", "4321"]
    assert [sorted(each) for each in lan.call("ps.top", 1, 0)] == [
        ["cmd", "cpu", "create_time", "mem", "pid", "status", "user"]
    ]
    assert lan.call("ps.pkill", "dozer") == {"killed": [pid]}
    until(lambda: not lan.call("ps.kill_pid", pid, 0))


def test_processes_and_their_sockets(lan):
    [server] = map(int, lan.sh("pidof dnsmasq").split())
    assert {1, server} <= set(lan.call("ps.get_pid_list"))
    assert {"pid": server, "name": "dnsmasq"} in lan.call("ps.status", "sleeping,running")
    assert lan.call("ps.status", "stopped") == lan.call("ps.get_users") == []
    name, lines = lan.call("ps.ss", "dnsmasq")
    assert name == "dnsmasq" and any("LISTEN" in line and "127.0.0.1:53 " in line for line in lines)
    assert all("dnsmasq" in line for line in lines)


def test_listings_against_stand_ins(lan):
    for program in ("netstat", "lsof"):
        lan.write(f"/usr/sbin/{program}", '#!/bin/sh\necho heading; echo nginx "$@"\n', 0o755)
    assert lan.call("ps.netstat", "nginx") == ["nginx", ["nginx -nap"]]
    assert lan.call("ps.lsof", "nginx") == ["nginx", "heading\nnginx -cnginx"]


def test_counters_agree_with_the_kernels_files(lan):
    def kernel(key, file):
        return int(lan.sh(f"grep '^{key}' /proc/{file}").split()[1])

    memory, processors = kernel("MemTotal", "meminfo") * 1024, int(lan.sh("getconf _NPROCESSORS_ONLN"))
    assert lan.call("ps.total_physical_memory") == lan.call("ps.virtual_memory")["total"] == memory
    assert lan.call("ps.swap_memory")["total"] == kernel("SwapTotal", "meminfo") * 1024
    assert lan.call("ps.num_cpus") == len(lan.call("ps.cpu_times", per_cpu=True)) == processors
    assert [0 <= each <= 100 for each in lan.call("ps.cpu_percent", 0.01, per_cpu=True)] == [True] * processors
    assert lan.call("ps.boot_time") == int(lan.call("ps.boot_time", "%s")) == kernel("btime", "stat")
    assert lan.call("ps.network_io_counters", "lo")["bytes_sent"] <= lan.call("ps.network_io_counters")["bytes_sent"]
    for function in ("ps.network_io_counters", "ps.disk_io_counters"):
        with pytest.raises(CommandError, match=r"There is no \w+ 'nonesuch'"):
            lan.call(function, "nonesuch")
    for _, _, disk, reads, *_ in map(str.split, lan.read("/proc/diskstats").splitlines()[-1:]):
        assert lan.call("ps.disk_io_counters", disk)["read_count"] >= int(reads)


def test_file_systems(lan):
    def small(function, **how):
        return [each for each in lan.call(function, **how) if each["mountpoint"] == "/mnt/my disk"]

    assert small("ps.disk_partitions") == [] and small("ps.disk_partitions", all=True)[0]["fstype"] == "tmpfs"
    assert [(each["total"], each["used"]) for each in small("ps.disk_partition_usage", all=True)] == [(2**20, 2**19)]
