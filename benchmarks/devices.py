"""Many devices in one proxy process: memory beside Salt 3006, and one command on all of them beside Nornir.

The devices are the pretend routers of the tests, in one process on loopback. Nornir gets a worker for each.

    python -m benchmarks.devices --salt SALT_3006/bin --nornir VENV/bin/python

That Python needs the packages nornir and nornir-netmiko.
"""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks.harness import ENVIRONMENT, Report, Site, median_seconds, memory_mib, parser, wait_for
from natron.config.load import load_config
from natron.wire.fleet import local_fleet
from tests.support.routers import PASSWORD, USERNAME

COMMAND = "show version"
START_SECONDS = 240
"""Salt's deltaproxy waits a minute on itself at each start, and then takes seconds for each device."""
NORNIR = """
import json, sys
from nornir.core import Nornir
from nornir.core.inventory import ConnectionOptions, Defaults, Groups, Host, Hosts, Inventory
from nornir.core.plugins.connections import ConnectionPluginRegister
from nornir.plugins.runners import ThreadedRunner
from nornir_netmiko import netmiko_send_command

ports, username, password = json.loads(sys.argv[1])
ConnectionPluginRegister.auto_register()
login = {"hostname": "127.0.0.1", "username": username, "password": password, "platform": "cisco_ios"}
# On a busy machine, hundreds of logins at once outlast netmiko's usual limits.
limits = dict.fromkeys(["conn_timeout", "banner_timeout", "auth_timeout", "read_timeout_override"], 120)
login["connection_options"] = {"netmiko": ConnectionOptions(extras=limits)}
hosts = Hosts({name: Host(name, port=port, **login) for name, port in ports.items()})
nornir = Nornir(Inventory(hosts, Groups(), Defaults()), runner=ThreadedRunner(len(hosts)))
for command in sys.stdin:
    results = nornir.run(netmiko_send_command, command_string=command.strip())
    print(json.dumps({name: str(each.result) for name, each in results.items()}), flush=True)
"""


class Figures(NamedTuple):
    base: float
    each: float
    command: float


class Cost(NamedTuple):
    wall: float
    processor: float


@contextlib.contextmanager
def talking_to(*argv: Any) -> Iterator[Any]:
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, env=ENVIRONMENT, stdin=pipe, stdout=pipe, text=True, bufsize=1) as process:
        try:
            yield process
        finally:
            process.kill()


def each_answered(ports: dict[str, int], answers: Any) -> bool:
    return isinstance(answers, dict) and all(f"\n{name} uptime" in str(answers.get(name)) for name in ports)


def has_keys(site: Site, names: list[str]) -> bool:
    """Asked seldom, as each of Salt's commands takes a second of processor time from the proxy that is starting."""
    time.sleep(5)
    keys = site.run("salt-key", "master", "-l", "accepted")
    return isinstance(keys, dict) and set(names) <= set(keys["minions"])


def serve(site: Site, ports: dict[str, int]) -> float:
    """Start a master and a deltaproxy on these devices, and give the proxy's memory once all have answered."""
    login = {"device_type": "cisco_ios", "host": "127.0.0.1", "username": USERNAME, "password": PASSWORD}
    pillars: dict[str, Any] = {name: {"proxytype": "netmiko", "port": port, **login} for name, port in ports.items()}
    pillars["control"] = {"proxytype": "deltaproxy", "ids": list(ports)}
    for name, proxy in pillars.items():
        site.write(f"pillar/{name}.sls", json.dumps({"proxy": proxy}))
    site.write("pillar/top.sls", json.dumps({"base": {name: [name] for name in pillars}}))
    site.start("master", "master")
    pid = site.start("control", "proxy", "--proxyid=control", metaproxy="deltaproxy", acceptance_wait_time=1)
    wait_for(lambda: has_keys(site, list(ports)), f"the keys of {len(ports)} devices", START_SECONDS)
    wait_for(lambda: each_answered(ports, run_command(site, ports, 20)), f"{len(ports)} devices", START_SECONDS)
    for _ in range(3):
        run_command(site, ports)
    site.kill_detached("control")
    time.sleep(3)  # For their pages to be given back.
    return memory_mib(pid)


def run_command(site: Site, ports: dict[str, int], timeout: int = 60) -> Any:
    arguments = ("--static", "-t", str(timeout), "-L", ",".join(ports), "netmiko.send_command", COMMAND)
    return site.run("salt", "master", *arguments)


def measure(site: Site, ports: dict[str, int], runs: int) -> Figures:
    with Site(site.bin) as other:  # Salt's proxy may not start in the folder of one that was just killed.
        base = serve(other, dict([next(iter(ports.items()))]))
    each = (serve(site, ports) - base) / (len(ports) - 1)
    seconds = median_seconds(lambda: run_command(site, ports), lambda got: each_answered(ports, got), runs)
    return Figures(base, each, seconds)


def processor_seconds(*pids: int) -> float:
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def cost_of(command: Callable[[], Any], ports: dict[str, int], runs: int, *pids: int) -> Cost:
    command()  # Nornir logs in now.
    before = processor_seconds(*pids)
    seconds = median_seconds(command, lambda got: each_answered(ports, got), runs)
    return Cost(seconds, (processor_seconds(*pids) - before) / (runs + 1))


def through_the_socket(site: Site, ports: dict[str, int], runs: int) -> Cost:
    """Without starting a program, as the API runs a job. Nornir's figure with open sessions starts none either."""
    fleet = local_fleet(load_config("master", str(site.root / "master")).paths.socket)

    def run() -> dict[str, Any]:
        answers = fleet.returns(list(ports), "netmiko.send_command", [COMMAND], tgt_type="list", timeout=120)
        return {name: each.value for name, each in answers.items()}

    return cost_of(run, ports, runs, *(daemon.pid for daemon in site.daemons.values()))


def idle_load(pid: int) -> float:
    before = processor_seconds(pid)
    time.sleep(10)
    return 10 * (processor_seconds(pid) - before)


def beside_nornir(report: Report, python: Path, ports: dict[str, int], runs: int) -> None:
    """Nornir as a resident process whose sessions are open, and as a script that starts and logs in."""
    argv, count = (python, "-c", NORNIR, json.dumps([ports, USERNAME, PASSWORD])), len(ports)

    def ask(process: Any) -> Any:
        print(COMMAND, file=process.stdin)
        return json.loads(process.stdout.readline())

    def script() -> Any:
        with talking_to(*argv) as process:
            return ask(process)

    with Site() as site:
        figures = measure(site, ports, runs)
        ours = through_the_socket(site, ports, runs)
        report.note("Memory with one device", "MiB", figures.base)
        report.at_most(f"Memory for each of {count} devices", "MB", figures.each * 2**20 / 1e6, 2)
        report.note(f"Processor time with {count} idle devices", "%", idle_load(site.daemons["control"].pid))
    with talking_to(*argv) as process:
        peer = cost_of(lambda: ask(process), ports, runs, process.pid)
    report.ratio(f"Command on {count}, sessions open", "s", ours=ours.wall, peer=peer.wall, goal=1, name="Nornir")
    report.note("  processor time of the proxy and the master", "s", ours.processor)
    report.note("  processor time of Nornir", "s", peer.processor)
    as_script = median_seconds(script, lambda got: each_answered(ports, got), 1)
    report.ratio(f"Command on {count}, from a shell", "s", ours=figures.command, peer=as_script, goal=1, name="Nornir")


def beside_salt(report: Report, bin_dir: Path, ports: dict[str, int], runs: int) -> None:
    with Site() as site:
        ours = measure(site, ports, runs)
    with Site(bin_dir) as site:
        salt = measure(site, ports, runs)
    report.ratio("Memory with one device", "MiB", ours=ours.base, peer=salt.base, goal=1)
    report.ratio(f"Memory for each of {len(ports)} devices", "MiB", ours=ours.each, peer=salt.each, goal=1)
    report.ratio(f"Command on {len(ports)}, from a shell", "s", ours=ours.command, peer=salt.command, goal=1)


def main() -> int:
    arguments = parser(__doc__)
    arguments.add_argument("--salt", type=Path, metavar="BIN", help="the folder of Salt 3006's commands")
    arguments.add_argument("--nornir", type=Path, metavar="PYTHON")
    arguments.add_argument("--devices", type=int, default=200)
    arguments.add_argument("--salt-devices", type=int, default=10, help="Salt starts them one by one")
    arguments.add_argument("--runs", type=int, default=7)
    options = arguments.parse_args()
    if not (options.nornir or options.salt):
        arguments.error("give --nornir, --salt or both")
    report, count = Report(), options.devices
    with talking_to(sys.executable, "-m", "tests.support.routers", str(count)) as routers:
        ports = {f"r{number}": port for number, port in enumerate(json.loads(routers.stdout.readline()))}
        if options.nornir:
            beside_nornir(report, options.nornir, ports, options.runs)
        if options.salt:
            beside_salt(report, options.salt, dict(list(ports.items())[: options.salt_devices]), options.runs)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
