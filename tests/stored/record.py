"""Record what this release stores, as `tests/stored/VERSION.tar.gz`. Run it once for each release, as root.

    python -m tests.stored.record

The keys in the archive were made for it, and protect nothing. An archive is never recorded again.
"""

import json
from pathlib import Path

from natron import __version__
from tests.support.chroot import DebianRoot
from tests.support.debs import wait_in
from tests.support.master import NATRON

FOR_EVER = 100 * 365 * 86400
MASTER = {"id": "hq", "keep_jobs_seconds": FOR_EVER, "keep_events_seconds": FOR_EVER}
MINION = {
    "id": "box",
    "master": "127.0.0.1",
    "grains": {"role": "web"},
    "grains_blacklist": ["*"],  # They would describe the machine that recorded it.
    "journal_keep_days": FOR_EVER // 86400,
    "drift": "report",
}
FILES = {
    "/etc/natron/master": json.dumps(MASTER),
    "/etc/natron/minion": json.dumps(MINION),
    "/srv/salt/motd.sls": "/srv/site/motd: {file.managed: [contents: new, mode: '0600']}",
    "/srv/salt/later.sls": "/srv/site/later: {file.managed: [contents: planned]}",
    "/srv/site/motd": "old\n",
}
WORK = """
    natron key --accept box --yes
    natron exec box test.ping
    natron exec --show-jid box state.apply motd | sed -n 's/^jid: //p' >/srv/site/applied.jid
    natron plan box later --save /srv/site/later.plan
    natron exec box schedule.add nightly function=test.ping cron='0 3 1 1 *'
    natron exec box beacons.add load '[{averages: {1m: [0, 9999]}}, {emitatstartup: false}]'
    natron exec box mine.send greeting mine_function=test.echo hello
    natron exec box data.update colour green
    natron exec box state.disable frozen
    natron exec box event.send site/recorded
    natron key --join-token --ttl 60
    natron store backup /srv/site/backup.db
    natron exec --async box cmd.shell 'touch /tmp/began; until [ -e /tmp/go ]; do sleep 0.1; done; echo late' >/tmp/said
    sed 's/.* //' /tmp/said >/srv/site/spooled.jid
"""


def stop(root, role):
    root.sh(f"kill $(cat /run/natron/{role}.pid)")
    wait_in(root, f"! test -e /run/natron/{role}.pid")


def main():
    archive = Path(__file__).with_name(f"{__version__}.tar.gz")
    with DebianRoot() as root:
        for path, text in FILES.items():
            root.write(path, text)
        root.sh(f"ln -s {NATRON} /usr/bin/natron; natron master -d; natron minion -d")
        wait_in(root, "natron key | grep box")
        root.sh(WORK)
        wait_in(root, "test -e /tmp/began")
        stop(root, "master")
        root.sh("touch /tmp/go; sleep 3")
        stop(root, "minion")
        root.sh("tar -C / -czf /tmp/stored.tar.gz etc/natron srv/salt srv/site var/lib/natron")
        with archive.open("xb") as file:
            file.write(root.read_bytes("/tmp/stored.tar.gz"))


if __name__ == "__main__":
    main()
