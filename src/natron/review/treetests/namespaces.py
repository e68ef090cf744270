"""Makes a throwaway root from Linux's namespaces, and runs a command in it. It is a process of its own.

The root's files are overlays whose changes stay in memory. The command runs in a new user namespace, so that its
rights as root hold only over the mounts, network and host name that are its own. The kernel locks the mounts that are
made before that, so the command can neither remove them nor make them writable.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import json
import os
import re
import shutil
import socket
import stat
import struct
import sys
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from natron.fileserver.worktrees import is_within

OWN = "/.natron"
"""In the root, the folder under which everything that is brought along lies."""

_NEWNS, _NEWUTS, _NEWIPC, _NEWUSER, _NEWPID, _NEWNET = 0x20000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
_RDONLY, _NOSUID, _NODEV, _NOEXEC, _REMOUNT, _BIND, _REC, _PRIVATE = 1, 2, 4, 8, 32, 4096, 16384, 1 << 18
_DETACH, _SIOCSIFFLAGS, _IFF_UP = 2, 0x8914, 1
_ON_DISK = frozenset({"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs"})
_FRESH = ("/proc", "/sys", "/dev", "/run", OWN)
_DEVICES = {"null": (1, 3), "zero": (1, 5), "full": (1, 7), "random": (1, 8), "urandom": (1, 9), "tty": (5, 0)}
_LINKS = {"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}


class Layout(NamedTuple):
    lower: str
    """The folder that the root starts as a copy of."""
    scratch: str
    """An empty folder to mount on."""
    shares: dict[str, str]
    """For each path under `OWN`, what it shows of this machine."""
    needed: list[str]
    """Paths in `lower` that must be there, whatever kind of file system they are on."""
    command: list[str]


class _Refused(Exception):
    pass


def main() -> int:
    layout = Layout(*json.loads(sys.argv[1]))
    with _reporting():
        namespaces = _new_namespaces()
        _call("make a PID namespace", "unshare", _NEWPID)
        if (child := os.fork()) == 0:
            _enter(layout, namespaces)
    return 1 if os.waitpid(child, 0)[1] else 0


@contextlib.contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except (_Refused, OSError) as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)


def _call(purpose: str, name: str, *args: str | int | None) -> None:
    converted = [os.fsencode(a) if isinstance(a, str) else a if a is None else ctypes.c_ulong(a) for a in args]
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*converted):
        raise _Refused(f"The kernel would not {purpose}: {os.strerror(ctypes.get_errno())}")


def _mount(kind: str | None, target: str, flags: int = 0, options: str = "", source: str | None = None) -> None:
    _call(f"mount {kind or source or target}", "mount", source or kind, target, kind, flags, options or None)


def _new_namespaces() -> dict[str, int]:
    """A user namespace that has the same ids as this one, and the namespaces that belong to it."""
    ours, theirs = socket.socketpair()
    if (holder := os.fork()) == 0:
        ours.close()
        with _reporting():
            _call("make a user namespace", "unshare", _NEWUSER | _NEWNET | _NEWUTS | _NEWIPC)
            theirs.send(b".")
            theirs.recv(1)
        os._exit(0)
    theirs.close()
    with ours:
        if not ours.recv(1):
            os._exit(1)
        for name in ("uid_map", "gid_map"):
            with open(f"/proc/self/{name}") as own, open(f"/proc/{holder}/{name}", "w") as new:
                new.write("".join(f"{first} {first} {size}\n" for first, _, size in map(str.split, own)))
        found = {name: os.open(f"/proc/{holder}/ns/{name}", os.O_RDONLY) for name in ("net", "uts", "ipc", "user")}
    os.waitpid(holder, 0)
    return found


def _enter(layout: Layout, namespaces: dict[str, int]) -> NoReturn:
    with _reporting():
        os.umask(0o022)
        for name in ("net", "uts", "ipc"):
            _call(f"enter the new {name} namespace", "setns", namespaces[name], 0)
        _call("make a mount namespace", "unshare", _NEWNS)
        _mount(None, "/", _REC | _PRIVATE)
        mounts = _mounts_to_copy(layout)
        _mount("tmpfs", layout.scratch, options="mode=700")
        os.chdir(layout.scratch)
        _build("root", layout, mounts)
        os.mkdir("proc")
        _mount("proc", "proc")
        limits = os.open("proc/sys", os.O_PATH)
        os.chdir("root")
        _call("change the root", "pivot_root", ".", ".")
        _call("let go of the old root", "umount2", ".", _DETACH)
        os.chdir("/")
        _call("enter the new user namespace", "setns", namespaces["user"], _NEWUSER)
        _call("lock the mounts", "unshare", _NEWNS)
        _seal(limits)
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        os.execv(layout.command[0], layout.command)


def _seal(limits: int) -> None:
    """Leave no way to mount the kernel's own files afresh, since root could write to those."""
    for kind in ("cgroup", "pid"):  # Mounting cgroups or proc takes one. The limits are the new user namespace's.
        with open(os.open(f"user/max_{kind}_namespaces", os.O_WRONLY, dir_fd=limits), "w") as file:
            file.write("0")
    try:
        _mount("sysfs", "/run/lock")
    except _Refused:
        return
    # The kernel allows that while a writable one is in the namespace, even hidden beneath this machine's root.
    raise _Refused("/sys cannot be kept read-only, because this machine's root is mounted over another system")


def _mounts_to_copy(layout: Layout) -> list[str]:
    """Those below `lower`, as the root will name them: local disks, single files, and any that holds what is needed."""
    with open("/proc/self/mounts", "rb") as file:
        rows = [line.split() for line in file]
    kinds = {
        os.fsdecode(re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), row[1])): row[2].decode() for row in rows
    }
    found = []
    for point, kind in sorted(kinds.items()):
        inside = point.removeprefix(layout.lower.rstrip("/"))
        if point == layout.lower or not is_within(point, layout.lower) or any(is_within(inside, top) for top in _FRESH):
            continue
        is_wanted = kind in _ON_DISK or any(is_within(path, point) for path in layout.needed)
        if (is_wanted and os.path.isdir(point)) or (kind in {*_ON_DISK, "tmpfs"} and os.path.isfile(point)):
            found.append(inside)
    return found


def _build(root: str, layout: Layout, mounts: list[str]) -> None:
    _copy(layout.lower, root)
    for point in mounts:
        target = os.path.abspath(root + point)
        if os.path.realpath(target) == target:  # A link would lead out of the root.
            _copy(layout.lower.rstrip("/") + point, target)
    for top in _FRESH:
        if os.path.islink(root + top):
            os.unlink(root + top)
        os.makedirs(root + top, exist_ok=True)
    _mount("sysfs", f"{root}/sys", _RDONLY | _NOSUID | _NODEV | _NOEXEC)
    _make_proc(f"{root}/proc")
    _make_dev(f"{root}/dev")
    for top in ("/run", OWN):
        _mount("tmpfs", root + top, _NODEV, "mode=755")
    _shared_folder(f"{root}/run/lock")
    for inside, outside in sorted(layout.shares.items()):
        _copy(outside, root + inside)


def _copy(source: str, target: str) -> None:
    """Never a bind mount of a folder: even a read-only one would let its sockets be reached. An overlay does not."""
    status = os.stat(source)
    os.makedirs(target if stat.S_ISDIR(status.st_mode) else os.path.dirname(target), exist_ok=True)
    if stat.S_ISREG(status.st_mode):
        shutil.copy2(source, target)
    elif stat.S_ISSOCK(status.st_mode):
        os.mknod(target)
        _mount(None, target, _BIND, source=source)
    else:
        lower = os.open(source, os.O_PATH)  # Its own name might hold the commas and colons that part the options.
        upper, work = f"upper{lower}", f"work{lower}"
        os.mkdir(upper)
        os.mkdir(work)
        os.chown(upper, status.st_uid, status.st_gid)
        os.chmod(upper, stat.S_IMODE(status.st_mode))
        options = f"lowerdir=/proc/self/fd/{lower},upperdir={upper},workdir={work},index=off,redirect_dir=on"
        _call(f"lay an overlay over {source}", "mount", "overlay", target, "overlay", _NODEV, options)


def _make_proc(proc: str) -> None:
    """All but the processes' own folders is the whole machine's, down to the files' modes."""
    _mount("proc", proc, _NOSUID | _NODEV | _NOEXEC)
    for entry in list(os.scandir(proc)):
        if not (entry.name.isdigit() or entry.is_symlink()):
            _mount(None, entry.path, _BIND, source=entry.path)
            _mount(None, entry.path, _BIND | _REMOUNT | _RDONLY | _NOSUID | _NODEV | _NOEXEC)


def _make_dev(dev: str) -> None:
    """New nodes, since a `chmod` of one that is bound here would change this machine's."""
    _mount("tmpfs", dev, _NOSUID, "mode=755")
    for name, numbers in _DEVICES.items():
        os.mknod(f"{dev}/{name}", stat.S_IFCHR, os.makedev(*numbers))
        os.chmod(f"{dev}/{name}", 0o666)
    for name, target in _LINKS.items():
        os.symlink(target, f"{dev}/{name}")
    _shared_folder(f"{dev}/shm")
    os.mkdir(f"{dev}/pts")
    _mount("devpts", f"{dev}/pts", _NOSUID | _NOEXEC, "newinstance,ptmxmode=666")


def _shared_folder(path: str) -> None:
    os.mkdir(path)
    os.chmod(path, 0o1777)
