"""disk, status, ps, system, network, dig and dnsutil, in a throwaway root with its own processes and network."""

import json
import time

import pytest

from natron.builtin.disk.functions import parse_bsd_inodes
from natron.builtin.network.functions.routing import parse_bsd_routes
from natron.errors import ArgumentError, CommandError
from tests.support.chroot import DebianRoot
from tests.support.master import until

pytestmark = pytest.mark.system

ZONE = """
    no-resolv
    no-hosts
    listen-address=127.0.0.1
    bind-interfaces
    local=/example.test/
    host-record=www.example.test,192.0.2.10,2001:db8::10
    cname=shop.example.test,www.example.test
    mx-host=example.test,www.example.test,10
    dns-rr=example.test,2,03777777076578616d706c65047465737400
    txt-record=example.test,"v=spf1 ip4:192.0.2.0/24 include:spf.example.test -all"
    txt-record=spf.example.test,"v=spf1 ip6:2001:db8::/32"," include:example.test"
"""


@pytest.fixture(scope="module")
def root():
    with DebianRoot("iputils-ping", "traceroute", "bind9-dnsutils", "dnsmasq-base", "mount", "e2fsprogs") as root:
        # The clock and the power are the whole machine's, so these programs only record their arguments.
        root.sh("cd /usr; rm -f bin/date sbin/hwclock")
        for program in ("date", "hwclock", "shutdown", "poweroff", "halt", "init", "reboot"):
            root.write(f"/usr/sbin/{program}", f'#!/bin/sh\necho {program} "$@" >> /tmp/ran\n', 0o755)
        root.write("/etc/dnsmasq.conf", ZONE)
        root.write("/etc/resolv.conf", "nameserver 127.0.0.1\n")
        root.sh("""
            dnsmasq
            ip link add lan0 address 02:00:00:00:00:01 type veth peer name lan1
            ip addr add 192.0.2.10/24 dev lan0; ip addr add 10.1.0.1/16 dev lan0 label lan0:1
            ip addr add 2001:db8::10/64 dev lan0 nodad
            ip link set lan0 up; ip link set lan1 up
            ip route add default via 192.0.2.1
            ip neigh add 192.0.2.1 lladdr 02:00:00:00:00:99 dev lan0
            mkdir '/mnt/my disk'; mount -t tmpfs -o size=1m,nr_inodes=100 small '/mnt/my disk'
            head -c 512K /dev/zero > '/mnt/my disk/half'
        """)
        yield root


def test_disk_usage(root):
    usage = {"filesystem": "small", "1K-blocks": "1024", "used": "512", "available": "512", "capacity": "50%"}
    assert root.call("disk.usage")["/mnt/my disk"] == usage
    assert root.call("disk.percent", "/mnt/my disk") == "50%"
    assert root.call("disk.inodeusage")["/mnt/my disk"]["free"] == "98"
    assert root.call("disk.get_fstype_from_path", "/mnt/my disk/half") == "tmpfs"
    assert root.call("status.diskusage", "tmp?s")["/mnt/my disk"] == {"available": 2**19, "total": 2**20}
    assert root.call("ps.disk_usage", "/mnt/my disk")["percent"] == 50
    with pytest.raises(CommandError, match="Nothing is mounted"):
        root.call("disk.percent", "/nowhere")


def test_an_image_is_formatted_once_and_wiped(root):
    root.sh("truncate -s 8M /tmp/image")
    root.check_converges(("blockdev.formatted", "/tmp/image"), holds="dumpe2fs -h /tmp/image")
    assert "force" in root.state("blockdev.formatted", "/tmp/image", fs_type="ext2")["comment"]
    assert root.call("disk.blkid", "/tmp/image")["/tmp/image"]["TYPE"] == "ext4"
    with pytest.raises(CommandError, match="already holds"):
        root.call("disk.format", "/tmp/image", "ext2")
    root.call("disk.wipe", "/tmp/image")
    assert root.call("disk.fstype", "/tmp/image") == ""


def test_status(root):
    status = json.loads(json.dumps(root.call("status.all_status")))
    assert status["meminfo"]["MemTotal"] == {"value": root.sh("grep MemTotal /proc/meminfo").split()[1], "unit": "kB"}
    assert abs(status["uptime"]["since_t"] - status["cpustats"]["btime"]) <= 2
    assert status["netdev"]["lan0"]["tx_errs"] == 0 and "TcpExt" in status["netstats"] and status["w"] == []
    assert abs(int(root.call("status.time", "%s")) - time.time()) < 600
    root.configure(**{"status.meminfo.custom": ["MemTotal"]})
    assert root.call("status.custom") == {"MemTotal": status["meminfo"]["MemTotal"]}


def test_a_process_is_found_and_signalled(root):
    pid = int(root.sh("cp /bin/sleep /tmp/dozer; /tmp/dozer 4321 >/dev/null 2>&1 & echo $!"))
    until(lambda: root.call("ps.pgrep", "dozer") == [pid])
    assert root.call("ps.pgrep", "dozer", user="nobody") is None
    assert root.call("ps.pgrep", r"r 43\d+$", full=True, pattern_is_regex=True) == [pid]
    assert root.call("status.pid", "dozer 43") == str(pid)
    assert root.call("status.procs")[str(pid)] == {"user": "root", "cmd": "/tmp/dozer 4321"}
    assert len(root.call("ps.psaux", "dozer")[1]) == 1
    assert json.loads(json.dumps(root.call("ps.proc_info", pid)))["cmdline"] == ["/tmp/dozer", "4321"]
    assert [sorted(each) for each in root.call("ps.top", 1, 0)] == [
        ["cmd", "cpu", "create_time", "mem", "pid", "status", "user"]
    ]
    assert root.call("ps.pkill", "dozer") == {"killed": [pid]}
    until(lambda: not root.call("ps.kill_pid", pid, 0))


@pytest.mark.parametrize(
    ("call", "command"),
    [
        (("system.reboot",), "shutdown -r now"),
        (("system.reboot", 5), "shutdown -r +5"),
        (("system.shutdown", "23:30"), "shutdown -h 23:30"),
        (("system.set_system_date_time", 2030, 1, 31, 23, 0, 5, "-0130"), "date -u 020100302030.05"),
    ],
)
def test_power_and_clock_commands(root, call, command):
    root.write("/tmp/ran", "")
    root.call(*call)
    assert root.read("/tmp/ran").splitlines()[0] == command


def test_the_name_and_description(root):
    root.write("/etc/machine-info", b"# ours\r\nPRETTY_HOSTNAME=old\r\nCHASSIS=vm")
    root.call("system.set_computer_desc", 'The "shop\'s" $HOME')
    assert (
        root.call("system.get_computer_desc")
        == root.sh(". /etc/machine-info; echo $PRETTY_HOSTNAME")
        == 'The "shop\'s" $HOME'
    )
    assert root.read("/etc/machine-info").endswith("\r\nCHASSIS=vm")
    root.call("system.set_computer_name", "renamed")
    assert root.sh("hostname; cat /etc/hostname; grep 127.0.1.1 /etc/hosts").split() == ["renamed"] * 2 + [
        "127.0.1.1",
        "renamed",
    ]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (("network.ip_addrs",), ["10.1.0.1", "192.0.2.10"]),
        (("network.ip_addrs", "lan0:1"), ["10.1.0.1"]),
        (("network.ip_addrs6", "lan0", False, "2001::/16"), ["2001:db8::10"]),
        (("network.subnets",), ["10.1.0.0/16", "192.0.2.0/24"]),
        (("network.in_subnet", "10.0.0.0/8"), True),
        (("network.hw_addr", "lan0"), "02:00:00:00:00:01"),
        (("network.interface_ip", "lan0"), "192.0.2.10"),
        (("network.arp",), {"02:00:00:00:00:99": "192.0.2.1"}),
        (("network.calc_net", "192.0.2.77", "255.255.255.192"), "192.0.2.64/26"),
        (("network.ip_in_subnet", "2001:db8::1", "192.0.2.0/24"), False),
        (("dig.A", "shop.example.test"), ["192.0.2.10"]),
        (("dig.A", "none.example.test"), []),
        (("dig.AAAA", "www.example.test", "127.0.0.1#53"), ["2001:db8::10"]),
        (("dig.CNAME", "shop.example.test"), "www.example.test."),
        (("dig.PTR", "192.0.2.10"), ["www.example.test."]),
        (("dig.NS", "example.test"), ["192.0.2.10"]),
        (("dig.MX", "example.test", True), [["10", "192.0.2.10"]]),
        (("dig.SPF", "example.test"), ["192.0.2.0/24", "2001:db8::/32"]),
        (("dnsutil.A", "www.example.test"), ["192.0.2.10"]),
    ],
)
def test_lookups(root, call, expected):
    assert root.call(*call) == expected


def test_a_failing_name_server_is_an_error(root):
    with pytest.raises(CommandError, match="REFUSED"):
        root.call("dig.A", "elsewhere.test")
    with pytest.raises(CommandError, match="refused"):
        root.call("dig.A", "www.example.test", "127.0.0.1#54")
    with pytest.raises(ArgumentError):
        root.call("dig.A", "-f/etc/hosts")


def test_routes_sockets_and_probes(root):
    [default] = root.call("network.default_route", "inet")
    assert (default["gateway"], default["interface"], default["flags"]) == ("192.0.2.1", "lan0", "UG")
    assert root.call("network.get_route", "198.51.100.1")["source"] == "192.0.2.10"
    listening = [each for each in root.call("network.netstat") if each.get("state") == "LISTEN"]
    assert [(each["local-address"], each["program"].split("/")[1]) for each in listening] == [
        ("127.0.0.1:53", "dnsmasq")
    ]
    assert [root.call("network.connect", "127.0.0.1", port)["result"] for port in (53, 54)] == [True, False]
    assert root.call("network.ping", "127.0.0.1", return_boolean=True)
    assert root.call("network.traceroute", "127.0.0.1")[0]["ip"] == "127.0.0.1"


def test_hosts_files_keep_their_other_bytes(sandbox):
    hosts = sandbox.write("work/hosts", b"\xef\xbb\xbf# caf\xe9\r\n192.0.2.1 a b # note\r\n192.0.2.2 c")
    sandbox.call("dnsutil.hosts_append", str(hosts), "192.0.2.1", "b,d")
    assert sandbox.call("dnsutil.parse_hosts", str(hosts)) == {"192.0.2.1": ["a", "b", "d"], "192.0.2.2": ["c"]}
    sandbox.call("dnsutil.hosts_remove", str(hosts), "a,c")
    assert hosts.read_bytes() == b"\xef\xbb\xbf# caf\xe9\r\n192.0.2.1 b # note\r\n192.0.2.1 d\r\n"


def test_zones_and_serials(sandbox):
    zone = "$ORIGIN example.test.\r\n@ IN SOA ns admin.example.test. (\r\n"
    zone += " 7 ; serial\r\n 1h 15m 1w 60 )\r\n  MX 10 mail\r\nwww 300 IN A 192.0.2.1"
    parsed = sandbox.call("dnsutil.parse_zone", zone=zone)
    assert (parsed["SERIAL"], parsed["RETRY"], parsed["A"]) == ("7", 900, {"www.example.test.": "192.0.2.1"})
    with pytest.raises(CommandError, match="zone:2"):
        sandbox.call("dnsutil.parse_zone", zone="$TTL 1h\nwww IN A")
    first, second = (int(sandbox.call("dnsutil.serial", "example.test", update=True)) for _ in range(2))
    assert first < second == int(sandbox.call("dnsutil.serial", "example.test"))


def test_freebsd_listings():
    inodes = "Filesystem 1024-blocks Used Avail Capacity iused ifree %iused Mounted on\n"
    inodes += "/dev/ada0p2 100 60 32 65% 30 70 30% /\n"
    assert parse_bsd_inodes(inodes) == [("/dev/ada0p2", "100", "30", "70", "30%", "/")]
    routes = "Routing tables\n\nInternet:\nDestination Gateway Flags Netif Expire\ndefault 192.0.2.1 UGS em0\n"
    assert [(each["gateway"], each["interface"]) for each in parse_bsd_routes(routes)] == [("192.0.2.1", "em0")]
