"""Undo of packages, accounts, crontabs and services, on a real Debian."""

import pytest

from tests.support.chroot import DebianRoot
from tests.support.packages import DEBS, build_deb, index_debs

pytestmark = pytest.mark.system

SCRIPT = """
    #!/bin/sh
    ### BEGIN INIT INFO
    # Provides: app
    # Required-Start:
    # Required-Stop:
    # Default-Start: 2 3 4 5
    # Default-Stop: 0 1 6
    ### END INIT INFO
    case $1 in
        start|restart) cp /etc/app.conf /run/app.loaded ;;
        stop) rm -f /run/app.loaded ;;
        status) test -e /run/app.loaded || exit 3 ;;
    esac
"""
SERVICE = """
    /etc/app.conf: {file.managed: [contents: %s]}
    /etc/init.d/app: {file.managed: [source: salt://app.init, mode: '0755']}
    app: {service.running: [enable: true, watch: [/etc/app.conf]]}
"""


@pytest.fixture(scope="module")
def root():
    with DebianRoot("cron") as root:
        for name in ("tool", "retired"):
            build_deb(root, name, "1.0")
        index_debs(root)
        root.write("/etc/apt/sources.list", f"deb [trusted=yes] file:{DEBS} ./\n")
        root.sh("apt-get update; apt-get install -y retired; useradd -m ann -s /bin/sh; echo '@daily old' | crontab -")
        root.write("/sandbox/states/app.init", SCRIPT)
        yield root


def apply(root, sls):
    results = root.apply(sls)
    assert all(result["result"] for result in results.values()), results
    return root.call("journal.runs")[0]["jid"]


def test_packages_accounts_and_crontabs_go_back(root):
    facts = "cat /etc/passwd /etc/group; crontab -l; ls /usr/share"
    before = root.sh(facts)
    apply(root, """
        tool: pkg.installed
        retired: pkg.removed
        ops: group.present
        bob: {user.present: [groups: [ops]]}
        ann: {user.present: [shell: /bin/false]}
        jobs: {cron.present: [names: [one, two], minute: 5]}
    """)  # fmt: skip
    assert root.sh(facts) != before
    assert [step for step in root.call("journal.undo", "last")["steps"] if step["outcome"] != "done"] == []
    assert root.sh(facts) == before


def test_a_service_is_restarted_on_its_restored_config_and_stopped_before_its_script_goes(root):
    first, second = apply(root, SERVICE % "one"), apply(root, SERVICE % "two")
    assert root.call("journal.undo", second)["status"] == "undone"
    assert root.sh("cat /run/app.loaded").strip() == "one"
    assert root.call("journal.undo", first)["status"] == "undone"
    assert not root.sh("find /run /etc -name 'app*' -maxdepth 2 -o -name 'S??app'").strip()


def test_an_account_that_a_later_run_changed_is_not_removed(root):
    made = apply(root, "cy: user.present")
    changed = apply(root, "cy: {user.present: [fullname: Cy]}")
    [step] = root.call("journal.undo", made)["steps"]
    assert (step["outcome"], step["reason"]) == ("edited", f"job {changed} has changed the user cy since")
    assert root.sh("id cy")


def apply_as_planned(root, sls, meanwhile="true"):
    root.write("/sandbox/states/planned.sls", sls)
    plan = root.call("state.plan", "planned", save=True)["plan"]
    root.sh(meanwhile)
    return root.call("state.apply_plan", plan)


def test_a_plan_may_change_what_its_own_account_brings(root):
    results = apply_as_planned(root, """
        dee: user.present
        /home/dee/.bashrc: {file.managed: [contents: mine, user: dee]}
        /home/dee/.profile: {file.append: [text: more]}
        /home/dee/.bash_logout: file.absent
    """)  # fmt: skip
    assert all(each["result"] and each["changes"] for each in results.values()), results
    assert root.sh("ls -A /home/dee").split() == [".bashrc", ".profile"]


@pytest.mark.parametrize("is_during", [False, True])
def test_a_crontab_that_differs_makes_a_plan_stale(root, is_during):
    edit = f"echo @daily {is_during} | crontab -"
    sls = f"'{edit if is_during else ':'}': cmd.run\nplanned: {{cron.present: [minute: 1]}}"
    assert "no longer holds" in str(apply_as_planned(root, sls, ":" if is_during else edit))
    assert "planned" not in root.sh("crontab -l")
