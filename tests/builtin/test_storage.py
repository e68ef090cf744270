"""The small subjects for disks, access lists and the kernel's tables, on their real tools. They share one root."""

import pytest

from natron.errors import NatronError
from tests.support.storage import CARD, storage_root

pytestmark = [pytest.mark.system, pytest.mark.platforms]


@pytest.fixture(scope="module")
def shared_root():
    with storage_root("ab") as root:
        yield root


@pytest.fixture
def root(shared_root):
    shared_root.sh("wipefs -qa /dev/sda /dev/sdb; rm -rf /srv/*; truncate -s 320M /srv/disk")
    return shared_root


def refusal(root, function, *args, **kwargs):
    with pytest.raises(NatronError) as caught:
        root.call(function, *args, **kwargs)
    return str(caught.value)


def test_an_access_list_is_read_and_changed(root):
    path = "/srv/a b\\c\nd"
    root.write(f"{path}/f", "")
    assert root.call("acl.version")[0].isdigit()
    root.call("acl.modfacl", "u", "bin", "rX", path, recursive=True)
    root.call("acl.modfacl", "d:g", "sys", 7, path)
    found = root.call("acl.getfacl", path, recursive=True)
    assert found[path]["user"][1] == {
        "bin": {"permissions": {"read": True, "write": False, "execute": True}, "octal": 5}
    }
    assert found[f"{path}/f"]["user"][1]["bin"]["octal"] == 4 and "sys" in found[path]["defaults"]["group"][1]
    assert root.state("acl.present", path, acl_type="user", acl_name="bin", perms="rX", recurse=True)["changes"] == {}
    root.call("acl.delfacl", "user", "bin", path)
    assert len(root.call("acl.getfacl", path)[path]["user"]) == 1
    root.call("acl.wipefacls", path)
    assert "defaults" not in root.call("acl.getfacl", path)[path]


def test_an_access_list_takes_effect_and_gives_no_more_than_was_asked(root):
    root.sh("mkdir /srv/t; touch /srv/t/f /srv/outside; ln -s /srv/outside /srv/t/link; setfacl -m u:sys:rwx /srv/t/f")
    wanted = {"acl_type": "user", "acl_name": "bin", "perms": "rw"}
    root.check_life_cycle(
        ("acl.present", "/srv/t", wanted | {"recurse": True}),
        holds="getfacl /srv/t/f | grep -x user:bin:rw-",
        drift="chmod g=r /srv/t/f",
    )
    assert "bin" not in root.sh("getfacl /srv/outside")
    root.sh("chmod g=r /srv/t/f")
    root.state("acl.absent", "/srv/t/f", **wanted)
    assert "mask::r--" in root.sh("getfacl /srv/t/f")
    root.state("acl.present", "/srv/t/f", force=True, **wanted)
    assert "sys" not in root.sh("getfacl /srv/t/f")
    root.sh("setfacl -m u:daemon:r /srv/t/f")
    assert "changed since" in refusal(root, "acl.restore", {"/srv/t/f": ["user::6", "group::4", "other::4"]}, "user:2")
    assert "does not exist" in root.failure("acl.present", "/srv/t", **wanted | {"acl_name": "nobody-here"})
    assert "not a folder" in root.failure("acl.present", "/srv/t/f", **wanted | {"acl_type": "default:user"})


def test_undo_removes_a_new_file_with_its_access_list(root):
    root.apply("/srv/f: {file.managed: [contents: x], acl.present: [acl_type: user, acl_name: bin, perms: rwx]}")
    assert root.call("journal.undo", "last")["status"] == "undone" and not root.succeeds("test -e /srv/f")


def test_a_disk_is_partitioned(root):
    assert root.call("partition.list", "/srv/disk")["info"]["partition table"] == "unknown"
    for label in ("dos", "gpt"):
        root.call("partition.mklabel", "/srv/disk", label)
    root.call("partition.mkpart", "/srv/disk", "primary", "ext4", "1MiB", "9MiB")
    root.call("partition.mkpart", "/srv/disk", "primary", start="50%", end=-1)
    assert "closest location" in refusal(root, "partition.mkpart", "/srv/disk", "primary", start="2MiB", end="20MiB")
    root.call("partition.name", "/srv/disk", 1, "my data: 1")
    root.call("partition.set", "/srv/disk", 1, "lvm", '"on"')
    root.call("partition.toggle", "/srv/disk", 1, "legacy_boot")
    root.call("partition.disk_set", "/srv/disk", "pmbr_boot", True)
    root.call("partition.rm", "/srv/disk", 2)
    root.call("partition.align_check", "/srv/disk", "minimal", 1)
    found = root.call("partition.list", "/srv/disk", unit="s")
    [first] = found["partitions"].values()
    assert (first["start"], first["size"], first["name"]) == ("2048s", "16384s", "my data: 1")
    assert (first["flags"], found["info"]["disk flags"]) == ("lvm, legacy_boot", "pmbr_boot")
    assert "already holds a partition table" in refusal(root, "partition.mklabel", "/srv/disk", "gpt")
    root.call("partition.mklabel", "/srv/disk", "msdos", force=True)
    root.call("partition.mkpartfs", "/srv/disk", "primary", start=1, end=9)
    root.call("partition.set_id", "/srv/disk", 1, "8e")
    assert root.call("partition.get_id", "/srv/disk", 1) == ["8e"]
    assert root.call("partition.exists", "/dev/sda") and not root.call("partition.exists", "/srv/disk")
    assert not [name for name in root.call("partition.get_block_device") if name.startswith("loop")]
    assert "/srv/none" in refusal(root, "partition.probe", device="/srv/none")


def test_xfs_is_made_only_on_a_blank_device(root):
    assert root.call("xfs.mkfs", "/srv/disk", label="one", ino="size=1024")["meta-data"]["isize"] == "1024"
    assert root.call("xfs.info", "/srv/disk")["naming"] == {
        "section": "version 2",
        "bsize": "4096",
        "ascii-ci": "0",
        "ftype": "1",
    }
    assert root.call("xfs.modify", "/srv/disk", label="two")["label"] == "two"
    assert "already holds" in refusal(root, "xfs.mkfs", "/srv/disk")
    assert "already holds" in refusal(root, "partition.mklabel", "/srv/disk", "gpt")
    root.call("xfs.mkfs", "/srv/disk", label="three", force=True)
    assert root.sh("blkid -po value -s LABEL /srv/disk") == "three"


def test_a_device_with_data_joins_no_group_or_array(root):
    root.sh("mkfs.ext4 -q /dev/sdb")
    for function, name, arguments in [
        ("lvm.pv_present", "/dev/sdb", {}),
        ("lvm.vg_present", "data", {"devices": ["/dev/sda", "/dev/sdb"]}),
        ("raid.present", "/dev/md9", {"level": 1, "devices": ["/dev/sda", "/dev/sdb"], "run": True, "force": True}),
    ]:
        for test in (True, False):
            assert "already holds" in root.failure(function, name, test=test, **arguments)
    assert root.sh("blkid -po value -s TYPE /dev/sda /dev/sdb || true; blkid -po value -s TYPE /dev/sdb") == "ext4"
    assert root.call("raid.examine", "/dev/sda") == {}
    command = root.call("raid.create", "/dev/md9", 1, "/dev/sda,missing", test_mode=True, assume_clean=True)
    assert command.endswith("--raid-devices=2 --assume-clean --run /dev/sda missing")
    root.check_converges(("lvm.pv_present", "/dev/sdb", {"force": True}), holds="pvs /dev/sdb")


def test_a_volume_grows_and_is_not_cut_down_or_lost(root):
    tree = """
        /dev/sda: lvm.pv_present
        data: {lvm.vg_present: [devices: /dev/sda]}
        home: {lvm.lv_present: [vgname: data, size: 9, zero: False]}
        rest: {lvm.lv_present: [vgname: data, extents: 50%FREE, zero: False]}
    """
    for test, result in ((True, None), (False, True)):
        assert {each["result"] for each in root.apply(tree, test=test).values()} == {result}
    assert not any(each["changes"] for each in root.apply(tree).values())
    root.check_converges(("lvm.lv_present", "home", {"vgname": "data", "size": "0.015G"}), holds="lvs | grep 16.00m")
    assert "force=True" in root.failure("lvm.lv_present", "home", vgname="data", extents=1)
    assert "not active" in root.failure("lvm.lv_present", "home", vgname="data", extents=1, force=True)
    assert "holds home, rest" in root.failure("lvm.vg_absent", "data")
    assert "part of the volume group data" in root.failure("lvm.pv_absent", "/dev/sda")
    assert "part of the volume group data" in root.failure("lvm.vg_present", "other", devices="/dev/sda")
    assert "insufficient" in root.failure("lvm.lv_present", "big", vgname="data", size="1T", zero=False).lower()


def test_the_functions_of_lvm(root):
    assert root.call("lvm.version") == root.call("lvm.fullversion")["LVM version"]
    root.call("lvm.pvcreate", "/dev/sda")
    assert (
        root.call("lvm.vgcreate", "data", "/dev/sda", physicalextentsize="1m")["data"]["Free Physical Extents"] == "63"
    )
    root.call("lvm.vgextend", "data", "/dev/sdb")
    root.call("lvm.pvresize", "/dev/sdb")
    root.sh("ln -s /dev/sdb /srv/link")
    assert root.call("lvm.pvdisplay", "/srv/link")["/srv/link"]["Real Physical Volume Device"] == "/dev/sdb"
    assert "/dev/data/home" in root.call("lvm.lvcreate", "home", "data", size="2097152b", pv="/dev/sda", zero=False)
    root.call("lvm.lvextend", "+1M", "/dev/data/home")
    root.call("lvm.lvresize", lvpath="/dev/data/home", extents="+1")
    assert "not larger" in refusal(root, "lvm.lvresize", "1M", "/dev/data/home")
    assert root.call("lvm.lvdisplay", "/dev/data/home")["/dev/data/home"]["Current Logical Extents Associated"] == "4"
    assert "holds home" in refusal(root, "lvm.vgremove", "data")
    assert "still in use" in refusal(root, "lvm.vgreduce", "data", "/dev/sda")
    root.call("lvm.lvremove", "home", "data")
    root.call("lvm.vgremove", "data")
    root.call("lvm.pvremove", "/dev/sda,/dev/sdb")
    assert root.call("lvm.vgdisplay", "data") == root.call("lvm.pvdisplay") == {}


def test_a_device_is_measured(root):
    assert root.call("disk.dump", "/dev/sda")["getsize64"] == str(64 << 20)
    root.sh("mkdir /srv/m; mount -t tmpfs -o size=1m tmpfs /srv/m; head -c 256k /dev/zero > /srv/m/f")
    comments = [
        root.state("disk.status", "/srv/m", **limits)["comment"]
        for limits in ({"maximum": "24%"}, {"minimum": "800 KB", "absolute": True, "free": True}, {"maximum": 25})
    ]
    root.sh("umount /srv/m")
    assert comments == [
        "Disk used space is above maximum of 24 % at 25 %",
        "Disk available space is below minimum of 800 KB at 768 KB",
        "Disk in acceptable range",
    ]


def test_crypttab_keeps_its_other_lines(root):
    root.write("/srv/tab", b"# disks\r\nhome  /dev/sda  /key  luks,discard")
    assert root.call("cryptdev.set_crypttab", "home", "/dev/sda", "/key", "discard,luks", "/srv/tab") == "present"
    assert root.call("cryptdev.set_crypttab", "swap", "/dev/sdb", config="/srv/tab") == "new"
    assert root.call("cryptdev.set_crypttab", "new", "/dev/sdb", config="/srv/tab", match_on="device") == "change"
    assert root.call("cryptdev.crypttab", "/srv/tab")["new"] == {
        "device": "/dev/sdb",
        "password": "none",
        "options": [],
    }
    assert [root.call("cryptdev.rm_crypttab", "new", "/srv/tab") for _ in range(2)] == ["change", "absent"]
    assert root.read("/srv/tab") == "# disks\r\nhome  /dev/sda  /key  luks,discard\r\n"
    assert "one word" in root.failure("cryptdev.mapped", "a", device="/dev/sda\nb /dev/sdb")
    assert "needs a 'keyfile'" in root.failure("cryptdev.mapped", "a", device="/dev/sda", immediate=True)


def test_ip_sets_know_ranges_and_exact_members(root):
    assert root.call("ipset.version").startswith("v")
    for name, kind in (("hosts", "hash:ip"), ("nets", "hash:net"), ("ports", "hash:ip,port")):
        root.call("ipset.new_set", name, kind, comment=True)
    root.call("ipset.add", "hosts", '10.0.0.0 comment "the first"')
    assert not root.call("ipset.check", "hosts", "10.0.0.0/30")
    added = root.state("ipset.present", "x", set_name="hosts", entry="10.0.0.0-10.0.0.2")["changes"]["added"]
    assert added == ["10.0.0.1", "10.0.0.2"] and "the first" in root.sh("ipset save hosts")
    root.call("ipset.add", "nets", "10.0.0.0/8")
    assert root.call("ipset.test", "nets", "10.1.1.1") and not root.call("ipset.check", "nets", "10.1.1.1")
    port = {"set_name": "ports", "entry": "10.0.0.1,80"}
    root.check_life_cycle(
        ("ipset.present", "x", port), holds="ipset test ports 10.0.0.1,tcp:80", absent=("ipset.absent", "x", port)
    )
    assert "exists, but as hash:ip" in root.failure("ipset.set_present", "hosts", set_type="hash:net")
    assert "one line" in root.failure("ipset.present", "x", set_name="hosts", entry="10.0.0.9\ndestroy nets")
    root.call("ipset.delete", "hosts", "10.0.0.1")
    root.call("ipset.flush", "nets")
    root.call("ipset.restore", ["add nets 192.0.2.0/24"])
    root.call("ipset.rename_set", "nets", "lans")
    root.call("ipset.delete_set", "ports")
    assert {each["Name"]: each["Number of entries"] for each in root.call("ipset.list_sets")} == {
        "hosts": "2",
        "lans": "1",
    }
    assert not root.call("ipset.check_set", "nets")


def test_ethtool_reads_back_what_it_set(root):
    root.sh(CARD.format("eth0"))
    assert root.call("ethtool.show_driver", "eth0")["driver"] == "veth"
    assert root.call("ethtool.set_offload", "eth0", sg="off")["scatter_gather"] is False
    assert root.call("ethtool.show_offload", "eth0")["tx_scatter_gather"] is False
    assert "offload" in root.failure("ethtool.offload", "eth0", lro=True)
    assert "not supported" in root.failure("ethtool.ring", "eth0", rx="max")
    assert root.state("ethtool.pause", "eth9", rx=True, test=True)["result"] is None


def test_sysfs_knows_choices_and_numbers(root):
    root.sh("mount -t tmpfs tmpfs /sys/kernel; mkdir /sys/kernel/mm; ln -s mm /sys/kernel/link")
    for name, text in {"mm/enabled": "always [madvise] never", "mm/pages": "12", "switch": "Y"}.items():
        root.write(f"/sys/kernel/{name}", f"{text}\n")
    assert root.state("sysfs.present", "kernel/mm/enabled", value="madvise")["changes"] == {}
    assert root.state("sysfs.present", "/sys/kernel/switch", value=True)["changes"] == {}
    assert root.call("sysfs.write", "kernel/mm/pages", 13) and root.call("sysfs.attr", "kernel/mm/pages") == 13
    assert root.call("sysfs.read", "kernel") == {
        "mm": {"enabled": "always [madvise] never", "pages": 13},
        "switch": "Y",
    }
    assert root.call("sysfs.target", "kernel/link", full=False) == "mm"
    assert root.call("sysfs.interfaces", "kernel/mm")["rw"] == ["enabled", "pages"]
    assert "No such file" in refusal(root, "sysfs.write", "kernel/new", 1)
    assert "not under /sys" in refusal(root, "sysfs.write", "../etc/passwd", 1)
