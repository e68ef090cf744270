import os
import pty
from pathlib import Path

import pytest

from tests.support.calls import answer, answers
from tests.support.chroot import DebianRoot
from tests.support.master import until


@answers(
    {
        "cmd.run_stderr 'echo out; echo err >&2' python_shell=True": "err",
        "cmd.script_retcode salt://script 3": 3,
        "cmd.which_bin '[not-installed, /bin/sh]'": "/bin/sh",
    }
)
def test_answers(sandbox, line, expected):
    sandbox.write("states/script", "#!/bin/sh\nexit $1\n")
    assert answer(sandbox, line) == expected


def test_code_and_background_commands(sandbox):
    done = sandbox.call("cmd.exec_code_all", "sh", "echo $1; exit 2", args=["word"])
    assert (done["stdout"], done["retcode"]) == ("word", 2)
    pid = sandbox.call("cmd.run_bg", "echo $$ >made; mv made pid", str(sandbox.work), python_shell=True)["pid"]
    until((sandbox.work / "pid").exists)
    assert int((sandbox.work / "pid").read_text()) == pid


def test_shells_and_terminals(sandbox):
    assert sandbox.call("cmd.shells") == [
        line for line in Path("/etc/shells").read_text().splitlines() if line[:1] == "/"
    ]
    ours, theirs = pty.openpty()
    try:
        sandbox.call("cmd.tty", os.ttyname(theirs).removeprefix("/dev/").replace("/", ""), "hello")
        assert os.read(ours, 5) == b"hello"
    finally:
        os.close(ours)
        os.close(theirs)


@pytest.mark.system
def test_a_command_in_another_root_leaves_no_mounts():
    with DebianRoot("mount") as root:
        root.sh(
            "mkdir -p /srv/in/dev /srv/in/proc /srv/in/sys /srv/in/usr; cp -d /bin /lib* /srv/in; touch /srv/in/mark"
        )
        done = root.call("cmd.run_chroot", "/srv/in", "ls /mark /proc/self/cwd -d", binds=["/usr"])
        assert done["stdout"].split() == ["/mark", "/proc/self/cwd"], done
        assert "/srv/in" not in root.read("/proc/mounts")
