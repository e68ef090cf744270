import json

import pytest

from tests.support.chroot import DebianRoot
from tests.support.debs import build_natron_deb, wait_in

pytestmark = pytest.mark.system


def test_the_package_installs_upgrades_itself_in_a_state_and_purges(tmp_path):
    deb = build_natron_deb(tmp_path)
    with DebianRoot("python3", folders=[tmp_path]) as root:
        root.sh(f"rm -f /usr/sbin/policy-rc.d; dpkg -i {deb}")
        assert root.sh("ls /run/natron /etc/rc2.d/S*natron* 2>/dev/null || true").strip() == ""
        root.write("/etc/natron/master", "auto_accept: true\n")
        root.write("/etc/natron/minion.d/own.conf", "id: box\nmaster: 127.0.0.1\n")
        root.sh("for role in master minion; do update-rc.d natron-$role enable; service natron-$role start; done")
        wait_in(root, "/usr/bin/natron exec box test.ping")

        root.sh(f"""
            mkdir -p /srv/salt; dpkg-deb -R {deb} /tmp/next
            sed -i 's/^Version: .*/Version: 99.0/' /tmp/next/DEBIAN/control
            sed -i 's/^__version__ = .*/__version__ = "99.0"/' /tmp/next/usr/lib/natron/lib/*/*/natron/__init__.py
            dpkg-deb -Znone -b /tmp/next /srv/salt/next.deb
        """)
        root.write("/srv/salt/upgrade.sls", "natron: {pkg.installed: [sources: [natron: 'salt://next.deb']]}")
        jid = root.sh("/usr/bin/natron exec --async box state.apply upgrade").split()[-1]
        wait_in(root, f"/usr/bin/natron run jobs.lookup_jid {jid} --out=json | grep __id__")
        [state] = json.loads(root.sh(f"/usr/bin/natron run jobs.lookup_jid {jid} --out=json"))["box"].values()
        assert (state["result"], state["changes"]["natron"]["new"]) == (True, "99.0")
        wait_in(root, "/usr/bin/natron exec box grains.get natronversion | grep 99.0")
        assert root.sh("cat /etc/natron/master").strip() == "auto_accept: true"

        root.sh("rm /etc/natron/minion.d/own.conf; dpkg --purge natron")
        assert root.sh("find /etc /usr /var /run -xdev -name '*natron*' -prune").strip() == ""
        wait_in(root, "! grep -qa '/usr/bin/natro[n]' /proc/[0-9]*/cmdline")
