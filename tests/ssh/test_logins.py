"""Passwords and sudo need accounts, so both ends run in the throwaway root."""

import json
import os
import sys

import pytest

from tests.support.chroot import DebianRoot
from tests.support.master import NATRON

pytestmark = pytest.mark.system
PASSWORD = "it's a $ecret"


@pytest.fixture(scope="module")
def root():
    with DebianRoot("openssh-server", "openssh-client", "sudo") as root:
        root.write("/tmp/accounts", f"ops:{PASSWORD}\n")
        root.write("/etc/sudoers.d/ops", "ops ALL=(ALL) ALL\n", 0o440)
        root.sh("useradd -ms /bin/bash ops; chpasswd </tmp/accounts")
        root.sh("echo 'echo Welcome' >/home/ops/.bashrc; service ssh start")
        yield root


def ssh(root, words, **host):
    entry = {"host": "127.0.0.1", "user": "ops", "python": os.path.realpath(sys.executable)} | host
    root.write("/etc/natron/roster", json.dumps({"box": entry}))
    return json.loads(root.sh(f"{NATRON} ssh -i --out=json box {words} 2>/dev/null || true"))["box"]


def test_a_password_logs_in_and_answers_sudo(root):
    assert ssh(root, "cmd.run whoami", passwd=PASSWORD, sudo=True) == "root"
    assert "Permission denied" in ssh(root, "test.ping", passwd="wrong")
    assert "sudo refused the password" in ssh(root, "test.ping", passwd=PASSWORD, sudo=True, sudo_passwd="wrong")


def test_a_deployed_key_replaces_the_password_except_for_sudo(root):
    root.sh("ssh-keygen -q -t ed25519 -N '' -f /tmp/key")
    for _ in range(2):
        ssh(root, "--key-deploy -r true", passwd=PASSWORD, priv="/tmp/key")
    assert ssh(root, "-r 'grep -c . .ssh/authorized_keys'", priv="/tmp/key")["stdout"] == "Welcome\n1\n"
    assert "password is required" in ssh(root, "test.ping", priv="/tmp/key", sudo=True)
