"""Mounts, swap and fstab."""

import pytest


@pytest.mark.system
def test_the_functions_mount_what_findmnt_shows(root):
    assert root.call("mount.mount", "/mnt/a b", "small", mkmnt=True, fstype="tmpfs", opts="size=1m,noexec")
    active = root.call("mount.active")["/mnt/a b"]
    assert (active["device"], active["fstype"]) == ("small", "tmpfs")
    assert active["opts"] == root.sh("findmnt -no OPTIONS '/mnt/a b'").split(",")
    assert root.call("mount.get_mount_from_path", "/mnt/a b/x/y") == "/mnt/a b"
    assert root.call("mount.get_device_from_path", "/mnt/a b/x") == "small"
    assert root.call("mount.remount", "/mnt/a b", "small", opts="ro") and root.call("mount.is_mounted", "/mnt/a b")
    assert root.sh("findmnt -no OPTIONS '/mnt/a b'").startswith("ro,")
    assert root.call("mount.umount", "/mnt/a b") and not root.call("mount.is_mounted", "/mnt/a b")
    assert not root.succeeds("findmnt '/mnt/a b'")


def test_the_functions_add_change_and_remove_an_entry(sandbox):
    path, call = sandbox.write("work/fstab", b"# Disks\n"), sandbox.context().call
    asked = [{}, {}, {"opts": "ro", "not_change": True}, {"opts": "rw", "test": True}, {"opts": ["ro", "nodev"]}]
    outcomes = [call("mount.set_fstab", "/a b", "/dev/x", "xfs", config=str(path), **each) for each in asked]
    assert outcomes == ["new", "present", "present", "change", "change"]
    assert call("mount.rm_fstab", "/a b", "/dev/other", str(path))
    assert path.read_text() == "# Disks\n/dev/x\t/a\\040b\txfs\tro,nodev\t0\t0\n"
    assert call("mount.rm_fstab", "/a b", config=str(path)) and path.read_text() == "# Disks\n"
