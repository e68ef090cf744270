"""Debian booted under QEMU, for what needs a real init system. It needs no KVM and has no network."""

import subprocess
import tempfile
from pathlib import Path

from tests.support.chroot import WORKER, DebianRoot, layers, shared_folders
from tests.support.machine import Machine

_INIT = ("systemd-sysv", "dbus")
_BOOT = "root=/dev/nvme0n1 rw rootwait console=ttyS0 panic=-1 quiet systemd.mask=serial-getty@ttyS0.service"
# The worker talks on the second serial line. It says when the line is raw, since earlier input would be mangled.
_WORKER_UNIT = """
[Unit]
DefaultDependencies=no
After=multi-user.target
SuccessAction=reboot-immediate
FailureAction=reboot-immediate

[Service]
Environment=LANG=C.UTF-8 HOME=/root
ExecStart=sh -c 'exec <>/dev/ttyS1 >&0; stty raw -echo clocal; echo ready; exec {python} {worker}'
StandardError=journal+console
"""
_MAKE_DISK = """
set -e
mkdir work root
mount -t overlay overlay -o "lowerdir=$LOWER,upperdir=$PWD/upper,workdir=$PWD/work" root
for folder in "$@"; do mkdir -p "root$folder"; mount --bind -o ro "$folder" "root$folder"; done
mkdir -p root/etc/systemd/system/graphical.target.wants
ln -s ../worker.service root/etc/systemd/system/graphical.target.wants/
rm -rf root/.changes root/usr/sbin/policy-rc.d root/etc/apt/sources.list.d/offer-*
ln -s / root/.changes
mke2fs -q -t ext4 -O ^has_journal -d root disk 8G
"""


class DebianGuest(Machine):
    """A virtual machine that runs systemd, with `packages` installed and copies of this checkout and `folders`."""

    watched = ("etc",)

    def __init__(self, *packages, folders=(), qemu_options=()):
        self._folder = tempfile.TemporaryDirectory(prefix="guest-")
        folder = Path(self._folder.name)
        (folder / "kernel").write_bytes(_kernel())
        (units := folder / "upper/etc/systemd/system").mkdir(parents=True)
        (units / "worker.service").write_text(_WORKER_UNIT.format(python=self.python, worker=WORKER))
        subprocess.run(
            ["unshare", "--mount", "sh", "-c", _MAKE_DISK, "sh", *shared_folders(), *folders],
            env={"PATH": "/usr/sbin:/usr/bin", "LOWER": layers(*_INIT, *packages)},
            cwd=folder,
            check=True,
        )
        argv = [
            *("qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot", "-m", "1G"),
            *("-kernel", "kernel", "-append", _BOOT),
            *("-drive", "file=disk,format=raw,if=none,id=disk,cache=unsafe", "-device", "nvme,drive=disk,serial=1"),
            *("-serial", "file:console", "-chardev", "stdio,id=worker,signal=off", "-serial", "chardev:worker"),
            *qemu_options,
        ]
        super().__init__(subprocess.Popen(argv, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        try:
            assert self._process.stdout.readline().endswith(b"ready\n"), (folder / "console").read_text()
        except BaseException:
            self.close()
            raise

    def close(self):
        self._process.kill()
        super().close()
        self._folder.cleanup()


def _kernel():
    """Debian's cloud kernel has NVMe and ext4 built in, so it boots with no initramfs."""
    with DebianRoot() as root:
        folder = root.offer("linux-image-cloud-amd64")
        root.sh(f"dpkg-deb --fsys-tarfile {folder}/linux-image-[0-9]* | tar -xO --wildcards '*/vmlinuz-*' > /kernel")
        return root.read_bytes("/kernel")
