"""A throwaway root with the tools for disks and interfaces, whose only disks are loop devices on its own files."""

import contextlib
import os
import subprocess
import tempfile

from tests.support.chroot import DebianRoot

_TOOLS = (
    *("acl", "ipset", "lvm2", "mdadm", "parted", "xfsprogs", "cryptsetup-bin", "e2fsprogs", "ethtool"),
    *("ifupdown", "bridge-utils", "ifenslave", "mount", "fdisk"),
)
# LVM then keeps its records on the disks, and leaves the kernel's device mapper alone.
_LVM = 'global { activation = 0 }\ndevices { obtain_device_list_from_udev = 0 hints = "none" }\n'
CARD = "ip link del {0} 2>/dev/null || true; ip link add {0} type veth peer name {0}-far; ip link set {0}-far up"
"""A script that gives a root a new interface, with a cable in it."""


@contextlib.contextmanager
def _loop_device():
    """It is detached while it is open, so the kernel frees it when this process ends, however that happens."""
    with tempfile.NamedTemporaryFile() as image:
        image.truncate(64 << 20)
        path = subprocess.check_output(["losetup", "--find", "--show", image.name], text=True).strip()
    with open(path, "rb") as device:
        subprocess.run(["losetup", "--detach", path], check=True)
        yield os.fstat(device.fileno()).st_rdev


@contextlib.contextmanager
def storage_root(disks=""):
    """For each letter in `disks`, such as a, the root has a blank disk of 64 MiB, such as /dev/sda."""
    with contextlib.ExitStack() as stack:
        numbers = {letter: stack.enter_context(_loop_device()) for letter in disks}
        root = stack.enter_context(DebianRoot(*_TOOLS))
        root.write("/etc/lvm/lvmlocal.conf", _LVM)
        for letter, number in numbers.items():
            root.sh(f"mknod /dev/sd{letter} b {os.major(number)} {os.minor(number)}")
        yield root
