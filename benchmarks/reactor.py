"""How many events a second the reactor answers, and whether it loses any.

Every event is stored, matched and rendered through a Jinja and YAML file. The clock runs from the first event sent
until the last reaction's job has been sent. Each job returns its event's number, so a lost one shows.
"""

from __future__ import annotations

import itertools
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from harness import Report, Site, parser

from natron.config.load import load_config
from natron.wire.fleet import Fleet, Return, local_fleet

SENDERS = 16
REACTION = """
    {% if data.n % data.every == 0 %}
    answer:
      local.test.echo:
        - tgt: {{ data.target }}
        - args:
          - text: {{ data.n }}
    {% endif %}
"""


def measure(fleet: Fleet, count: int, every: int) -> tuple[float, int]:
    """Send `count` events, of which each `every`th must start a job. Gives the rate and the number lost."""

    def send(numbers: range) -> None:
        for n in numbers:
            fleet.request("events.publish", tag=f"load/{n}", data={"n": n, "every": every, "target": "m1"})

    expected = range(every, count + 1, every)
    started = fleet.events(["salt/job/*/new"], after=fleet.request("events.cursor"), timeout=60 + count / 100)
    began = time.perf_counter()
    with ThreadPoolExecutor(SENDERS) as pool:
        list(pool.map(send, (range(first, count + 1, SENDERS) for first in range(1, SENDERS + 1))))
    jobs = [event.data for event in itertools.islice(started, len(expected))]
    rate = count / (time.perf_counter() - began)
    returned = {int(each.value) for job in jobs for each in fleet.watch(job["jid"]) if isinstance(each, Return)}
    return rate, len(set(expected) - returned)


def main() -> int:
    arguments = parser(__doc__)
    arguments.add_argument("--events", type=int, default=20_000)
    count, report = arguments.parse_args().events, Report()
    with Site() as site:
        site.start("master", "master", reactor=[{"load/*": [str(site.write("answer.sls", REACTION))]}])
        site.start("m1", "minion")
        site.wait_for_minions(["m1"])
        fleet = local_fleet(load_config("master", str(site.root / "master")).paths.socket)
        rate, lost = measure(fleet, count, every=100)
        report.at_least("Events, of which one in 100 starts a job", "/s", rate, 2000)
        rate, also_lost = measure(fleet, count, every=1)
        report.note("Events, each of which starts a job", "/s", rate)
        report.at_most("Reactions lost", "", lost + also_lost, 0)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
