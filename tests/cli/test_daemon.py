import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import pytest

from natron.cli.demo.playground import free_port
from tests.support.master import NATRON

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


@pytest.mark.parametrize("command", [["master"], ["minion"], ["proxy", "--proxyid=a"], ["api"]], ids=" ".join)
def test_each_daemon_fails_its_command_if_it_cannot_start(tmp_path, command):
    """Each fault is one that shows only once the daemon has gone into the background."""
    (tmp_path / "api.crt").write_text("not a certificate")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        where = {"root_dir": str(tmp_path), "interface": "127.0.0.1", "ret_port": taken.getsockname()[1]}
        api = {"host": "127.0.0.1", "port": free_port(), "ssl_crt": str(tmp_path / "api.crt")}
        (tmp_path / "master").write_text(json.dumps(where | {"rest_cherrypy": api}))
        for role in ("minion", "proxy"):
            (tmp_path / role).write_text(f"root_dir: {tmp_path}\nmaster: 127.0.0.1\nstartup_states: some")
        done = subprocess.run([NATRON, *command, "-c", tmp_path, "-d"], capture_output=True, text=True, check=False)
    said = {"master": "Cannot listen", "api": "Cannot use the certificate"}.get(command[0], "startup_states")
    assert (done.returncode, said in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert list(tmp_path.rglob("*.pid")) == []


def test_the_api_serves_from_the_background(tmp_path):
    api = {"host": "127.0.0.1", "port": free_port(), "disable_ssl": True}
    (tmp_path / "master").write_text(json.dumps({"root_dir": str(tmp_path), "rest_cherrypy": api}))
    subprocess.run([NATRON, "api", "-c", tmp_path, "-d"], capture_output=True, check=True)
    try:
        assert "<title>Natron" in httpx.get(f"http://127.0.0.1:{api['port']}/console/", trust_env=False).text
    finally:
        os.kill(int((tmp_path / "var/run/natron/api.pid").read_text()), signal.SIGKILL)
