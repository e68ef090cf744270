"""The same real Salt minions under each master, and a takeover of thousands of emulated ones."""

from __future__ import annotations

import contextlib
import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
from emulator import grains_of
from harness import ENVIRONMENT, NATRON, Report, Site, WrongAnswerError, memory_mib, parser, wait_for
from race import succeeded, write_trees

from natron.master.salt_gateway import codec
from natron.master.salt_gateway.crypto import new_private_key
from natron.wire import salt_keys

SHARED_KEYS = 16


def processor_seconds(pid: int) -> float:
    """Of a process and all its descendants, living or not."""
    parent, total = psutil.Process(pid), 0.0
    for process in (parent, *parent.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def work(site: Site, master: int, names: list[str]) -> tuple[float, float]:
    """The master's processor time for five pings, five commands and two highstates, and its memory afterwards."""
    site.wait_for_minions(names)
    site.exec("*", "state.apply", timeout=600)
    before = processor_seconds(master)
    for _ in range(5):
        for job, value in ((["test.ping"], True), (["cmd.run", "echo hi"], "hi")):
            if (answer := site.exec("*", *job)) != dict.fromkeys(names, value):
                raise WrongAnswerError(str(answer)[:500])
    for _ in range(2):
        if not succeeded(50, hosts=len(names))(answer := site.exec("*", "state.apply", timeout=600)):
            raise WrongAnswerError(str(answer)[:500])
    return processor_seconds(master) - before, memory_mib(master)


def real_minions(salt: Path, count: int, report: Report) -> None:
    names = [f"m{number}" for number in range(count)]
    with Site(salt) as site:
        write_trees(site)
        master = site.start("master", "master", salt_minions=True)
        for name in names:
            site.start(name, "minion", grains={"out": str(site.root / name / "out")})
        theirs = work(site, master, names)
        site.stop("master")
        wait_for(lambda: not is_listening(site.port), "Salt's master to stop")
        site.bin = site.root / "bin"
        subprocess.run([NATRON, "link", site.bin], check=True, stdout=subprocess.DEVNULL)
        ours = work(site, site.start("master", "master", salt_minions=True), names)
    report.ratio(f"{count} Salt minions: the master's processor time", "s", ours=ours[0], peer=theirs[0], goal=5)
    report.ratio(f"{count} Salt minions: the master's memory", "MiB", ours=ours[1], peer=theirs[1], goal=4)


def write_salts_folders(site: Site, count: int) -> Path:
    """What a Salt master with this many minions leaves. Give the folder that the emulator reads."""
    site.configure("solo", "minion", file_client="local")
    grains = site.run("salt-call", "solo", "--local", "grains.items")["local"]
    master, *minions = (new_private_key(2048).decode() for _ in range(SHARED_KEYS + 1))
    master_public, *public = (
        salt_keys.as_pem(salt_keys.private_key(k.encode()).public_key()) for k in (master, *minions)
    )
    site.write("master/etc/salt/pki/master/master.pem", master)
    for path in ("master/etc/salt/pki/master/master.pub", "emulator/master.pub"):
        site.write(path, master_public)
    for number, key in enumerate(minions):
        site.write(f"emulator/{number:02}.pem", key)
    for number in range(count):
        site.write(f"master/etc/salt/pki/master/minions/m{number}", public[number % SHARED_KEYS])
        site.write(f"master/var/cache/salt/master/grains/m{number}.p", "").write_bytes(
            codec.pack(grains_of(number, grains))
        )
    return site.write("emulator/grains.json", json.dumps(grains)).parent


def takeover(count: int, report: Report) -> None:
    with Site() as site:
        write_trees(site)
        argv = [Path(__file__).with_name("salt_emulator.py"), write_salts_folders(site, count), count]
        argv = [sys.executable, *map(str, [*argv, site.port, site.publish_port])]
        with subprocess.Popen(argv, env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as emulator:
            try:
                emulator.stdout.readline()
                began, peak = time.monotonic(), 0.0
                master = site.start("master", "master", salt_minions=True, auto_accept=False)
                wait_for(lambda: is_listening(site.port), "the master")
                emulator.stdin.close()

                def are_all_present() -> bool:
                    nonlocal peak
                    peak = max(peak, memory_mib(master))
                    time.sleep(2)
                    return len(site.run("salt-run", "master", "manage.present")) == count

                wait_for(are_all_present, "the minions", 900)
                if site.exec("*", "test.ping") != {f"m{number}": True for number in range(count)}:
                    raise WrongAnswerError("Not every minion answered")
                report.at_most(f"{count:,} emulated: all answer after a takeover", "s", time.monotonic() - began, 60)
                report.at_most("The master's memory at its peak", "MiB", max(peak, memory_mib(master)), 1024)
                report.note("The master's processor time", "s", processor_seconds(master))
                report.note("The emulator's processor time", "s", processor_seconds(emulator.pid))
            finally:
                emulator.kill()


def main() -> int:
    arguments = parser(__doc__, salt=True)
    arguments.add_argument("--minions", type=int, default=20, help="real ones; 0 leaves that part out")
    arguments.add_argument("--emulated", type=int, default=5000, help="0 leaves that part out")
    options, report = arguments.parse_args(), Report()
    if options.minions:
        real_minions(options.salt, options.minions, report)
    if options.emulated:
        takeover(options.emulated, report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
