"""Nothing is formatted that holds anything, with util-linux's tools or BusyBox's. The disks are image files."""

import struct

import pytest

from tests.support.chroot import DEBIAN_13, DebianRoot

pytestmark = pytest.mark.system

PARTITIONED = bytes(446) + struct.pack("<B3sB3sII", 0, b"", 0x83, b"", 2048, 4096) + bytes(48) + b"\x55\xaa"
HOLDING = {
    "partitions": "cp /srv/table /srv/disk; truncate -s 8M /srv/disk",
    "swap": "truncate -s 8M /srv/disk; mkswap /srv/disk",
    "ext2": "truncate -s 8M /srv/disk; mkfs.ext2 /srv/disk",
    "an archive": "tar -cf /srv/disk -C /etc passwd; truncate -s 8M /srv/disk",
}


@pytest.fixture(scope="module", params=["util-linux", pytest.param("busybox", marks=pytest.mark.platforms)])
def root(request):
    is_small = request.param == "busybox"
    packages = ("busybox", "e2fsprogs") if is_small else ("cron", "mount", "patch", "e2fsprogs")
    with DebianRoot(*packages, **({"release": DEBIAN_13} if is_small else {})) as root:
        if is_small:
            root.sh("for tool in sbin/blkid bin/patch bin/w; do ln -sf /usr/bin/busybox /usr/$tool; done")
        root.write("/srv/table", PARTITIONED)
        yield root


@pytest.mark.parametrize("setup", HOLDING.values(), ids=HOLDING)
def test_only_force_erases_and_only_once(root, setup):
    root.sh(f"rm -f /srv/disk; {setup}")
    with root.unaltered():
        for test in (True, False):
            assert "already holds" in root.state("blockdev.formatted", "/srv/disk", test=test)["comment"]
    state = ("blockdev.formatted", "/srv/disk", {"force": True})
    root.check_converges(state, holds="dumpe2fs -h /srv/disk | grep -w extent")


def test_a_blank_disk_is_formatted_and_listed_by_its_uuid(root):
    root.sh("truncate -s 8M /srv/blank")
    root.check_converges(("blockdev.formatted", "/srv/blank"), holds="dumpe2fs -h /srv/blank")
    root.state("mount.fstab_present", "/srv/blank", fs_file="/a", fs_vfstype="ext4", mount_by="uuid", mount=False)
    uuid = root.sh("dumpe2fs -h /srv/blank | grep UUID").split()[-1]
    assert root.sh("findmnt -sno SOURCE /a") == f"UUID={uuid}"
    assert root.call("disk.blkid", "/srv/blank", token="TYPE=xfs") == {}


def test_patch_and_w_work_with_either_set_of_tools(root):
    root.write("/srv/tree/f", "a\nb\n")
    root.write("/srv/p", "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n")
    root.check_converges(("file.patch", "/srv/tree", {"source": "/srv/p", "strip": 1}), holds="grep c /srv/tree/f")
    assert root.call("file.patch", "/srv/tree", "/srv/p", options="-R -p1")["retcode"] == 0
    root.check_converges(("file.patch", "/srv/tree/f", {"source": "/srv/p"}), holds="grep c /srv/tree/f")
    root.write("/srv/tree/f", "other\n")
    assert "not apply cleanly" in root.state("file.patch", "/srv/tree/f", source="/srv/p")["comment"]
    assert root.call("status.w") == []


def test_a_file_system_grows_to_fill_its_image(root):
    root.sh("rm -f /srv/disk; truncate -s 8M /srv/disk; mkfs.ext4 -b 1024 /srv/disk; truncate -s 16M /srv/disk")
    assert root.call("disk.resize2fs", "/srv/disk")
    assert root.sh("dumpe2fs -h /srv/disk | grep '^Block count'").split()[-1] == "16384"
