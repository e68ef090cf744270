"""Composer, Mercurial, Subversion, Open vSwitch and NFS exports."""

import pytest

from tests.support.contract import Example, check_contract, examples
from tests.support.tools import PROJECT, tool_root

pytestmark = [pytest.mark.system, pytest.mark.platforms]

TRUNK, FILE = "file:///srv/svn/trunk", "cat /srv/copy/file 2>/dev/null || true"
EMPTY, COPY = "rm -rf /srv/copy", {"target": "/srv/copy"}
# Mercurial fills its cache of tags when it first reads them.
CLONED = f"{EMPTY}; hg clone -qr 0 /srv/hg /srv/copy; hg -R /srv/copy tags; hg identify -r tip /srv/hg"
SHOP = {"setup": PROJECT, "shown_by": "ls /srv/shop", "irreversible": "is not known"}
SWITCH, BARE = "ovs-vsctl show | sort", "ovs-vsctl --if-exists del-br br0"
BRIDGE = f"{BARE}; ovs-vsctl add-br br0"
PORT, ON_BR0 = f"{BRIDGE}; ovs-vsctl add-port br0 p1", {"bridge": "br0"}
EXPORTED = "echo '/home 192.0.2.1(ro,fsid=1,no_subtree_check)' > /etc/exports; exportfs -r"
EXPORTS = "cat /etc/exports; exportfs -s"

EXAMPLES = [
    Example("composer.installed", "/srv/shop", {"always_check": False}, **SHOP),
    Example("composer.update", "/srv/shop", repeats=True, **SHOP),
    Example("hg.latest", "/srv/hg", COPY, CLONED, FILE),
    Example("svn.latest", TRUNK, COPY, EMPTY, FILE, "working copy stays", label="new"),
    Example("svn.latest", TRUNK, COPY | {"rev": 1}, f"{EMPTY}; LC_ALL=C.UTF-8 svn co -q {TRUNK} /srv/copy", FILE),
    Example("svn.export", TRUNK, COPY | {"force": True}, EMPTY, FILE, "no copy", repeats=True),
    Example("openvswitch_bridge.present", "br0", {}, BARE, SWITCH),
    Example("openvswitch_bridge.absent", "br0", {}, BRIDGE, SWITCH, "no copy"),
    Example(
        "openvswitch_port.present",
        "p1",
        ON_BR0 | {"tunnel_type": "vxlan", "id": 7, "remote": "192.0.2.1"},
        BRIDGE,
        SWITCH,
    ),
    Example("openvswitch_port.present", "p1", ON_BR0 | {"tunnel_type": "vlan", "id": 7}, PORT, SWITCH, label="tagged"),
    Example("openvswitch_port.absent", "p1", {}, PORT, SWITCH, "no copy"),
    Example("nfs_export.present", "/home", {"hosts": "192.0.2.0/24", "options": "rw,fsid=1"}, EXPORTED, EXPORTS),
    Example("nfs_export.absent", "/home", {}, EXPORTED, EXPORTS),
]
CANNOT_RUN = {
    **dict.fromkeys(
        [
            *(f"glusterfs.{each}" for each in ("peered", "volume_present", "started", "add_volume_bricks")),
            *(f"{tool}.{each}" for tool in ("rbenv", "pyenv") for each in ("installed", "absent", f"install_{tool}")),
            *("rvm.installed", "rvm.gemset_present", "ansible.playbooks"),
        ],
        "It needs large packages or public repositories; tests/by_hand/tools.py has it",
    ),
    "ports.installed": "It needs FreeBSD; tests/builtin/test_ports.py plays its tools",
}


@pytest.fixture(scope="module")
def root():
    with tool_root() as root:
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
