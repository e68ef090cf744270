"""The states that check the machine, and the one that ends processes."""

import os
import socket
import subprocess
import sys
import uuid

import pytest

from natron.builtin import ps


@pytest.fixture
def sleeper():
    """A process that ignores SIGHUP, and a word that only its command line has."""
    word, code = (
        uuid.uuid4().hex,
        "import signal, time; signal.signal(1, signal.SIG_IGN); print(flush=True); time.sleep(99)",
    )
    with subprocess.Popen([sys.executable, "-Sc", code, word], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process, word
        process.kill()


def test_a_process_is_found_and_ended(sandbox, sleeper):
    process, word = sleeper
    assert sandbox.state("status.process", word)["data"] == str(process.pid)
    assert sandbox.state("process.absent", word, user="nobody")["changes"] == {}
    assert sandbox.state("process.absent", word)["changes"] == {"killed": [process.pid]}
    assert process.poll() == -15 and sandbox.state("status.process", word)["result"] is False


def test_a_process_that_outlives_the_signal_is_a_failure(sandbox, sleeper, monkeypatch):
    monkeypatch.setattr(ps, "_EXIT_WAIT", 0)
    result = sandbox.state("process.absent", sleeper[1], signal=1)
    assert result["result"] is False and str(sleeper[0].pid) in result["comment"]


def test_what_started_the_job_is_spared(sandbox):
    command = " ".join(ps.psutil.Process(os.getppid()).cmdline())
    assert os.getppid() not in sandbox.state("process.absent", command, test=True)["changes"].get("killed", ())


@pytest.mark.parametrize(
    ("limits", "holds"), [({"maximum": "2.5"}, True), ({"maximum": 0}, False), ({"minimum": 3}, False)]
)
def test_the_load(sandbox, monkeypatch, limits, holds):
    monkeypatch.setattr(os, "getloadavg", lambda: (9.0, 2.0, 9.0))
    result = sandbox.state("status.loadavg", "5-min", **limits)
    assert (result["result"], result["data"]) == (holds, 2.0)


def test_a_port_is_reached_or_not(sandbox):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        assert sandbox.state("firewall.check", "127.0.0.1", port=port)["result"] is False
        listener.listen()
        assert sandbox.state("firewall.check", "127.0.0.1", port=port)["result"] is True
