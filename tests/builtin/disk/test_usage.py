"""Disks and images in a throwaway root."""

import pytest

from natron.builtin.disk.functions import parse_bsd_inodes
from natron.errors import CommandError

pytestmark = pytest.mark.system


def test_disk_usage(lan):
    usage = {"filesystem": "small", "1K-blocks": "1024", "used": "512", "available": "512", "capacity": "50%"}
    assert lan.call("disk.usage")["/mnt/my disk"] == usage
    assert lan.call("disk.percent", "/mnt/my disk") == "50%"
    assert lan.call("disk.inodeusage")["/mnt/my disk"]["free"] == "98"
    assert lan.call("disk.get_fstype_from_path", "/mnt/my disk/half") == "tmpfs"
    assert lan.call("status.diskusage", "tmp?s")["/mnt/my disk"] == {"available": 2**19, "total": 2**20}
    assert lan.call("ps.disk_usage", "/mnt/my disk")["percent"] == 50
    with pytest.raises(CommandError, match="Nothing is mounted"):
        lan.call("disk.percent", "/nowhere")


def test_an_image_is_formatted_once_and_wiped(lan):
    lan.sh("truncate -s 8M /tmp/image")
    lan.check_converges(("blockdev.formatted", "/tmp/image"), holds="dumpe2fs -h /tmp/image")
    assert "force" in lan.state("blockdev.formatted", "/tmp/image", fs_type="ext2")["comment"]
    assert lan.call("disk.blkid", "/tmp/image")["/tmp/image"]["TYPE"] == "ext4"
    with pytest.raises(CommandError, match="already holds"):
        lan.call("disk.format", "/tmp/image", "ext2")
    lan.call("disk.wipe", "/tmp/image")
    assert lan.call("disk.fstype", "/tmp/image") == ""


def test_freebsd_inodes():
    inodes = "Filesystem 1024-blocks Used Avail Capacity iused ifree %iused Mounted on\n"
    inodes += "/dev/ada0p2 100 60 32 65% 30 70 30% /\n"
    assert parse_bsd_inodes(inodes) == [("/dev/ada0p2", "100", "30", "70", "30%", "/")]
