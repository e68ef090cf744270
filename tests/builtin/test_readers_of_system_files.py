"""After an edit, the system's own reader sees the change that was asked for and no other. A second edit is idle."""

import json
import subprocess
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from natron.builtin.hosts.table import HostsFile
from natron.builtin.mount.fstab import Entry, Fstab
from natron.builtin.ssh.keys import AuthorizedKey, HostKey, hashed, with_authorized, with_host_keys

KEYS = [f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJ{last}" for last in "abc"]
few = settings(max_examples=30)


def files(*lines):
    """A file with line feeds for the reader, and as it may have been saved."""
    return st.builds(
        lambda body, end, last: (
            "".join(f"{line}\n" for line in body).encode(),
            (end.join(body) + end * last).encode(),
        ),
        st.lists(st.sampled_from([*lines, "", "# a\x0cb\u2028c"]), max_size=6, unique=True),
        st.sampled_from(["\n", "\r\n", "\r"]),
        st.booleans(),
    )


def read(*argv, data):
    """The output of a command whose last argument is a file of this data."""
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(data)
        return subprocess.run([*argv, file.name], capture_output=True, check=False).stdout.decode()


FSTAB = [
    "//nas/a\\040b /mnt/a\\040b cifs ro 0 0",
    "x /caf\\303\\251 xfs ro",
    "x /a\u3000b xfs ro 0 0 # c",
    "#x /d xfs ro",
]


@few
@given(files(*FSTAB), st.sampled_from(["/mnt/a b", "/mnt/a\\040b", "/café", "/a", "/a\u3000b", "/d", "/#"]))
def test_fstab_as_findmnt_reads_it(file, name):
    def mounts(data):
        listed = json.loads(read("findmnt", "-sJF", data=data) or "{}").get("filesystems", [])
        return sorted((each["target"], each["source"], each["options"]) for each in listed)

    entry = Entry.given("new disk", name, "ext4", "rw")
    _, once = Fstab(file[1]).with_entry(entry)
    others = [each for each in mounts(file[0]) if each[0] != entry.name]
    assert mounts(once) == sorted([*others, (name.replace("\\040", " "), "new disk", "rw")])
    assert Fstab(once).with_entry(entry) == ("present", once)
    assert mounts(Fstab(once).without(name, None)) == others


@pytest.mark.system
@few
@given(files("192.0.2.1 DB db2 # db", "192.0.2.1\tdb", "#192.0.2.1 web", "192.0.2.2 db bücher"), st.booleans())
def test_hosts_as_getent_reads_it(root, file, present):
    def pairs(data):
        root.write("/etc/hosts", data)
        rows = map(str.split, root.sh("getent -s files hosts").lower().splitlines())
        return {(address, name) for address, *names in rows for name in names}

    hosts, pair = HostsFile(file[1]), ("192.0.2.1", "web" if present else "db")
    hosts.add(*pair) if present else hosts.remove(*pair)
    assert pairs(hosts.render()) == (pairs(file[0]) | {pair} if present else pairs(file[0]) - {pair})


AUTHORIZED = [
    f"{KEYS[0]} ann",
    f"#{KEYS[0]}",
    f'command="echo \\\\" #, {KEYS[1]}",no-pty  {KEYS[0]}',
    f'from="a b"\t{KEYS[1]} née {KEYS[0]}',
    KEYS[2],
]


@few
@given(files(*AUTHORIZED), st.booleans())
def test_authorized_keys_as_ssh_keygen_reads_them(file, present):
    def prints(data):
        return sorted(line.split()[1] for line in read("ssh-keygen", "-lf", data=data).split("\n")[:-1])

    def edited(data):
        return with_authorized(data, [key] * present, key.key.__eq__)

    key, [own] = AuthorizedKey.given(f"{KEYS[0].split()[1]} my ssh-key here"), prints(KEYS[0].encode())
    assert prints(once := edited(file[1])) == sorted(
        [each for each in prints(file[0]) if each != own] + [own] * present
    )
    assert edited(once) == once


KNOWN = [f"GW,db {KEYS[0]}", f"{hashed('gw', bytes(20))} {KEYS[1]}", f"[gw]:23 {KEYS[0]}", f"@revoked gw {KEYS[1]}"]


@few
@given(files(*KNOWN))
def test_known_hosts_as_ssh_keygen_reads_them(file):
    def found(host, data):
        lines = read("ssh-keygen", "-qF", host, "-f", data=data).splitlines()
        return [(line[0] == "@", line.split()[-1]) for line in lines]

    once = with_host_keys(file[1], "gw", [key := HostKey("gw", *KEYS[2].split())])
    assert found("gw", once) == [*(each for each in found("gw", file[0]) if each[0]), (False, key.key)]
    assert all(found(host, once) == found(host, file[0]) for host in ("db", "[gw]:23"))
