"""Requests a second through the REST API, beside Salt's: 50 clients that each ping a minion over and over."""

from __future__ import annotations

import contextlib
import http.client
import json
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from harness import ENVIRONMENT, Report, Site, free_port, memory_mib, parser, wait_for

MINIONS = ["m0", "m1"]
LOGIN = {"eauth": "sharedsecret", "username": "ops", "password": "benchmark"}


class Measured(NamedTuple):
    per_second: float
    median_ms: float
    errors: int
    memory_mib: float


def post(connection: http.client.HTTPConnection, path: str, body: Any, token: str = "") -> Any:
    """What was returned, or None for any kind of failure."""
    headers = {"Content-Type": "application/json", "Accept": "application/json", "X-Auth-Token": token}
    with contextlib.suppress(OSError, http.client.HTTPException):
        connection.request("POST", path, json.dumps(body), headers)
        response = connection.getresponse()
        text = response.read()
        return json.loads(text)["return"] if response.status == 200 else None
    connection.close()
    return None


def measure(site: Site, clients: int, seconds: float) -> Measured:
    port = free_port()
    site.start(
        "master",
        "master",
        rest_cherrypy={"host": "127.0.0.1", "port": port, "disable_ssl": True, "socket_queue_size": 2 * clients},
        netapi_enable_clients=["local"],
        sharedsecret=LOGIN["password"],
        external_auth={"sharedsecret": {"ops": ["test.*"]}},
    )
    for name in MINIONS:
        site.start(name, "minion")
    site.wait_for_minions(MINIONS)
    argv = [site.bin / "salt-api", "-c", site.root / "master"]
    api = site.daemons["api"] = subprocess.Popen(
        argv, env=ENVIRONMENT, start_new_session=True, stderr=subprocess.DEVNULL
    )

    def connect() -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", port, timeout=300)

    token = wait_for(lambda: post(connect(), "/login", LOGIN), "the API")[0]["token"]

    def ping_until(deadline: float, number: int) -> list[float | None]:
        """The seconds that each right answer took, and None for each wrong one."""
        minion, taken = MINIONS[number % len(MINIONS)], []
        with contextlib.closing(connect()) as connection:
            while (began := time.perf_counter()) < deadline:
                returned = post(connection, "/", [{"client": "local", "tgt": minion, "fun": "test.ping"}], token)
                taken.append(time.perf_counter() - began if returned == [{minion: True}] else None)
        return taken

    ping_until(time.perf_counter() + 2, 0)
    with ThreadPoolExecutor(clients) as pool:
        began = time.perf_counter()
        taken = [each for own in pool.map(ping_until, [began + seconds] * clients, range(clients)) for each in own]
        elapsed = time.perf_counter() - began
    right = [each for each in taken if each is not None]
    return Measured(len(right) / elapsed, 1000 * statistics.median(right), len(taken) - len(right), memory_mib(api.pid))


def main() -> int:
    command_line = parser(__doc__, salt=True)
    command_line.add_argument("--clients", type=int, default=50)
    command_line.add_argument("--seconds", type=float, default=20)
    options = command_line.parse_args()
    with Site() as site:
        ours = measure(site, options.clients, options.seconds)
    report = Report()
    report.at_most("Failed requests", "", ours.errors, 0)
    report.note("Median latency", "ms", ours.median_ms)
    report.note("The API's memory", "MiB", ours.memory_mib)
    with Site(options.salt) as site:
        peer = measure(site, options.clients, options.seconds)
    report.note("Salt: failed requests", "", peer.errors)
    report.note("Salt: median latency", "ms", peer.median_ms)
    report.note("Salt: the API's memory", "MiB", peer.memory_mib)
    row = f"test.ping, {options.clients} clients"
    report.ratio(row, "req/s", ours=ours.per_second, peer=peer.per_second, goal=5, more_is_better=True)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
