"""Throwaway roots in which firewalld or a container engine runs."""

import contextlib

from tests.builtin.docker import registry
from tests.support.chroot import DebianRoot
from tests.support.master import until

FIREWALLS = ("firewalld", "iptables", "nftables", "ufw")
"""One layer serves the tests of them all."""
IMAGE = "localhost/box:1"
# Control groups are the whole machine's, so the containers go without.
_ENGINE = """
    [containers]
    cgroups = "disabled"
    default_ulimits = []
    default_sysctls = []
    [engine]
    cgroup_manager = "cgroupfs"
    events_logger = "none"
    runtime = "crun"
    no_pivot_root = true
    [network]
    network_backend = "netavark"
"""


@contextlib.contextmanager
def firewalld_root():
    with DebianRoot(*FIREWALLS) as root:
        # Every reload reads all the stock definitions, of which the tests use few.
        root.sh("""
            cd /usr/lib/firewalld
            ls */*.xml | grep -vE '/(public|block|drop|trusted|ssh|dhcpv6-client|echo-reply).xml' | xargs rm
        """)
        root.sh("mkdir -p /run/dbus; dbus-daemon --system --fork")
        root.sh("firewalld --nofork >/tmp/firewalld.log 2>&1 &")
        until(lambda: root.succeeds("firewall-cmd --state"))
        yield root


@contextlib.contextmanager
def engine_root():
    """Podman serves the Docker API, and has one image, `IMAGE`."""
    with DebianRoot("podman", "crun", "netavark", "iptables", "busybox-static", "mount") as root:
        root.write("/etc/containers/containers.conf", _ENGINE)
        root.write(
            "/etc/containers/storage.conf", '[storage]\ndriver="vfs"\nrunroot="/run/c"\ngraphroot="/var/lib/c"\n'
        )
        root.write(
            "/etc/containers/registries.conf", f'[[registry]]\nlocation="127.0.0.1:{registry.PORT}"\ninsecure=true\n'
        )
        root.sh(f"""
            mount -t tmpfs none /sys/fs/cgroup
            mkdir -p /tmp/box/bin; cp /bin/busybox /tmp/box/bin
            for name in sh sleep; do ln -s busybox /tmp/box/bin/$name; done
            tar -C /tmp/box -c . | podman import -c ENV=PATH=/bin - {IMAGE}
            podman system service -t 0 unix:///run/engine.sock >/tmp/engine.log 2>&1 &
        """)
        root.configure(**{"docker.url": "unix:///run/engine.sock"})
        until(lambda: root.succeeds("test -S /run/engine.sock"))
        yield root
