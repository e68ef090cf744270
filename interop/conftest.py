"""Published Salt extensions, installed by `natron extension install`, against real servers on loopback.

    .venv/bin/pytest interop

This needs root, a package index, micromamba, the packages of `.ci/packages.txt`, and these for compiling two libraries:
libldap-dev libsasl2-dev libvirt-dev pkg-config
"""

import os
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from natron.testing import Sandbox
from tests.support.master import until


@pytest.fixture
def root():
    """Shorter than pytest's own folders, for the servers' sockets."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def minion(root):
    return Sandbox(root / "minion")


@pytest.fixture(scope="session")
def conda_bin():
    tools = os.environ.get("NATRON_TOOLS") or Path.home() / ".cache/natron-tools"
    prefix = Path(tools, "vault-consul")
    if not (prefix / "bin/vault").exists():
        packages = ["vault=2.0.1", "consul=1.7.3"]
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *packages], check=True)
    return prefix / "bin"


@pytest.fixture
def serve(root):
    """Starts a server, and waits until it listens on a port."""
    servers = []

    def start(port, *argv):
        servers.append(server := subprocess.Popen(list(map(str, argv)), cwd=root, start_new_session=True))

        def listening():
            assert server.poll() is None, f"{argv[0]} exited"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        until(listening)

    yield start
    for server in servers:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
