"""Whether a command is about a fleet or this machine, with the usual folders, which only a throwaway root may have."""

import pytest

from tests.support.chroot import DebianRoot
from tests.support.master import NATRON

pytestmark = pytest.mark.system


def test_a_machine_is_a_masters_once_one_has_run_whatever_its_config_files():
    with DebianRoot("python3") as root:

        def said(words):
            return root.sh(f"{NATRON} {words} 2>&1 || true")

        root.write("/etc/natron/minion", "id: box\nmaster: 127.0.0.1\nmaster_port: 1\n")
        root.write("/etc/natron/master", "# As the package installs it.\n")
        assert "127.0.0.1" in said("explain pillar port")  # It asks its own master.
        assert "The journal has no run" in said("undo --local last")
        assert "No state run is under way on this machine" in said("watch")

        root.sh("rm /etc/natron/master; mkdir -p /var/lib/natron/master")
        assert "The master is not running" in said("rollout '*' test.ping")
