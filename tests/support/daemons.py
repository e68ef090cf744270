"""Throwaway roots in which firewalld or a container engine runs."""

import contextlib

from tests.support.chroot import DebianRoot
from tests.support.master import until

FIREWALLS = ("firewalld", "iptables", "nftables", "ufw")
"""One layer serves the tests of them all."""


@contextlib.contextmanager
def firewalld_root():
    with DebianRoot(*FIREWALLS) as root:
        # Every reload reads all the stock definitions, of which the tests use few.
        root.sh("""
            cd /usr/lib/firewalld
            ls */*.xml | grep -vE '/(public|block|drop|trusted|ssh|dhcpv6-client).xml' | xargs rm
        """)
        root.sh("mkdir -p /run/dbus; dbus-daemon --system --fork")
        root.sh("firewalld --nofork >/tmp/firewalld.log 2>&1 &")
        until(lambda: root.succeeds("firewall-cmd --state"))
        yield root
