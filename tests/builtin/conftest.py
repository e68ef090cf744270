import os
import stat

import pytest

from tests.support.chroot import DebianRoot
from tests.support.web import running_web


@pytest.fixture
def tree(sandbox):
    """What is under the work folder: by path, a file's bytes, a link's `-> target`, or None for a folder."""

    def look(modes=False):
        found = {}
        for path in sorted(sandbox.work.rglob("*")):
            what = f"-> {os.readlink(path)}" if path.is_symlink() else None if path.is_dir() else path.read_bytes()
            found[str(path.relative_to(sandbox.work))] = (what, stat.S_IMODE(path.lstat().st_mode)) if modes else what
        return found

    return look


@pytest.fixture
def given_files(sandbox):
    """Lay out the work folder from the form that `tree` gives."""

    def lay_out(files):
        for name, what in files.items():
            path = sandbox.work / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if what is None:
                path.mkdir()
            elif isinstance(what, str):
                path.symlink_to(what.removeprefix("-> "))
            else:
                path.write_bytes(what)

    return lay_out


@pytest.fixture
def converge(sandbox, tree):
    """Check that a dry run alters nothing, a real run succeeds and a second has nothing to do. Gives the result."""

    def run(function, name="f", **arguments):
        arguments = {
            key: value.replace("@WORK@", str(sandbox.work)) if isinstance(value, str) else value
            for key, value in arguments.items()
        }
        before, path = tree(modes=True), sandbox.work / name
        dry = sandbox.state(function, path, test=True, **arguments)
        assert (dry["result"], tree(modes=True)) == (None, before), dry["comment"]
        real = sandbox.state(function, path, **arguments)
        assert (real["result"], bool(real["changes"])) == (True, True), real["comment"]
        after = tree(modes=True)
        again = sandbox.state(function, path, **arguments)
        assert (again["result"], again["changes"], tree(modes=True)) == (True, {}, after), again["comment"]
        return real

    return run


@pytest.fixture
def web(sandbox, tmp_path):
    with running_web(tmp_path) as server:
        sandbox.configure(ca_bundle=server.ca_bundle)
        yield server


PACKAGES = ("cron", "git", "openssh-server", "openssh-client", "locales", "tzdata", "mount", "python3-venv", "ruby")


@pytest.fixture(scope="module")
def root():
    """One package layer serves most files. The root has no tool that could reach the kernel or the clock."""
    with DebianRoot(*PACKAGES) as root:
        root.sh("useradd -m ann")
        yield root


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


@pytest.fixture(scope="session")
def lan():
    """A root with its own processes, two linked interfaces, a name server and a small disk."""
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
            ip neigh add 2001:db8::1 lladdr 02:00:00:00:00:98 dev lan0
            mkdir '/mnt/my disk'; mount -t tmpfs -o size=1m,nr_inodes=100 small '/mnt/my disk'
            head -c 512K /dev/zero > '/mnt/my disk/half'
        """)
        yield root
