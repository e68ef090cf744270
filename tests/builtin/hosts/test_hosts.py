"""The hosts file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.builtin.hosts.table import HostsFile
from tests.support.tables import WORD, few, saved_files, table_files


def test_the_functions_read_and_edit_the_file_that_the_setting_names(sandbox):
    path = sandbox.write("work/hosts", b"# Mine\n192.0.2.1  db db2 # Main\n2001:db8::1 web\n")
    sandbox.configure(**{"hosts.file": str(path)})
    call = sandbox.context().call
    assert call("hosts.list_hosts") == {
        "192.0.2.1": {"aliases": ["db", "db2"], "comment": "Main"},
        "2001:db8::1": {"aliases": ["web"]},
    }
    assert (call("hosts.get_ip", "DB2"), call("hosts.get_ip", "none")) == ("192.0.2.1", "")
    assert call("hosts.get_alias", "2001:db8:0::1") == ["web"]
    assert call("hosts.has_pair", "192.0.2.1", ["db", "db2"]) and not call("hosts.has_pair", "192.0.2.1", "web")
    assert call("hosts.add_host", "192.0.2.1", "db3") and call("hosts.rm_host", "192.0.2.1", "db db2")
    assert call("hosts.set_host", "192.0.2.2", "a b", "New") and call("hosts.set_host", "2001:db8::1", "")
    assert call("hosts.set_comment", "192.0.2.1", "Spare") and not call("hosts.set_comment", "192.0.2.9", "None")
    assert path.read_text() == "# Mine\n192.0.2.1  db3\t\t# Spare\n192.0.2.2\t\ta b\t\t# New\n"


@given(
    table_files(b"127.0.0.1  localhost # loop", b"192.0.2.1\tGateway"),
    WORD,
    st.sampled_from(["192.0.2.1", "2001:db8::1"]),
)
def test_hosts(before, name, address):
    (hosts := HostsFile(before)).add(address, name)
    hosts = HostsFile(hosts.render())
    assert name in hosts.names(address)
    hosts.remove(address, name)
    assert hosts.render() == before


@pytest.mark.system
@few
@given(saved_files("192.0.2.1 DB db2 # db", "192.0.2.1\tdb", "#192.0.2.1 web", "192.0.2.2 db bücher"), st.booleans())
def test_hosts_as_getent_reads_it(root, file, present):
    def pairs(data):
        root.write("/etc/hosts", data)
        rows = map(str.split, root.sh("getent -s files hosts").lower().splitlines())
        return {(address, name) for address, *names in rows for name in names}

    hosts, pair = HostsFile(file[1]), ("192.0.2.1", "web" if present else "db")
    hosts.add(*pair) if present else hosts.remove(*pair)
    assert pairs(hosts.render()) == (pairs(file[0]) | {pair} if present else pairs(file[0]) - {pair})


@pytest.mark.system
def test_a_name_as_getent_finds_it(root):
    root.write("/etc/hosts", before := b"# caf\xe9\n127.0.0.1   localhost # loop\n")
    root.check_life_cycle(
        ("host.present", "db", {"ip": "192.0.2.1", "clean": True}),
        holds="getent hosts db | grep -w 192.0.2.1",
        drift="sed -i s/192.0.2.1/192.0.2.9/ /etc/hosts",
        absent=("host.absent", "db", {"ip": "192.0.2.1"}),
    )
    assert root.read_bytes("/etc/hosts") == before
    root.check_converges(("host.only", "127.0.0.1", {"hostnames": ["localhost", "me"]}), holds="getent hosts me")
    assert root.read_bytes("/etc/hosts") == before.replace(b"localhost", b"localhost me")
    assert "Invalid IP" in root.failure("host.present", "db", ip="192.0.2")


@pytest.mark.system
def test_two_names_of_one_address_each_keep_their_comment(root):
    root.write("/etc/hosts", "")
    sls = "\n".join(f"{name}: {{host.present: [ip: 192.0.2.1, comment: For {name}]}}" for name in ("db", "web"))
    root.apply(sls)
    assert not any(each["changes"] for each in root.apply(sls).values())
    assert root.read("/etc/hosts") == "192.0.2.1\t\tdb\t\t# For db\n192.0.2.1\t\tweb\t\t# For web\n"
