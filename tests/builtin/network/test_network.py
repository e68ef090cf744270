"""Interfaces, routes and sockets, in a throwaway root with a network of its own."""

import re
import socket

import pytest

from natron.builtin.network.functions.routing import parse_bsd_routes
from natron.builtin.network.functions.settings import renamed_hosts
from natron.errors import ArgumentError, CommandError

pytestmark = pytest.mark.system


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
        (("network.ip_neighs6",), {"02:00:00:00:00:98": "2001:db8::1"}),
        (("network.ifacestartswith", "10."), ["lan0:1"]),
        (("network.ip_networks", "lan0:1"), ["10.1.0.0/16"]),
        (("network.ip_networks6", "lo"), ["::1/128"]),
        (
            ("network.convert_cidr", "10.1.2.3/23"),
            {"network": "10.1.2.0", "netmask": "255.255.254.0", "broadcast": "10.1.3.255"},
        ),
        (("network.iphexval", "10.0.0.171"), "0A0000AB"),
        (("network.is_loopback", "127.1.2.3"), True),
        (("network.is_loopback", "10.0.0.1"), False),
        (("network.is_private", "172.16.0.1"), True),
        (("network.is_private", "172.32.0.1"), False),
        (("network.reverse_ip", "192.0.2.1"), "1.2.0.192.in-addr.arpa"),
        (("network.calc_net", "192.0.2.77", "255.255.255.192"), "192.0.2.64/26"),
        (("network.ip_in_subnet", "2001:db8::1", "192.0.2.0/24"), False),
    ],
)
def test_lookups(lan, call, expected):
    assert lan.call(*call) == expected


def test_routes_sockets_and_probes(lan):
    [default] = lan.call("network.default_route", "inet")
    assert (default["gateway"], default["interface"], default["flags"]) == ("192.0.2.1", "lan0", "UG")
    assert lan.call("network.get_route", "198.51.100.1")["source"] == "192.0.2.10"
    listening = [each for each in lan.call("network.netstat") if each.get("state") == "LISTEN"]
    assert [(each["local-address"], each["program"].split("/")[1]) for each in listening] == [
        ("127.0.0.1:53", "dnsmasq")
    ]
    assert [lan.call("network.connect", "127.0.0.1", port)["result"] for port in (53, 54)] == [True, False]
    assert lan.call("network.ping", "127.0.0.1", return_boolean=True)
    assert lan.call("network.traceroute", "127.0.0.1")[0]["ip"] == "127.0.0.1"


def test_interfaces_and_routes(lan):
    found = lan.call("network.interfaces")
    assert sorted(found) == sorted(lan.sh("ls /sys/class/net").split())
    assert (found["lan0"]["up"], found["lan0"]["hwaddr"]) == (True, "02:00:00:00:00:01")
    first = lan.call("network.interface", "lan0")[0]
    assert (first["address"], first["netmask"]) == ("192.0.2.10", "255.255.255.0")
    assert set(lan.call("network.subnets6")) - {"fe80::/64"} == {"2001:db8::/64"}
    assert [(each["destination"], each["netmask"], each["flags"]) for each in lan.call("network.routes", "inet")] == [
        ("0.0.0.0", "0.0.0.0", "UG"),
        ("10.1.0.0", "255.255.0.0", "U"),
        ("192.0.2.0", "255.255.255.0", "U"),
    ]
    assert "2001:db8::/64" in [each["destination"] for each in lan.call("network.routes", "inet6")]
    with pytest.raises(CommandError, match="no interface 'lan9'"):
        lan.call("network.interface", "lan9")


def test_an_ipv4_route_may_have_an_ipv6_gateway(lan):
    lan.sh("ip route add 203.0.113.0/24 via inet6 2001:db8::1 dev lan0")
    route = lan.call("network.get_route", "203.0.113.1")
    lan.sh("ip route del 203.0.113.0/24")
    assert route["gateway"] == "2001:db8::1"


def test_names(lan):
    lan.sh("hostname box; echo '127.0.0.1 localhost\n127.0.1.1 box.example.test box' > /etc/hosts")
    assert lan.call("network.mod_hostname", "shop") is True
    assert lan.call("network.get_hostname") == lan.sh("hostname") == lan.sh("cat /etc/hostname") == "shop"
    assert lan.call("network.get_fqdn") == lan.sh("hostname -f") == "shop.example.test"
    assert lan.call("network.fqdns") == {"fqdns": ["www.example.test"]}
    assert re.search(r"\sA\s+192\.0\.2\.10", lan.call("network.dig", "www.example.test"))


@pytest.mark.parametrize(
    ("old", "new", "before", "after"),
    [
        ("a", "b", b"127.0.1.1\ta.example  A # a\r\n", b"127.0.1.1\tb.example  b # a\r\n"),
        ("a", "b.new", b"127.0.1.1 a.example a\n", b"127.0.1.1 b.new b\n"),
        ("a", "b.new", b"127.0.1.1 a\n", b"127.0.1.1 b.new\n"),
        ("a.example", "b.new", b"127.0.1.1 a\n192.0.2.1 a.example a ab\n", b"127.0.1.1 b\n192.0.2.1 b.new b ab\n"),
        ("a.example", "b.new", b"192.0.2.9 a.other a\n", b"192.0.2.9 a.other a\n"),
        ("a", "b", b"192.0.2.9 a.other\n", b"192.0.2.9 a.other\n"),
        ("localhost.localdomain", "b", *[b"127.0.0.1 localhost localhost.localdomain\n"] * 2),
    ],
)
def test_a_new_host_name_moves_only_this_machines_entries(old, new, before, after):
    assert renamed_hosts(before, old, new) == after


def test_a_connection_and_a_wake_up_call_on_loopback(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        ends = {"local_addr": "127.0.0.1", "local_port": client.getsockname()[1], "remote_addr": "127.0.0.1"}
        assert ends | {"remote_port": server.getsockname()[1]} in sandbox.call("network.active_tcp").values()
    with socket.socket(type=socket.SOCK_DGRAM) as sleeper:
        sleeper.bind(("127.0.0.1", 0))
        assert sandbox.call("network.wol", "02-00-00-00-00-0A", *sleeper.getsockname()) is True
        assert sleeper.recv(999) == b"\xff" * 6 + b"\2\0\0\0\0\x0a" * 16


def test_ring_buffers_against_a_stand_in(lan):
    listing = "Ring parameters for lan0:\nPre-set maximums:\nRX:\t\t4096\nRX Mini:\tn/a\nRX Jumbo:\t0\n"
    listing += "Current hardware settings:\nRX:\t\t256\nRX Mini:\tn/a\nRX Jumbo:\t0\n"
    lan.write("/usr/sbin/ethtool", f"#!/bin/sh\necho \"$@\" > /tmp/ran\necho '{listing}'".encode(), 0o755)
    sizes = {"rx": 256, "rx-max": 4096, "rx-jumbo": 0, "rx-jumbo-max": 0}
    assert lan.call("network.get_bufsize", "lan0") == {"result": True, **sizes}
    assert lan.call("network.mod_bufsize", "lan0", rx=512) == {"result": True, "comment": "rx 512"}
    assert lan.read("/tmp/ran") == "-G lan0 rx 512\n"
    with pytest.raises(ArgumentError, match="whole number"):
        lan.call("network.mod_bufsize", "lan0", rz=512)


def test_freebsd_routes():
    routes = "Routing tables\n\nInternet:\nDestination Gateway Flags Netif Expire\ndefault 192.0.2.1 UGS em0\n"
    assert [(each["gateway"], each["interface"]) for each in parse_bsd_routes(routes)] == [("192.0.2.1", "em0")]
