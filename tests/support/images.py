"""A second system inside a `DebianRoot`, for `root`, `chroot` and `jail` to name."""

import contextlib

from tests.support.chroot import DebianRoot, layers

IMAGE = "/mnt/image"
INSIDE = f"chroot {IMAGE}"
# Not every root has the program `mount`.
_MOUNT = f"""
import ctypes, os, sys

def mount(source, target, kind, flags=0, options=""):
    os.makedirs(target, exist_ok=True)
    assert ctypes.CDLL(None).mount(*map(str.encode, (source, target, kind)), flags, options.encode()) == 0, target

mount("tmpfs", "/mnt", "tmpfs")
os.mkdir("/mnt/upper"), os.mkdir("/mnt/work")
mount("overlay", "{IMAGE}", "overlay", options=f"lowerdir={{sys.argv[1]}},upperdir=/mnt/upper,workdir=/mnt/work")
bind_all = 0x5000
for folder in ("/dev", "/proc"):
    mount(folder, "{IMAGE}" + folder, "", bind_all)
"""


@contextlib.contextmanager
def root_with_image(*packages):
    """Both systems start alike, and neither sees what the other changes."""
    with DebianRoot(*packages, folders=layers(*packages).split(":")) as root:
        root.sh(f"{root.python} -S - {layers(*packages)}", _MOUNT)
        yield root
