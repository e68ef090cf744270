"""What each release stored must open whole in this one. `record.py` says how the archives are made."""

import json
from pathlib import Path

import pytest

from natron import __version__
from tests.support.chroot import DebianRoot
from tests.support.debs import wait_in
from tests.support.master import NATRON

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.gz"))


def test_this_release_has_been_recorded():
    assert f"{__version__}.tar.gz" in [each.name for each in ARCHIVES]


@pytest.mark.system
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_releases_store_keys_and_journal_still_work(archive):
    with DebianRoot() as root:

        def natron(words):
            return json.loads(root.sh(f"natron {words} --out=json"))

        root.write("/tmp/stored.tar.gz", archive.read_bytes())
        root.sh(f"ln -s {NATRON} /usr/bin/natron; tar -C / -xzf /tmp/stored.tar.gz; natron master -d")
        assert natron("run cache.grains box")["box"]["role"] == "web"
        assert natron("run mine.get box greeting") == {"box": "hello"}
        [state] = natron("run jobs.lookup_jid $(cat /srv/site/applied.jid)")["box"].values()
        assert state["changes"]["mode"] == "0600"

        root.sh("natron minion -d")
        wait_in(root, "natron run jobs.lookup_jid $(cat /srv/site/spooled.jid) | grep late")
        assert natron("exec box schedule.list return_yaml=False")["box"]["nightly"]["cron"] == "0 3 1 1 *"
        assert "load" in natron("exec box beacons.list return_yaml=False")["box"]
        assert natron("exec box data.get colour") == {"box": "green"}
        assert natron("exec box state.list_disabled") == {"box": ["frozen"]}
        assert natron("exec box drift.watched") == {"box": {"/srv/site/motd": "/srv/site/motd"}}

        root.sh("natron undo $(cat /srv/site/applied.jid) --yes")
        assert root.read("/srv/site/motd") == "old\n"

        root.sh("natron plan --apply /srv/site/later.plan")
        assert root.read("/srv/site/later") == "planned\n"

        root.write("/tmp/other/master", "root_dir: /tmp/other")
        assert natron("store -c /tmp/other restore /srv/site/backup.db")["rows"]["keys"] == 1
