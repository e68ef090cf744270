"""A throwaway root with Composer, Mercurial, Subversion, Open vSwitch, nginx and an NFS server's tools."""

import contextlib

from tests.support.chroot import DebianRoot

_REPOSITORIES = """
    export LC_ALL=C.UTF-8; useradd -m ann; cd /srv
    hg init hg; svnadmin create svn; svn checkout -q file:///srv/svn svn-work; svn mkdir -q svn-work/trunk
    for n in 1 2; do
        echo $n | tee hg/file hg/é > svn-work/trunk/file; hg -R hg commit -qAm $n -u ann
        touch svn-work/trunk/é; svn add -q --force svn-work; svn commit -qm $n svn-work
    done
    svn copy -qm branch file:///srv/svn/trunk@1 file:///srv/svn/old
    mkdir library; echo '{"name": "shop/library", "version": "1.0.0"}' > library/composer.json
"""
# The dummy datapath leaves this machine's kernel alone.
_SWITCH = """
    mkdir -p /run/openvswitch; ovsdb-tool create /run/openvswitch/db
    ovsdb-server /run/openvswitch/db --remote=punix:/run/openvswitch/db.sock --detach --pidfile 2>/dev/null
    ovs-vsctl --no-wait init; ovs-vswitchd --enable-dummy=override --disable-system --detach --pidfile 2>/dev/null
"""
PROJECT = """
    rm -rf /srv/shop; install -d -o ann /srv/shop
    echo '{"repositories": [{"type": "path", "url": "../library"}, {"packagist.org": false}],
           "require-dev": {"shop/library": "*"}}' > /srv/shop/composer.json
"""


@contextlib.contextmanager
def tool_root():
    packages = ("composer", "mercurial", "subversion", "openvswitch-switch", "nginx-light", "nfs-kernel-server", "git")
    with DebianRoot(*packages) as root:
        root.sh(_REPOSITORIES + _SWITCH)
        yield root
