"""Follow the README in a clean Debian root, from no Python to a first highstate, and time it.

    python -m tests.by_hand.new_user

The root has no network, so the packages are downloaded first and offered from local folders. That is not timed.
"""

import re
import subprocess
import sys
import tempfile
import time

from tests.support.chroot import DebianRoot
from tests.support.debs import PROJECT


def main(wheels):
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", "--python-version=3.11"]
    subprocess.run(
        [*pip, "--dest", wheels, "--constraint", PROJECT / "requirements.lock", "hatchling", PROJECT], check=True
    )
    section = (PROJECT / "README.md").read_text().partition("## Install")[2].partition("\n## ")[0]
    with DebianRoot(folders=[wheels]) as root:
        root.offer("python3-venv")
        root.write("/etc/pip.conf", f"[global]\nno-index = true\nfind-links = {wheels}\n")
        root.sh(f"mkdir /clone; tar -C {PROJECT} --exclude='./.?*' --exclude=__pycache__ -c . | tar -C /clone -x")
        began = time.monotonic()
        for commands in re.findall(r"```sh\n(.*?)```", section, re.S):
            said = root.sh(f"export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin; cd /clone\n{commands}")
        print(said)
        assert "Managed by Natron" in root.read("/etc/motd")
        print(f"From nothing to a first highstate in {time.monotonic() - began:.0f} seconds")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
