"""The largest fleet of real Salt minions that answers on this machine, and then as many real Natron minions.

Minions are added until one `test.ping` to all of them fails, or only a quarter of the memory is left, which the
processes of a job need. Exits with 1 if Salt is ahead in anything.
"""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import psutil
from harness import Report, Site, WrongAnswerError, median_seconds, memory_mib, parser, wait_for

BATCH = 20
"""Minions that start together. More would starve Salt's master of processor time."""
STEP = 40
PATIENCE = 400


class Figures(NamedTuple):
    size: int
    master_memory: float
    minion_memory: float
    ping: float
    list_keys: float
    match_grain: float


def has_room() -> bool:
    memory = psutil.virtual_memory()
    return memory.available > memory.total / 4


def wait_for_answers(site: Site, names: list[str]) -> None:
    silent = set(names)

    def ask() -> bool:
        answers = site.run("salt", "master", "--static", "-t", "30", "-L", ",".join(silent), "test.ping")
        if isinstance(answers, dict):
            silent.difference_update(name for name, answer in answers.items() if answer is True)
        return not silent

    wait_for(ask, f"{len(names)} minions", PATIENCE)


def add_minions(site: Site, names: list[str]) -> None:
    for first in range(0, len(names), BATCH):
        for name in names[first : first + BATCH]:
            site.start(name, "minion", grains={"role": "db" if name.endswith("0") else "web"})
        wait_for_answers(site, names[first : first + BATCH])


def measure(site: Site, names: list[str]) -> Figures:
    """One run of each, since Salt's can take minutes."""

    def seconds(work: Callable[[], Any], is_right: Callable[[Any], bool]) -> float:
        return median_seconds(work, is_right, 1, warm_up=False)

    everyone, databases = dict.fromkeys(names, True), {name for name in names if name.endswith("0")}
    ping = seconds(lambda: site.exec("*", "test.ping"), lambda answers: answers == everyone)
    keys = seconds(lambda: site.run("salt-key", "master"), lambda keys: set(keys["minions"]) == set(names))
    preview = ("salt", "master", "--preview-target", "-G", "role:db")
    grain = seconds(lambda: site.run(*preview), lambda found: set(found) == databases)
    minions = statistics.median(memory_mib(site.daemons[name].pid) for name in names)
    return Figures(len(names), memory_mib(site.daemons["master"].pid), minions, ping, keys, grain)


def largest_fleet(site: Site, most: int) -> Figures:
    """Grow the fleet, and leave it at the last size that worked."""
    site.start("master", "master")
    reached: list[Figures] = []
    for size in range(STEP, most + 1, STEP):
        names = names_of(size)
        try:
            add_minions(site, names[-STEP:])
            reached.append(measure(site, names))
        except (WrongAnswerError, TimeoutError) as error:
            if not reached:
                raise
            print(f"Failed with {size} minions: {error}", flush=True)
            for name in site.daemons.keys() & names[-STEP:]:
                site.stop(name)
            break
        print(reached[-1], flush=True)
        if not has_room():
            break
    return reached[-1]


def names_of(size: int) -> list[str]:
    return [f"m{number}" for number in range(size)]


def seconds_to_recover(site: Site, size: int) -> float:
    """From killing the master until every minion has answered its successor, or `PATIENCE` has run out."""
    site.stop("master")
    stopped = time.perf_counter()
    site.start("master", "master")
    try:
        wait_for_answers(site, names_of(size))
    except TimeoutError as error:
        print(f"After the restart: {error}", flush=True)
    return time.perf_counter() - stopped


def main() -> int:
    arguments = parser(__doc__, salt=True)
    arguments.add_argument("--most", type=int, default=1000, help="stop at this many minions, even if all is well")
    options, report = arguments.parse_args(), Report()
    with Site(options.salt) as site:
        salt = largest_fleet(site, max(options.most, STEP))
        salt_recovery = seconds_to_recover(site, salt.size)
    with Site() as site:
        ours = largest_fleet(site, salt.size)
        recovery = seconds_to_recover(site, ours.size)
    report.at_least("Real minions", "", ours.size, salt.size)
    report.ratio("Master memory", "MiB", ours=ours.master_memory, peer=salt.master_memory, goal=1)
    report.ratio("Memory of each minion", "MiB", ours=ours.minion_memory, peer=salt.minion_memory, goal=1)
    report.ratio("test.ping", "s", ours=ours.ping, peer=salt.ping, goal=1)
    report.ratio("Listing keys, from a shell", "s", ours=ours.list_keys, peer=salt.list_keys, goal=1)
    report.ratio("Matching a grain, from a shell", "s", ours=ours.match_grain, peer=salt.match_grain, goal=1)
    report.ratio("All answer after the master is killed", "s", ours=recovery, peer=salt_recovery, goal=1)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
