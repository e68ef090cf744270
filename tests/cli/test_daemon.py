import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

DAEMON = """
import logging, os, signal, sys, time
from natron.cli import daemon, flags
from natron.errors import CommandError, NatronError

line = flags.parse("master", sys.argv[1:])
opts = line.load_config("master")
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
try:
    with daemon.running(line, opts) as ready:
        if opts.get("broken"):
            raise CommandError("Port in use")
        logging.error("uid %s", os.getuid())
        open(opts.paths.state + "/proof", "w").close()
        ready()
        time.sleep(60)
except NatronError as error:
    sys.exit(str(error))
"""


@pytest.fixture
def root():
    with tempfile.TemporaryDirectory() as folder:  # Other users cannot enter tmp_path.
        os.chmod(folder, 0o755)
        pid_file = Path(folder, "var/run/natron/master.pid")
        yield Path(folder)
        if pid_file.exists() and pid_file.read_text():
            os.kill(int(pid_file.read_text()), signal.SIGKILL)


def start(root, *flags, config=""):
    (root / "master").write_text(f"root_dir: {root}\n{config}")
    argv = [sys.executable, "-c", DAEMON, "-c", root, "-d", *flags]
    return subprocess.run(argv, capture_output=True, text=True, check=False)


def test_one_daemon_runs_survives_a_hangup_and_removes_its_pid_file(root):
    assert start(root).returncode == 0
    pid_file = root / "var/run/natron/master.pid"
    pid = int(pid_file.read_text())
    os.kill(pid, signal.SIGHUP)
    second = start(root)
    assert second.returncode == 1 and f"already running as process {pid}" in second.stderr
    os.kill(pid, signal.SIGTERM)
    while pid_file.exists():
        time.sleep(0.02)


def test_a_failed_start_is_reported_by_the_command_and_in_the_log(root):
    done = start(root, config="broken: True")
    assert (done.returncode, done.stderr) == (1, "Port in use\n")
    assert "Port in use" in (root / "var/log/natron/master").read_text()


@pytest.mark.system
def test_root_is_given_up(root):
    assert start(root, "-u", "nobody").returncode == 0
    uid = (root / "var/lib/natron/master/proof").stat().st_uid
    assert uid != 0 and f"uid {uid}" in (root / "var/log/natron/master").read_text()
