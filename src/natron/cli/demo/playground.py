"""The demo's folder and daemons."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from natron.api.settings import read_settings
from natron.cli.api import check_extra, invitation_link
from natron.config.load import load_config
from natron.data import yamldump
from natron.errors import CommandError, LinkError
from natron.wire.fleet import local_fleet
from natron.wire.from_operator import ListJobs

MINIONS = {"web1": "web", "web2": "web", "db1": "db"}
_MARK = ".natron-demo"
_NATRON = (sys.executable, "-P", "-m", "natron")
_PATIENCE = 60


class Playground:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.program = "natron" if shutil.which("natron") == sys.argv[0] else shlex.quote(os.path.abspath(sys.argv[0]))

    @classmethod
    def create(cls) -> Playground:
        root = Path(tempfile.mkdtemp(prefix="natron-demo-"))
        shutil.copytree(Path(__file__).with_name("tree"), root, dirs_exist_ok=True)
        root.chmod(0o700)
        (root / _MARK).touch()
        return cls(root)

    @classmethod
    def reopen(cls, folder: str) -> Playground:
        if not Path(folder, _MARK).is_file():
            raise CommandError(f"{folder} is not the folder of a demo, so nothing was stopped or deleted")
        return cls(Path(folder).absolute())

    def start(self) -> None:
        port = free_port()
        roots = {
            f"{kind}_roots": {"base": [str(self.root / name)]}
            for kind, name in (("file", "states"), ("pillar", "pillar"))
        }
        api = {
            "rest_cherrypy": {"host": "127.0.0.1", "port": free_port(), "disable_ssl": True},
            "netapi_enable_clients": ["local", "local_async", "local_batch", "runner", "runner_async", "wheel"],
        }
        self.launch("master", "master", {"interface": "127.0.0.1", "ret_port": port, **roots, **api})
        self.fleet = local_fleet(load_config("master", str(self.root / "master")).paths.socket)
        self.wait("the master", lambda: self.fleet.wheel("key.list_all"))
        for name, role in MINIONS.items():
            grains = {"role": role, "home": str(self.root / name / "srv")}
            self.launch("minion", name, {"id": name, "master": "127.0.0.1", "master_port": port, "grains": grains})
        self.wait("the minions' keys", lambda: len(self.fleet.wheel("key.list_all")["minions_pre"]) == len(MINIONS))

    def launch(self, command: str, name: str, settings: dict[str, Any] | None = None) -> None:
        """Start a daemon on the config folder `name`. With settings, write that config first."""
        folder = self.root / name
        if settings is not None:
            folder.mkdir()
            (folder / command).write_text(yamldump.dump({"root_dir": str(folder)} | settings), encoding="utf-8")
        with (folder / f"{command}.out").open("wb") as output:
            argv = [*_NATRON, command, "-c", str(folder)]
            subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True)

    def open_console(self) -> str:
        """Start the API, and give a link that logs in to the console once."""
        check_extra()
        settings = read_settings(load_config("master", str(self.root / "master")))
        self.launch("api", "master")
        self.wait("the API", lambda: _is_listening(settings.port))
        return invitation_link(self.fleet, settings, "demo")

    def wait_for_minions(self) -> None:
        self.wait("the minions", lambda: sum(self.fleet.targets("*").values()) == len(MINIONS))

    def wait(self, what: str, is_ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline and all(
            p.status() != psutil.STATUS_ZOMBIE for p in psutil.Process().children()
        ):
            with contextlib.suppress(LinkError):
                if is_ready():
                    return
            time.sleep(0.05)
        said = "".join(path.read_text(errors="replace") for path in self.root.glob("*/*.out"))
        raise CommandError(f"Gave up waiting for {what}\n{said}".strip())

    def show(self, caption: str, command: str, *arguments: str) -> None:
        """Run a command as an operator would type it."""
        print(f"\n{caption}\n$ natron {command} {shlex.join(arguments)}", flush=True)
        if status := subprocess.call([*_NATRON, command, "-c", str(self.root / "master"), *arguments]):
            raise CommandError(f"natron {command} ended with status {status}")

    def last_run_changed_something(self) -> bool:
        returns = self.fleet.stored(max(job["jid"] for job in self.fleet.follow(ListJobs())))
        return any(state["changes"] for each in returns for state in each.value.values())

    def remove(self) -> None:
        daemons = [
            process
            for process in psutil.process_iter(["cmdline"])
            if (words := process.info["cmdline"] or [])[1:4] == list(_NATRON[1:])
            and Path(words[-1]).parent == self.root
        ]
        for signal_name in ("terminate", "kill"):
            for process in daemons:
                with contextlib.suppress(psutil.NoSuchProcess):
                    getattr(process, signal_name)()
            _, daemons = psutil.wait_procs(daemons, timeout=5)
        shutil.rmtree(self.root)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
