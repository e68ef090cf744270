"""Whether the daemons' memory holds over many jobs, and how soon an offline minion is named."""

from __future__ import annotations

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
from harness import Report, Site, WrongAnswerError, median_seconds, parser

from natron.config.load import load_config
from natron.wire.fleet import Fleet, local_fleet

# A mix of jobs that run in the daemon, in a worker, in a shell and in the state engine.
MIX = [
    *[("test.ping", [])] * 10,
    *[("grains.get", ["id"])] * 6,
    *[("cmd.run", ["true"])] * 3,
    ("state.apply", ["small"]),
]


def run_jobs(fleet: Fleet, count: int) -> None:
    def run(number: int) -> None:
        fun, args = MIX[number % len(MIX)]
        returned = fleet.returns("up", fun, args, kwargs={"queue": True} if fun == "state.apply" else {}, timeout=60)[
            "up"
        ]
        if returned.state != "done":
            raise WrongAnswerError(str(returned))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(count)))
    time.sleep(5)


def memory_mib(pid: int) -> float:
    """Resident memory of a daemon and its lasting children. Unlike a share of it, other processes do not affect it."""
    daemon = psutil.Process(pid)
    lasting = [each for each in daemon.children() if "natron.wire.child" not in each.cmdline()]
    return sum(each.memory_info().rss for each in (daemon, *lasting)) / 2**20


def main() -> int:
    arguments = parser(__doc__)
    arguments.add_argument("--jobs", type=int, default=20_000)
    count, report = arguments.parse_args().jobs, Report()
    with Site() as site:
        site.write("states/small.sls", "{{ grains.id }}: test.succeed_with_changes")
        daemons = {"master": site.start("master", "master"), "minion": site.start("up", "minion")}
        site.start("down", "minion")
        site.wait_for_minions(["up", "down"])
        site.stop("down")
        named = median_seconds(
            lambda: site.exec("*", "test.ping", timeout=30), lambda said: "Not connected" in str(said), 5
        )
        report.at_most("test.ping with an offline minion and -t 30", "s", named, 1)

        fleet = local_fleet(load_config("master", str(site.root / "master")).paths.socket)
        run_jobs(fleet, count // 10)
        warm = {name: memory_mib(pid) for name, pid in daemons.items()}
        run_jobs(fleet, count)
        for name, pid in daemons.items():
            report.note(f"{name} after warm-up", "MiB", warm[name])
            report.at_most(f"{name}'s growth over {count:,} jobs", "%", 100 * (memory_mib(pid) / warm[name] - 1), 10)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
