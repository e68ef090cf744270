"""A throwaway Debian root, where states act on real packages, accounts and daemons.

    from tests.support.chroot import DebianRoot

    pytestmark = pytest.mark.system

    @pytest.fixture(scope="module")
    def root():
        with DebianRoot("cron") as root:  # packages named here are already installed
            yield root

    def test_a_group_has_a_full_life(root):
        root.check_life_cycle(
            ("group.present", "ops", {"gid": 4000}),
            holds="getent group ops | grep :4000:",
            drift="groupmod -g 4001 ops",
            absent=("group.absent", "ops"),
        )

mmdebstrap builds the base once, from this machine's Debian sources, into `$XDG_CACHE_HOME/natron-tests`. The packages
given to `DebianRoot` are installed once too, into a cached layer. Each root is an overlay in memory on top of those,
with its own mount, network (loopback only), host name, IPC and process namespaces. It starts in a fraction of a second,
and whatever runs in it is killed when it closes. No init system runs, and installing a package starts nothing: use
`root.sh("service NAME start")`. The kernel's settings are read-only, except `net.*`, which is the root's own.

A root has this machine's release of Debian. `DebianRoot("zypper", release=DEBIAN_13)` and `release=TESTING` give newer
ones, for newer tools. Each takes minutes to build on a cold machine, so their tests are marked `platforms`.

There is no network inside. `root.offer("nginx")` downloads packages outside and serves them as a local apt repository.
This checkout and its interpreter (`sys.executable`) are mounted read-only at their usual paths. One worker inside runs
a `natron.testing.Sandbox` at `/sandbox`, so `root.write("/sandbox/states/motd", "...")` serves `salt://motd`.
"""

import email.utils
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import natron
from tests.support.machine import Machine

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "natron-tests"
WORKER = Path(__file__).resolve().with_name("chroot_worker.py")
DEBIAN_13, TESTING = "trixie", "testing"
RELEASES = [pytest.param(None, id="this"), pytest.param(DEBIAN_13, marks=pytest.mark.platforms)]
"""Parameters for a fixture whose tests are to run on an older and a newer release."""

_TOOLS = ("apt-utils", "ca-certificates", "gpg", "gpg-agent", "iproute2", "netbase", "procps", "init-system-helpers")
_PYTHON_LIBRARIES = ("libsqlite3-0", "libexpat1", "libreadline8", "libncursesw6")
_SYSTEM_PYTHON = sys.base_prefix == "/usr"
_BASE_PACKAGES = (*_TOOLS, *_PYTHON_LIBRARIES, *(["python3"] if _SYSTEM_PYTHON else []))
_DPKG_OPTIONS = ("force-unsafe-io", "path-exclude=/usr/share/locale/*/LC_MESSAGES/*", "path-exclude=/usr/share/info/*")
_ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", "LANG": "C.UTF-8"}

# Runs as process 1 of the new namespaces. The shell stays, to reap daemons that lose their parent.
_ENTER = r"""
set -e
mount -t tmpfs tmpfs "$SCRATCH"
cd "$SCRATCH"
mkdir -p layer/upper layer/work root
[ -z "$KEEP" ] || { mkdir "$KEEP/upper" "$KEEP/work"; mount --bind "$KEEP" layer; }
mount -t overlay overlay -o "lowerdir=$LOWER,upperdir=$SCRATCH/layer/upper,workdir=$SCRATCH/layer/work" root
share() { mkdir -p "root$2"; mount --bind -o ro "$1" "root$2"; }
mount -t proc proc root/proc
mount --bind root/proc/sys/net root/proc/sys/net
mount --rbind root/proc/sys root/proc/sys
mount -o remount,bind,ro root/proc/sys
[ ! -e root/proc/sysrq-trigger ] || mount --bind -o ro root/proc/sysrq-trigger root/proc/sysrq-trigger
mount -t sysfs -o ro sysfs root/sys
mount -t tmpfs -o mode=755 tmpfs root/dev
for node in null zero full random urandom tty; do touch root/dev/$node; mount --bind /dev/$node root/dev/$node; done
mkdir root/dev/pts; mkdir -m 1777 root/dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts root/dev/pts
ln -s pts/ptmx root/dev/ptmx; ln -s /proc/self/fd root/dev/fd
ln -s fd/0 root/dev/stdin; ln -s fd/1 root/dev/stdout; ln -s fd/2 root/dev/stderr
share layer/upper /.changes
share "$OFFERS" /.offers
for folder in "$@"; do share "$folder" "$folder"; done
cd root
[ -z "$NESTS" ] || { pivot_root . .; umount -l .; cd /; }
unset SCRATCH KEEP LOWER OFFERS NESTS
exec chroot . bash -ec 'hostname throwaway; ip link set lo up; (exec -a "$PYTHON" "$INTERPRETER" "$WORKER"); exit'
"""


class DebianRoot(Machine):
    """One disposable root with `packages` installed. Use it in a `with` block.

    `folders` are further folders of this machine to mount, read-only, at their usual paths. `nests` makes it a true
    root, since the kernel gives no user namespace to a chroot. That needs the package `mount` in it.
    """

    def __init__(self, *packages, release=None, folders=(), nests=False, _keep_changes_in=""):
        self._base = _build_base(release)
        for name in ("mount", "offers"):
            (CACHE / name).mkdir(exist_ok=True)
        namespaces = ["unshare", "--mount", "--net", "--uts", "--ipc", "--pid", "--kill-child"]
        process = subprocess.Popen(
            [*namespaces, "sh", "-c", _ENTER, "sh", *shared_folders(*folders)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ENVIRONMENT
            | {
                "SCRATCH": str(CACHE / "mount"),
                "OFFERS": str(CACHE / "offers"),
                "LOWER": layers(*packages, release=release),
                "KEEP": str(_keep_changes_in),
                "NESTS": "yes" if nests else "",
                "PYTHON": sys.executable,
                "INTERPRETER": os.path.realpath(sys.executable),
                "WORKER": str(WORKER),
            },
        )
        super().__init__(process)

    def offer(self, *packages):
        """Make Debian packages, and what they depend on, installable with apt. Gives the folder that holds them."""
        name = _download(self._base, packages).name
        self.write(f"/etc/apt/sources.list.d/{name}.list", f"deb [trusted=yes] file:/.offers/{name} ./\n")
        self.sh("apt-get -q update")
        return f"/.offers/{name}"

    def install(self, *packages):
        """Install Debian packages now. Naming them to `DebianRoot` is faster, since that is cached."""
        self.offer(*packages)
        self.sh(f"DEBIAN_FRONTEND=noninteractive apt-get -qy install {' '.join(packages)}")


def layers(*packages, release=None):
    """The `lowerdir` of an overlay that holds Debian with `packages` installed."""
    base = _build_base(release)
    return f"{_build_layer(base, packages, release)}/upper:{base}/root" if packages else f"{base}/root"


def shared_folders(*more):
    """What a machine needs of this one in order to run Natron."""
    folders = {WORKER.parents[2], Path(natron.__file__).resolve().parents[1], sys.prefix, sys.base_prefix, *more}
    return sorted(set(map(str, folders)) - {"/usr"})


def _cached(kind, key, build):
    """The folder that `build(folder)` fills once, however many test processes want it."""
    folder = CACHE / f"{kind}-{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            (folder / "complete").touch()
    return folder


def _run(*argv, **how):
    done = subprocess.run(argv, capture_output=True, text=True, **how)
    assert done.returncode == 0, f"{argv[0]} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def _sources(release):
    """This machine's Debian sources, or another release from the same mirror."""
    targets = ["Created-By: Packages", "Origin: Debian", "Component: main", *(["Label: Debian"] if release else [])]
    listing = _run("apt-get", "indextargets", "--format", f"deb $(REPO_URI) {release or '$(RELEASE)'} main", *targets)
    sources = [line for line in dict.fromkeys(listing.splitlines()) if "backports" not in line]
    assert sources, "apt knows no Debian source here: run apt-get update"
    return sources


def _copy_system_python(root):
    """Another release has another Python, which this checkout's virtual environment does not fit."""
    interpreter, library = Path(sys.executable).resolve(), Path(os.__file__).parent
    shutil.copy2(interpreter, root / interpreter.relative_to("/"))
    shutil.copytree(library, root / library.relative_to("/"), ignore_dangling_symlinks=True, dirs_exist_ok=True)


def _build_base(release):
    def build(folder):
        (folder / "sources.list").write_text("\n".join(_sources(release)) + "\n")
        _run(
            *("unshare", "--mount", "mmdebstrap", "--mode=root", "--variant=apt"),
            f"--include={','.join(_BASE_PACKAGES)}",
            *(f"--dpkgopt={option}" for option in _DPKG_OPTIONS),
            *("--aptopt", 'APT::Install-Recommends "false"'),
            *("--aptopt", _run("apt-config", "dump", "Acquire")),
            *("", str(folder / "root"), str(folder / "sources.list")),
        )
        etc = folder / "root/etc"
        for source in [etc / "apt/sources.list", *etc.glob("apt/sources.list.d/*")]:
            source.unlink(missing_ok=True)
        (etc / "apt/apt.conf.d/99mmdebstrap").write_text('APT::Install-Recommends "false";\n')
        (etc / "hostname").write_text("throwaway\n")
        (etc / "hosts").write_text("127.0.0.1\tlocalhost\n127.0.1.1\tthrowaway\n")
        (etc / "resolv.conf").write_text("")
        (policy := folder / "root/usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
        policy.chmod(0o755)
        if release and _SYSTEM_PYTHON:
            _copy_system_python(folder / "root")

    return _cached("base", (release or Path("/etc/debian_version").read_text(), _BASE_PACKAGES, _DPKG_OPTIONS), build)


def _build_layer(base, packages, release):
    def build(folder):
        with DebianRoot(release=release, _keep_changes_in=folder) as root:
            root.install(*packages)

    return _cached("layer", (base.name, sorted(packages)), build)


def _download(base, packages):
    """A flat apt repository of what the base needs in order to install `packages`."""
    codename = re.search(r"^VERSION_CODENAME=(\w+)", (base / "root/usr/lib/os-release").read_text(), re.MULTILINE)[1]

    def build(folder):
        settings = {
            "Dir::Etc::sourcelist": base / "sources.list",
            "Dir::Etc::sourceparts": "-",
            "Dir::Etc::preferencesparts": "-",
            "Dir::State::status": base / "root/var/lib/dpkg/status",
            "Dir::State::lists": base / "lists",
            "Dir::Cache::pkgcache": base / "pkgcache.bin",
            "Dir::Cache::srcpkgcache": base / "srcpkgcache.bin",
            "Dir::Cache::archives": folder,
            "Debug::NoLocking": "true",
        }
        apt = ["apt-get", "-qy", *(f"-o{key}={value}" for key, value in settings.items())]
        for each in (base / "lists", folder):
            (each / "partial").mkdir(parents=True, exist_ok=True)
        with open(base / "lists.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            _run(*apt, "update")
            _run(*apt, "install", "--download-only", "--no-install-recommends", *packages)
        stanzas = [
            f"{_run('dpkg-deb', '--field', deb)}Filename: ./{deb.name}\nSize: {deb.stat().st_size}\n"
            f"SHA256: {hashlib.sha256(deb.read_bytes()).hexdigest()}\n"
            for deb in sorted(folder.glob("*.deb"))
        ]
        (folder / "Packages").write_bytes(index := "\n".join(stanzas).encode())
        (folder / "Release").write_text(
            f"Codename: {codename}\nDate: {email.utils.formatdate(10**9, usegmt=True)}\n"
            f"SHA256:\n {hashlib.sha256(index).hexdigest()} {len(index)} Packages\n"
        )

    return _cached("offers/offer", (base.name, codename, sorted(packages)), build)
