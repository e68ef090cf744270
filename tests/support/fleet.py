"""A real master with real minion daemons, all under one folder and on loopback."""

import contextlib
import json
import os
import signal
import subprocess
import textwrap
from pathlib import Path

import psutil

from natron.config.load import load_config
from tests.support.master import NATRON, PATIENCE, RunningMaster, until


class RunningMinion:
    def __init__(self, root, name, port, **settings):
        self.name = name
        self.root = Path(root)
        self.config_dir = self.root / "conf"
        self.config_dir.mkdir(parents=True, exist_ok=True)
        self.settings = {
            "id": name,
            "root_dir": str(root),
            "master": "127.0.0.1",
            "master_port": port,
            "enable_fqdns_grains": False,
        }
        self.configure(**settings)
        self.paths = load_config("minion", str(self.config_dir)).paths
        self.process = None
        self._groups = []

    def configure(self, **settings):
        self.settings |= settings
        (self.config_dir / "minion").write_text(json.dumps(self.settings))

    def start(self, *wrapper):
        argv = [*wrapper, NATRON, "minion", "-c", self.config_dir]
        self.process = subprocess.Popen(argv, start_new_session=True)
        self._groups.append(self.process.pid)
        return self

    def start_as_proxy(self):
        (self.config_dir / "proxy").write_text(json.dumps(self.settings))
        argv = [NATRON, "proxy", "-c", self.config_dir, f"--proxyid={self.name}"]
        self.process = subprocess.Popen(argv, start_new_session=True)
        self._groups.append(self.process.pid)

    def stop(self, *, kill=False):
        """Signal the daemon alone, as an operator would."""
        (self.process.kill if kill else self.process.terminate)()
        return self.process.wait(PATIENCE)

    def remove(self):
        for group in self._groups:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
        if self.process:
            self.process.wait()

    def call(self, *args):
        argv = [NATRON, "call", "-c", self.config_dir, *args]
        return subprocess.run(argv, capture_output=True, text=True, timeout=PATIENCE)

    @property
    def log(self):
        path = Path(self.paths.log)
        return path.read_text() if path.exists() else ""

    def workers(self):
        [server] = psutil.Process(self.process.pid).children()
        return server.children()

    def peak_memory(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) << 10


class RunningFleet(RunningMaster):
    """Use it in a `with` block. Keys are accepted automatically unless `auto_accept=False` is given."""

    def __init__(self, root, **settings):
        super().__init__(root, **{"auto_accept": True} | settings)
        self.daemons = []

    def __exit__(self, *exception):
        self.remove_daemons()
        super().__exit__(*exception)

    def remove_daemons(self):
        while self.daemons:
            daemon = self.daemons.pop()
            daemon.remove()
            if self.process.poll() is None:
                self.fleet.wheel("key.delete", daemon.name)

    def new_daemon(self, name, **settings):
        """A minion that has not been started."""
        self.daemons.append(RunningMinion(self.root / "minions" / name, name, self.port, **settings))
        return self.daemons[-1]

    def add(self, name, **settings):
        """A minion that is running and answering."""
        daemon = self.new_daemon(name, **settings).start()
        self.wait_up(name)
        return daemon

    def wait_up(self, name):
        until(lambda: self.fleet.targets(name).get(name) and self.run(name, "test.ping").value is True)

    def write(self, path, text):
        """Write a dedented file under `states/` or `pillar/`."""
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(textwrap.dedent(text).lstrip("\n"))
        return target

    def run(self, name, fun, /, *args, **kwargs):
        """One minion's `Return`."""
        return self.fleet.returns(name, fun, args, kwargs=kwargs, timeout=PATIENCE)[name]

    def call(self, name, fun, /, *args, **kwargs):
        returned = self.run(name, fun, *args, **kwargs)
        assert returned.state == "done", returned
        return returned.value

    def begin(self, name, fun, /, *args, **kwargs):
        """Start a job, and give its id."""
        return self.fleet.start(name, fun, args, kwargs=kwargs).jid

    def stored(self, jid, name):
        """Wait for the return that a minion sends."""
        return until(lambda: next((r for r in self.fleet.stored(jid) if r.minion == name and r.answered), None))
