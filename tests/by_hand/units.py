"""The Debian package's units under real systemd, in a QEMU guest: `pytest tests/by_hand/units.py`."""

import json
import tempfile

import pytest

from tests.support.debs import build_natron_deb
from tests.support.guest import DebianGuest

pytestmark = [pytest.mark.system, pytest.mark.timeout(1800)]


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as path:  # The guest empties /tmp as it boots.
        yield path


def test_each_step_works_as_soon_as_the_unit_before_it_has_started(folder):
    deb = build_natron_deb(folder)
    with DebianGuest("python3", folders=[folder]) as guest:
        guest.sh(f"dpkg -i {deb}; mkdir -p /srv/pillar")
        guest.write("/etc/natron/minion", "id: box\nmaster: 127.0.0.1\n")
        guest.write("/etc/natron/proxy", "master: 127.0.0.1\n")
        guest.write("/srv/pillar/top.sls", "base: {switch: [switch]}")
        guest.write("/srv/pillar/switch.sls", "proxy: {proxytype: dummy}")

        def ask(*words):
            return json.loads(guest.sh(f"/usr/bin/natron exec --static --out=json -t 120 {' '.join(words)}"))

        guest.sh("for unit in master minion proxy@switch; do systemctl start natron-$unit; done")
        guest.sh("/usr/bin/natron key -y -a box,switch")
        assert ask("-L box,switch test.ping") == {"box": True, "switch": True}
        assert ask("box service.restart natron-minion") == {"box": True}
        guest.sh("systemctl restart natron-master")
        assert ask("-L box,switch test.ping") == {"box": True, "switch": True}
        guest.sh("systemctl stop natron-master natron-minion natron-proxy@switch")
        assert "natron" not in guest.sh("systemctl --failed")
