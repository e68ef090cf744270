"""Look-ups against dnsmasq in a throwaway root, and hosts and zone files."""

import pytest

from natron.errors import ArgumentError, CommandError

pytestmark = pytest.mark.system


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (("dig.A", "shop.example.test"), ["192.0.2.10"]),
        (("dig.A", "none.example.test"), []),
        (("dig.AAAA", "www.example.test", "127.0.0.1#53"), ["2001:db8::10"]),
        (("dig.CNAME", "shop.example.test"), "www.example.test."),
        (("dig.PTR", "192.0.2.10"), ["www.example.test."]),
        (("dig.NS", "example.test"), ["192.0.2.10"]),
        (("dig.MX", "example.test", True), [["10", "192.0.2.10"]]),
        (("dig.SPF", "example.test"), ["192.0.2.0/24", "2001:db8::/32"]),
        (("dig.TXT", "spf.example.test"), ['"v=spf1 ip6:2001:db8::/32" " include:example.test"']),
        (("dnsutil.AAAA", "www.example.test"), ["2001:db8::10"]),
        (("dnsutil.A", "www.example.test"), ["192.0.2.10"]),
    ],
)
def test_lookups(lan, call, expected):
    assert lan.call(*call) == expected


def test_a_failing_name_server_is_an_error(lan):
    with pytest.raises(CommandError, match="REFUSED"):
        lan.call("dig.A", "elsewhere.test")
    with pytest.raises(CommandError, match="refused"):
        lan.call("dig.A", "www.example.test", "127.0.0.1#54")
    with pytest.raises(ArgumentError):
        lan.call("dig.A", "-f/etc/hosts")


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
