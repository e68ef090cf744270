"""Builds Natron's own Debian package, with no extras."""

import os
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[2]


def build_natron_deb(folder):
    argv = [PROJECT / "packaging/deb/build", folder, ""]
    subprocess.run(argv, env=os.environ | {"PYTHON": sys.executable}, check=True)
    [deb] = Path(folder).glob("natron_*.deb")
    return deb


def wait_in(root, condition):
    root.write("/tmp/condition", condition)
    root.sh("timeout 120 sh -c 'until sh /tmp/condition >/dev/null 2>&1; do sleep 0.3; done' || sh /tmp/condition")
