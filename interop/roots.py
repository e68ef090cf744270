"""Puts an extension into a throwaway root, and starts servers there."""

import subprocess

from natron.data.published import offers
from natron.testing import Sandbox
from tests.support.chroot import CACHE, _cached
from tests.support.master import NATRON, until


def extend(root, name, *options):
    """Install the version that the table was read from. A root has no network, so that is done outside, and cached."""
    [version] = {each.version for each in offers() if each.extension == name}

    def install(folder):
        argv = [NATRON, "extension", "-c", Sandbox(folder).config_dir, "install", f"{name}=={version}", *options]
        subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)

    folder = _cached("offers/extension", (name, version, options), install)
    [home] = folder.glob(f"**/extensions/*/saltext-{name}")
    inside = f"/sandbox/{home.relative_to(folder)}"
    root.sh(f"mkdir -p $(dirname {inside}); ln -s /.offers/{home.relative_to(CACHE / 'offers')} {inside}")
    return inside


def start(root, port, command):
    """Start a server, and wait until it listens."""
    root.sh(f"{command} >/tmp/{port}.log 2>&1 & echo $! >/tmp/{port}.pid")

    def listening():
        assert root.succeeds(f"kill -0 $(cat /tmp/{port}.pid)"), root.read(f"/tmp/{port}.log")
        return root.succeeds(f"ss -Hltn sport = :{port} | grep .")

    until(listening)


def check_table(root, name):
    """Each family that loads here has all that the table of published names promises, and at least one loads."""
    listers = {"modules": "sys.list_functions", "states": "sys.list_state_functions"}
    loaded = 0
    for offer in (each for each in offers() if each.extension == name and each.kind in listers):
        if found := {each.partition(".")[2] for each in root.call(listers[offer.kind], offer.family)}:
            assert offer.members <= found, f"{offer.family} lacks {sorted(offer.members - found)}"
            loaded += 1
    assert loaded
