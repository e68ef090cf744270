"""What the benchmarks share: a throwaway site on loopback, checked timings, and a report with goals.

A `Site` drives any folder of `salt*` commands, so Natron and Salt do the same work through the same code:

    options = parser(__doc__, salt=True).parse_args()
    report = Report()
    with Site() as natron, Site(options.salt) as salt:
        ...
        report.ratio("test.ping", "s", ours=..., peer=..., goal=8)
    sys.exit(report.finish())
"""

from __future__ import annotations

import argparse
import contextlib
import getpass
import json
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import psutil

T = TypeVar("T")
NATRON = Path(sys.executable).with_name("natron")
# Installed programs start from bytecode, so the benchmarks let them write it.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


class WrongAnswerError(Exception):
    """A fast wrong answer does not count."""


def parser(description: str | None, *, salt: bool = False) -> argparse.ArgumentParser:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the daemons are stopped too.
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if salt:
        made.add_argument("--salt", type=Path, required=True, metavar="BIN", help="the folder of Salt's commands")
    return made


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(probe: Callable[[], T], what: str, seconds: float = 300) -> T:
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}")
        time.sleep(0.2)
    return value


def median_seconds(
    work: Callable[[], T],
    is_right: Callable[[T], object],
    runs: int,
    prepare: Callable[[], object] | None = None,
    *,
    warm_up: bool = True,
) -> float:
    """The median wall time of `runs` runs, after one that warms the caches. Every answer is checked."""
    seconds = []
    for _ in range(runs + warm_up):
        if prepare:
            prepare()
        began = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - began)
        if not is_right(answer):
            raise WrongAnswerError(str(answer)[:500])
    return statistics.median(seconds[warm_up:])


def memory_mib(pid: int) -> float:
    """The proportional set size of a process and its descendants, so that shared pages count once."""
    parent, total = psutil.Process(pid), 0
    for process in (parent, *parent.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


class Site:
    """A temporary folder with `states/` and `pillar/`, and the daemons started in it. No `bin_dir` means Natron."""

    def __init__(self, bin_dir: Path | None = None) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True)
        self.root = Path(self._folder.name)
        self.bin = bin_dir or self.root / "bin"
        if bin_dir is None:
            subprocess.run([NATRON, "link", self.bin], check=True, stdout=subprocess.DEVNULL)
        self.port, self.publish_port = free_port(), free_port()
        self.daemons: dict[str, subprocess.Popen[bytes]] = {}
        self._roots = {
            "file_roots": {"base": [str(self.root / "states")]},
            "pillar_roots": {"base": [str(self.root / "pillar")]},
        }

    def __enter__(self) -> Site:
        return self

    def __exit__(self, *_: object) -> None:
        for name in list(self.daemons):
            self.stop(name)
        self._folder.cleanup()

    def write(self, path: str, text: str) -> Path:
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(textwrap.dedent(text).lstrip("\n"))
        return target

    def configure(self, name: str, role: str, **settings: Any) -> Path:
        """Write the config folder `name` for the role master, minion or proxy."""
        own = {"interface": "127.0.0.1", "ret_port": self.port, "auto_accept": True}
        if role != "master":
            own = {"id": name, "master": "127.0.0.1", "master_port": self.port}
        shared = {"root_dir": str(self.root / name), "user": getpass.getuser(), "enable_fqdns_grains": False}
        settings = shared | {"publish_port": self.publish_port} | self._roots | own | settings
        return self.write(f"{name}/{role}", json.dumps(settings)).parent

    def start(self, name: str, role: str, *arguments: str, **settings: Any) -> int:
        """Start a daemon, and give its process id."""
        argv = [self.bin / f"salt-{role}", "-c", self.configure(name, role, **settings), *arguments]
        quiet = subprocess.DEVNULL
        self.daemons[name] = subprocess.Popen(argv, env=ENVIRONMENT, start_new_session=True, stdout=quiet, stderr=quiet)
        return self.daemons[name].pid

    def stop(self, name: str) -> None:
        daemon = self.daemons.pop(name)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(daemon.pid, signal.SIGKILL)
        daemon.wait()
        self.kill_detached(name)

    def kill_detached(self, name: str) -> None:
        """Salt's proxy leaves a process behind for each job. They share its pages, and so hide its memory."""
        folder, session = f"-c {self.root / name} ", self.daemons[name].pid if name in self.daemons else None
        for process in psutil.process_iter(["cmdline"]):
            with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
                if folder in " ".join(process.info["cmdline"] or ()) and os.getsid(process.pid) != session:
                    process.kill()

    def run(self, program: str, name: str, *arguments: str) -> Any:
        """Run `program` with the config folder `name`. Gives its JSON answer, or its text if that is not JSON."""
        argv = [self.bin / program, "-c", self.root / name, "--out=json", *arguments]
        done = subprocess.run(argv, env=ENVIRONMENT, capture_output=True, text=True, timeout=900)
        try:
            return json.loads(done.stdout)
        except ValueError:
            return done.stdout + done.stderr

    def exec(self, target: str, *arguments: str, timeout: int = 120) -> Any:
        """Run a job through the master whose folder is `master`."""
        return self.run("salt", "master", "--static", "-t", str(timeout), target, *arguments)

    def wait_for_minions(self, names: list[str]) -> None:
        wait_for(lambda: self.exec("*", "test.ping", timeout=5) == dict.fromkeys(names, True), "the minions")


class Report:
    """Prints each row as it is measured. `finish` gives the exit status: 1 if any goal was missed."""

    def __init__(self) -> None:
        self._missed: list[str] = []

    def ratio(
        self,
        row: str,
        unit: str,
        *,
        ours: float,
        peer: float,
        goal: float,
        more_is_better: bool = False,
        name: str = "Salt",
    ) -> None:
        lead = ours / peer if more_is_better else peer / ours
        self._row(row, f"{ours:9.3f} {unit:5} {name} {peer:9.3f}  {lead:5.1f}x  goal {goal}x", lead >= goal)

    def at_most(self, row: str, unit: str, value: float, goal: float) -> None:
        self._row(row, f"{value:9.3f} {unit:5} goal at most {goal}", value <= goal)

    def at_least(self, row: str, unit: str, value: float, goal: float) -> None:
        self._row(row, f"{value:9.3f} {unit:5} goal at least {goal}", value >= goal)

    def note(self, row: str, unit: str, value: float) -> None:
        self._row(row, f"{value:9.3f} {unit}", True)

    def _row(self, row: str, figures: str, met: bool) -> None:
        print(f"{row:48} {figures}{'' if met else '  MISSED'}", flush=True)
        if not met:
            self._missed.append(row)

    def finish(self) -> int:
        print(f"Missed: {'; '.join(self._missed)}" if self._missed else "Every goal is met")
        return 1 if self._missed else 0
