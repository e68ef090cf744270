"""Natron beside Salt on the same trees: local runs, a fleet of real minions, and idle memory."""

from __future__ import annotations

import shutil
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from operator import eq
from typing import Any

from harness import Report, Site, median_seconds, memory_mib, parser

GOALS = {
    "call test.ping": 8,
    "500 templated files, first run": 4,
    "500 templated files, no change": 6,
    "5,000 chained states": 8,
    "fleet test.ping": 10,
    "fleet cmd.run": 8,
    "fleet highstate, no change": 10,
    "idle master": 5,
    "idle minion": 2.5,
}
FILES = """
{% for n in range(COUNT) %}
{{ grains.out }}/{{ n % 20 }}/host{{ n }}.conf:
  file.managed:
    - source: salt://host.conf.j2
    - template: jinja
    - makedirs: true
    - mode: '0640'
    - context: {number: {{ n }}}
{% endfor %}
"""
TEMPLATE = """
name host{{ number }}.{{ grains.id }};
{% for account, uid in pillar.accounts | dictsort %}permit {{ account }} {{ uid }};
{% endfor %}
"""
CHAIN = """
{% for n in range(COUNT) %}
step{{ n }}:
  test.succeed_without_changes{% if n %}:
    - require: [{test: step{{ n - 1 }}}]{% endif %}
{% endfor %}
"""


def write_trees(site: Site) -> None:
    site.write("states/top.sls", "base: {'*': [files50]}")
    site.write("states/host.conf.j2", TEMPLATE)
    for count in (50, 500, 5000):
        site.write(f"states/files{count}.sls", FILES.replace("COUNT", str(count)))
    for count in (500, 5000, 50_000):
        site.write(f"states/chain{count}.sls", CHAIN.replace("COUNT", str(count)))
    site.write("pillar/top.sls", "base: {'*': [accounts]}")
    site.write(
        "pillar/accounts.sls", "accounts:\n{% for n in range(30) %}  {{ grains.id }}{{ n }}: {{ n }}\n{% endfor %}"
    )


def succeeded(count: int, *, hosts: int = 1, changed: bool | None = False) -> Callable[[Any], bool]:
    def is_right(answer: Any) -> bool:
        states = [state for run in answer.values() for state in run.values()]
        as_expected = all(state["result"] and changed in (None, bool(state["changes"])) for state in states)
        return as_expected and len(states) == count * hosts

    return is_right


def masterless(site: Site) -> Callable[..., Callable[[], Any]]:
    site.configure("solo", "minion", file_client="local", grains={"out": str(site.root / "out")})
    return lambda *job: partial(site.run, "salt-call", "solo", "--local", *job)


def local(site: Site) -> dict[str, float]:
    call, erase = masterless(site), partial(shutil.rmtree, site.root / "out", ignore_errors=True)
    files = call("state.apply", "files500")
    rows = {
        "call test.ping": median_seconds(call("test.ping"), partial(eq, {"local": True}), 7),
        "500 templated files, first run": median_seconds(files, succeeded(500, changed=True), 3, erase),
        "500 templated files, no change": median_seconds(files, succeeded(500), 3),
        "5,000 chained states": median_seconds(call("state.apply", "chain5000"), succeeded(5000), 1),
    }
    assert "permit solo29 29;" in (site.root / "out/7/host27.conf").read_text()
    return rows


def fleet(site: Site, size: int) -> dict[str, float]:
    names = [f"m{number}" for number in range(size)]
    master = site.start("master", "master")
    minions = [site.start(name, "minion", grains={"out": str(site.root / name / "out")}) for name in names]
    site.wait_for_minions(names)
    job = partial(partial, site.exec, "*")
    job("state.apply")()
    rows = {
        "fleet test.ping": median_seconds(job("test.ping"), partial(eq, dict.fromkeys(names, True)), 7),
        "fleet cmd.run": median_seconds(job("cmd.run", "echo hi"), partial(eq, dict.fromkeys(names, "hi")), 5),
        "fleet highstate, no change": median_seconds(job("state.apply"), succeeded(50, hosts=size), 3),
    }
    time.sleep(5)
    return rows | {"idle master": memory_mib(master), "idle minion": statistics.median(map(memory_mib, minions))}


def growth(site: Site, report: Report) -> None:
    call = masterless(site)
    for tree, count, label in (("files", 500, "templated files"), ("chain", 5000, "chained states")):
        small, large = (
            median_seconds(call("state.apply", f"{tree}{size}"), succeeded(size, changed=None), 1)
            for size in (count, 10 * count)
        )
        report.at_most(f"{10 * count:,} {label} against {count:,}", "x", large / small, 12)


def main() -> int:
    arguments = parser(__doc__, salt=True)
    arguments.add_argument("--minions", type=int, default=20)
    options, report = arguments.parse_args(), Report()
    for race in (local, partial(fleet, size=options.minions)):
        results = []
        for bin_dir in (None, options.salt):
            with Site(bin_dir) as site:
                write_trees(site)
                results.append(race(site))
        ours, theirs = results
        for row in ours:
            report.ratio(row, "MiB" if "idle" in row else "s", ours=ours[row], peer=theirs[row], goal=GOALS[row])
    with Site() as site:
        write_trees(site)
        growth(site, report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
