"""`publisher_acl` through the real commands, run by real accounts in a throwaway root."""

import json
import shlex
from pathlib import Path

import pytest

from tests.support.chroot import DebianRoot, shared_folders
from tests.support.master import NATRON, until

pytestmark = pytest.mark.system

MASTER = {
    "interface": "127.0.0.1",
    "auto_accept": True,
    "timeout": 60,
    "publisher_acl": {
        "alice": ["test.ping", {"@runner": ["test.arg"]}],
        "ops%": [{"web*": ["test.echo"]}],
        "eve": [".*"],
    },
    "publisher_acl_blacklist": {"users": ["eve"]},
}


@pytest.fixture(scope="module")
def natron():
    with DebianRoot() as root:
        root.sh(
            "groupadd ops; useradd -m alice; useradd -m -G ops bob; useradd -m eve; useradd -m dan; mkdir /etc/natron"
        )
        # The interpreter may be mounted below a home folder, which is the throwaway root's own.
        above = {str(parent) for folder in shared_folders() for parent in Path(folder).parents}
        root.sh(f"chmod o+x {shlex.join(above)} || true")
        root.write("/etc/natron/master", json.dumps(MASTER))
        root.write(
            "/etc/natron/minion", json.dumps({"id": "web1", "master": "127.0.0.1", "enable_fqdns_grains": False})
        )
        for daemon in ("master", "minion"):
            root.sh(f"{NATRON} {daemon} -d")
        until(lambda: root.succeeds(f"{NATRON} exec web1 test.ping"))

        def run(user, command):
            script = shlex.quote(f"cd; {NATRON} {command} --out=txt 2>&1; echo $?")
            text, _, status = root.sh(f"runuser -u {user} -- sh -c {script}").rpartition("\n")
            return int(status), text

        yield run


@pytest.mark.parametrize(
    ("user", "command", "printed"),
    [
        ("alice", "exec web1 test.ping", "web1: True"),
        ("alice", "run test.arg 7", "args: [7]"),
        ("bob", "exec web1 test.echo hello", "web1: hello"),
    ],
)
def test_a_user_runs_what_is_listed(natron, user, command, printed):
    status, text = natron(user, command)
    assert status == 0 and printed in text, text


@pytest.mark.parametrize(
    ("user", "command", "reason"),
    [
        ("alice", "exec web1 test.echo hello", "The user alice may not run test.echo"),
        ("alice", "run manage.up", "may not call the runner function manage.up"),
        ("alice", "key -d web1 -y", "may not call the wheel function"),
        ("alice", "cp web1 /etc/hostname /tmp/copy", "may not run cp.recv"),
        ("eve", "exec web1 test.ping", "publisher_acl_blacklist forbids the user eve"),
        ("dan", "exec web1 test.ping", "The user dan may not run test.ping"),
    ],
)
def test_anything_else_is_refused_by_name(natron, user, command, reason):
    status, text = natron(user, command)
    assert status != 0 and reason in text, text
