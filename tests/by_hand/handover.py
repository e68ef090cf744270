"""Move one host from Salt to Natron and back with the formula, with both masters and both minions running on it.

python -m tests.by_hand.handover --salt BIN
"""

import argparse
import json
import tempfile
from pathlib import Path

from tests.support.chroot import DebianRoot
from tests.support.debs import PROJECT, build_natron_deb, wait_in

INIT = """#!/bin/sh
### BEGIN INIT INFO
# Provides: NAME
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case $1 in
start) BIN/NAME -d </dev/null >/dev/null 2>&1 ;;
stop) start-stop-daemon --stop --oknodo --retry 30 --pidfile /run/NAME.pid ;;
status) start-stop-daemon --status --pidfile /run/NAME.pid ;;
esac
"""
# Only Natron has the grain natronversion, so each line says which agent wrote it.
TICK = "echo {{ 'natron' if grains.get('natronversion') else 'salt' }} >>/tmp/ticks"


def main(salt, scratch):
    deb = build_natron_deb(scratch)
    with DebianRoot("python3", "procps", "initscripts", "insserv", folders=[scratch, salt.parent]) as root:

        def apply(program, sls):
            results = json.loads(root.sh(f"{program} -t 300 --out=json --static box state.apply {sls} || true"))["box"]
            assert isinstance(results, dict) and all(each["result"] for each in results.values()), results
            return sum(bool(each["changes"]) for each in results.values())

        def only_ticks_of(agent):
            root.sh("sleep 5; : >/tmp/ticks")
            wait_in(root, "[ $(wc -l </tmp/ticks) -ge 3 ]")
            assert set(root.sh("cat /tmp/ticks").split()) == {agent}
            print(f"Only {agent} runs the schedule", flush=True)

        def through_a_restart(sls):
            jid = root.sh(f"/usr/bin/natron exec --async box state.apply {sls}").split()[-1]
            wait_in(root, f"/usr/bin/natron run jobs.lookup_jid {jid} --out=json | grep __id__")
            results = json.loads(root.sh(f"/usr/bin/natron run jobs.lookup_jid {jid} --out=json"))["box"]
            assert all(each["result"] for each in results.values()), results

        schedule = {"tick": {"function": "cmd.shell", "args": [TICK], "kwargs": {"template": "jinja"}, "seconds": 2}}
        root.write("/usr/sbin/runlevel", "#!/bin/sh\necho N 2\n", 0o755)  # Salt asks, and the root has no init.
        root.write("/etc/salt/master", "auto_accept: true\nworker_threads: 3\n")
        root.write("/etc/salt/minion", json.dumps({"id": "box", "master": "127.0.0.1", "schedule": schedule}))
        root.write("/srv/pillar/top.sls", "base: {'*': [natron]}")
        root.write("/srv/pillar/natron.sls", "natron: {deb: 'salt://natron.deb'}")
        root.write("/srv/salt/slow.sls", "'touch /tmp/began; sleep 15; touch /tmp/ended': cmd.run")
        root.write("/srv/salt/after.sls", "/tmp/ended: file.exists")
        root.sh(f"cp -r {PROJECT}/packaging/formula/natron /srv/salt; cp {deb} /srv/salt/natron.deb")
        for name in ("salt-master", "salt-minion"):
            root.write(f"/etc/init.d/{name}", INIT.replace("BIN/", f"{salt}/").replace("NAME", name), 0o755)
            root.sh(f"update-rc.d {name} defaults; service {name} start")
        wait_in(root, f"{salt}/salt box test.ping | grep True")

        assert apply(f"{salt}/salt", "natron.master,natron")
        assert not apply(f"{salt}/salt", "natron.master,natron")
        wait_in(root, "/usr/bin/natron exec box test.ping")
        assert not apply("/usr/bin/natron exec", "natron.master,natron")
        print("Salt installed Natron, and neither finds anything more to change", flush=True)
        only_ticks_of("salt")

        root.sh(f"{salt}/salt --async box state.apply slow")
        wait_in(root, "test -e /tmp/began")
        apply("/usr/bin/natron exec", "after")
        print("Natron waited for Salt's state run", flush=True)

        through_a_restart("natron.handover")
        only_ticks_of("natron")
        through_a_restart("natron.handback")
        wait_in(root, f"{salt}/salt box test.ping | grep True")
        only_ticks_of("salt")


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--salt", type=Path, required=True, metavar="BIN", help="the folder of Salt's commands")
    with tempfile.TemporaryDirectory() as folder:
        main(arguments.parse_args().salt, Path(folder))
