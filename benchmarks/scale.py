"""One master with thousands of emulated minions on loopback. Exits with 1 if a goal is missed.

It measures a tenth of the fleet first, to see how the costs grow. crowd.py puts Salt beside it.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from harness import ENVIRONMENT, Report, Site, WrongAnswerError, median_seconds, memory_mib, parser, wait_for

from natron.config.load import load_config
from natron.errors import LinkError
from natron.store import schema
from natron.store.database import replace_rows
from natron.store.engine import open_engine
from natron.store.jobs import ResultRow
from natron.wire.fleet import Fleet, local_fleet, only_returns
from natron.wire.frames import pack
from natron.wire.summary import Summary

PER_PROCESS = 2500
PAYLOAD = "x" * 200_000
PILLAR = "users:\n{% for i in range(30) %}  {{ grains.id }}-u{{ i }}: {{ 1000 + i }}\n{% endfor %}"


class Figures(NamedTuple):
    enrol: float
    memory: float
    ping: float
    list_keys: float
    match_grain: float
    reconnect: float
    pillar_rendered: float
    pillar_cached: float


def seconds_for(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def start_master(site: Site) -> Fleet:
    site.start("master", "master")
    fleet = local_fleet(load_config("master", str(site.root / "master")).paths.socket)
    wait_for(lambda: connected(fleet) is not None, "the master")
    return fleet


def connected(fleet: Fleet) -> int | None:
    with contextlib.suppress(LinkError):
        return len(fleet.request("minions.addresses"))
    return None


@contextlib.contextmanager
def emulators(site: Site, size: int) -> Iterator[None]:
    command = [sys.executable, Path(__file__).with_name("emulator.py"), site.configure("emulated", "minion")]
    in_memory = "/dev/shm" if os.path.isdir("/dev/shm") else None  # Real minions do not share one disk.
    with tempfile.TemporaryDirectory(dir=in_memory) as keys, contextlib.ExitStack() as stack:
        for first in range(0, size, PER_PROCESS):
            numbers = map(str, (first, min(first + PER_PROCESS, size)))
            process = stack.enter_context(subprocess.Popen([*command, keys, *numbers], env=ENVIRONMENT))
            stack.callback(process.kill)
        yield


def ask_everyone(fleet: Fleet, size: int, is_right: Callable[[str, Any], bool], *job: Any, **options: Any) -> str:
    """Run a job on every minion, check every answer, and give the last job's id."""
    right, jid = set(), ""
    for each in only_returns(fleet.run("*", *job, timeout=120, **options)):
        if not is_right(each.minion, each.value):
            raise WrongAnswerError(str(each)[:500])
        right.add(each.minion)
        jid = each.jid
    if len(right) != size:
        raise WrongAnswerError(f"Only {len(right)} of {size} minions answered")
    return jid


def measure(size: int) -> Figures:
    everyone = {f"m{number}": True for number in range(size)}
    with Site() as site:
        site.write("pillar/top.sls", "base: {'*': [users]}")
        site.write("pillar/users.sls", PILLAR)
        fleet = start_master(site)

        def wait_for_everyone() -> None:
            wait_for(lambda: connected(fleet) == size or time.sleep(0.8), "the minions", 900)

        def ping() -> tuple[Any, str]:
            """Through the command, and then until the store shows the job as finished."""
            return site.exec("*", "test.ping"), next(fleet.stream("jobs.list"))["jid"]

        def is_stored(pinged: tuple[Any, str]) -> bool:
            return pinged[0] == everyone == {each.minion: each.value for each in fleet.stored(pinged[1])}

        def fetch_pillars() -> None:
            ask_everyone(fleet, size, lambda name, pillar: pillar["users"][f"{name}-u7"] == 1007, "pillar.items")

        with emulators(site, size):
            enrol = seconds_for(wait_for_everyone)
            rendered, cached = seconds_for(fetch_pillars), seconds_for(fetch_pillars)
            for first in range(0, size, 250):
                names = list(everyone)[first : first + 250]
                echoes = fleet.returns(names, "test.echo", [PAYLOAD], tgt_type="list", timeout=120)
                if [each.value for each in echoes.values()] != [PAYLOAD] * len(names):
                    raise WrongAnswerError("An echo came back changed")
            pinged = median_seconds(ping, is_stored, 5)
            keys = median_seconds(lambda: fleet.wheel("key.list_all"), lambda keys: len(keys["minions"]) == size, 9)
            grain = median_seconds(lambda: fleet.targets("role:db", "grain"), lambda db: len(db) == (size + 2) // 4, 9)
            memory = memory_mib(site.daemons["master"].pid)
            site.stop("master")
            reconnect = seconds_for(lambda: (start_master(site), wait_for_everyone()))
            if not is_stored(ping()):
                raise WrongAnswerError("Not every minion answered after the restart")
    return Figures(enrol, memory, pinged, keys * 1000, grain * 1000, reconnect, rendered, cached)


def lookup_seconds(jobs: int) -> float:
    """Look up one job of 100 returns, in a store that holds this many such jobs."""
    with Site() as site:
        start_master(site)
        site.stop("master")
        engine = open_engine(f"{load_config('master', str(site.root / 'master')).paths.state}/master.db")
        names, jids = [f"m{number}" for number in range(100)], [f"{10**19 + number}" for number in range(jobs)]
        job = {"created": time.time(), "is_open": False, "request": pack({"user": "root"}), "minions": pack(names)}
        result = ResultRow("", "", "done", 0, None, 0, 0, pack("x" * 100)).with_summary(Summary("done"))._asdict()
        with engine.begin() as connection:
            for jid in jids:
                replace_rows(connection, schema.jobs, [job | {"jid": jid}])
                replace_rows(connection, schema.results, [result | {"jid": jid, "minion_id": each} for each in names])
        engine.dispose()
        fleet, wanted = start_master(site), (jids[number * 7919 % jobs] for number in range(1000))
        return median_seconds(lambda: list(fleet.stored(next(wanted))), lambda returns: len(returns) == 100, 200)


def main() -> int:
    arguments = parser(__doc__)
    arguments.add_argument("--minions", type=int, default=10_000)
    size, report = arguments.parse_args().minions, Report()
    small, large = measure(size // 10), measure(size)
    report.note(f"{size} minions: enrol and log in", "s", large.enrol)
    report.at_most("master memory", "MiB", large.memory, 1024)
    report.at_most("test.ping, stored", "s", large.ping, 3)
    report.at_most("reconnect after a restart", "s", large.reconnect, 60)
    report.at_most("list keys", "ms", large.list_keys, 100)
    report.at_most("match a grain", "ms", large.match_grain, 100)
    report.note("every pillar at once, rendered", "s", large.pillar_rendered)
    report.note("every pillar at once, cached", "s", large.pillar_cached)
    report.note(f"{size // 10} minions: test.ping, stored", "s", small.ping)
    report.note(f"{size // 10} minions: master memory", "MiB", small.memory)
    report.at_most("growth of test.ping", "x", large.ping / small.ping, 12)
    report.at_most("growth of memory", "x", large.memory / small.memory, 12)
    report.at_most("job lookup, a million returns against 100", "x", lookup_seconds(10_000) / lookup_seconds(1), 2)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
