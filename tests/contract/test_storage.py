import pytest

from tests.support.contract import Example, check_contract, examples
from tests.support.storage import CARD, storage_root

pytestmark = [pytest.mark.system, pytest.mark.platforms]

TREE = "rm -rf /srv/t; mkdir -p /srv/t/in; touch /srv/t/in/f"
SHARED = f"{TREE}; setfacl -Rm u:bin:rw,u:sys:r /srv/t"
ACLS = "getfacl -Rp /srv/t"
BLANK = "wipefs -qa /dev/sda /dev/sdb"
GROUP = f"{BLANK}; vgcreate data /dev/sda"
LVM = "pvs -o pv_name,vg_name; lvs -o lv_name,lv_size"
SET = "ipset destroy; ipset create s hash:net comment; ipset add s 10.0.0.0/8 comment 'the office'"
SETS = "ipset save | sed 's/ initval.*//' | sort"
CRYPTTAB = "printf '# disks\\nold /dev/sdb none luks\\n' > /etc/crypttab"
BIN = {"acl_type": "user", "acl_name": "bin"}
BOTH = {"acl_type": "user", "acl_names": ["bin", "sys"]}
HOME = {"vgname": "data", "size": "8M"}

EXAMPLES = [
    Example("acl.present", "/srv/t", BIN | {"perms": "rwX", "recurse": True}, TREE, ACLS),
    Example("acl.list_present", "/srv/t", BOTH | {"acl_type": "d:u", "perms": 5}, TREE, ACLS),
    Example("acl.absent", "/srv/t", BIN | {"recurse": True}, SHARED, ACLS),
    Example("acl.list_absent", "/srv/t/in/f", BOTH, SHARED, ACLS),
    Example("lvm.pv_present", "/dev/sda", {"metadatasize": "2m"}, BLANK, LVM),
    Example("lvm.pv_absent", "/dev/sda", {}, f"{BLANK}; pvcreate /dev/sda", LVM),
    Example("lvm.vg_present", "data", {"devices": "/dev/sda,/dev/sdb"}, GROUP, LVM),
    Example("lvm.vg_absent", "data", {}, GROUP, LVM, irreversible="not made again"),
    Example("lvm.lv_present", "home", HOME | {"zero": False}, GROUP, LVM, irreversible="may hold data"),
    Example("lvm.lv_absent", "home", {"vgname": "data"}, f"{GROUP}; lvcreate -Zn -l1 -n home data", LVM, "not kept"),
    Example("blockdev.tuned", "/dev/sda", {"read-ahead": 64}, "", "blockdev --report /dev/sda"),
    Example("disk.status", "/srv", {"maximum": "100%", "minimum": 0}, idle=True),
    Example("cryptdev.mapped", "new", {"device": "UUID=1", "opts": "luks,discard"}, CRYPTTAB, "cat /etc/crypttab"),
    Example("cryptdev.unmapped", "old", {}, CRYPTTAB, "cat /etc/crypttab"),
    Example("ipset.set_present", "six", {"set_type": "hash:ip", "family": "ipv6", "timeout": 9}, SET, SETS),
    Example("ipset.set_absent", "s", {}, SET, SETS),
    Example(
        "ipset.present", "x", {"set_name": "s", "entry": ["10.1.0.1", "192.0.2.0/24"], "comment": "a b"}, SET, SETS
    ),
    Example("ipset.absent", "x", {"set_name": "s", "entry": "10.0.0.0/8"}, SET, SETS),
    Example("ipset.flush", "s", {}, SET, SETS),
    Example("ethtool.offload", "eth0", {"tso": False}, CARD.format("eth0"), "ethtool -k eth0", takes_any=True),
    Example(
        "sysfs.present",
        "kernel/demo",
        {"value": 7},
        "mount -t tmpfs tmpfs /sys/kernel; echo 1 > /sys/kernel/demo",
        "cat /sys/kernel/demo",
    ),
]
_IN_A_GUEST = "It needs a driver that a throwaway root cannot have, so tests/by_hand/storage.py runs it in a guest"
CANNOT_RUN = {
    **dict.fromkeys(["raid.present", "raid.absent", "quota.mode"], _IN_A_GUEST),
    **dict.fromkeys(["ethtool.ring", "ethtool.coalesce"], _IN_A_GUEST),
    "ethtool.pause": "No virtual card has flow control",
    **dict.fromkeys(["kernelpkg.latest_active", "kernelpkg.latest_wait"], "It reboots the machine"),
    "kernelpkg.latest_installed": "Its plan is that of pkg.latest",
}


@pytest.fixture(scope="module")
def root():
    with storage_root("ab") as root:
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
