"""Run `make demo` and `make test` in a clean Debian root that has only what the README lists, as an ordinary user.

    python -m tests.by_hand.plain_clone [PYTEST_ARGUMENTS]

The root has no network, so the packages are downloaded first and offered from local folders.
"""

import shlex
import subprocess
import sys
import tempfile

from tests.support.chroot import DebianRoot
from tests.support.debs import PROJECT


def main(folder, arguments):
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--wheel-dir", folder]
    wanted = ["hatchling", "editables", f"{PROJECT}[dev]"]
    subprocess.run([*pip, "--constraint", PROJECT / "requirements.lock", *wanted], check=True)
    subprocess.run(["git", "-C", PROJECT, "archive", "--output", f"{folder}/clone.tar", "HEAD"], check=True)
    with DebianRoot("python3-venv", "make", folders=[folder]) as root:
        root.sh(f"cp -r {folder} /wheels; chmod -R a+rX /wheels; chmod 1777 /tmp; useradd -m ann")
        root.write("/etc/pip.conf", "[global]\nno-index = true\nfind-links = /wheels\n")
        commands = (
            f"mkdir clone; cd clone; tar -xf /wheels/clone.tar; make demo; make test TESTS={shlex.quote(arguments)}"
        )
        said = root.sh(f"runuser -l ann -c {shlex.quote(f'set -e; {commands}')} 2>&1")
    print(said)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder, shlex.join(sys.argv[1:]))
