"""What the journal adds to a masterless run of 1,000 file states, and how long undoing one takes."""

from __future__ import annotations

import itertools
import shutil
import statistics
import subprocess
import sys
import time

from harness import NATRON, Report, Site, WrongAnswerError, median_seconds, parser

FILES, RUNS = 1000, 7
SLS = """
    {%% for number in range(%d) %%}
    %s/{{ number }}.conf:
      file.managed:
        - contents: {{ number }} is {{ pillar.text }}
        - makedirs: True
    {%% endfor %%}
"""


def main() -> int:
    parser(__doc__).parse_args()
    report, serial = Report(), itertools.count()
    with Site() as site:
        work = site.root / "work"
        site.write("states/site.sls", SLS % (FILES, work))
        for name in ("on", "off"):
            site.configure(name, "minion", file_client="local", journal=name == "on")

        def apply(name: str, text: object, changes: int) -> float:
            began = time.perf_counter()
            answer = site.run("salt-call", name, "state.apply", "site", f"pillar={{text: {text}}}")
            seconds = time.perf_counter() - began
            if sum(bool(result["changes"]) for result in answer["local"].values()) != changes:
                raise WrongAnswerError(str(answer)[:500])
            return seconds

        def create(name: str) -> float:
            shutil.rmtree(work, ignore_errors=True)
            return apply(name, "same", FILES)

        for row, timed in (
            ("create", create),
            ("leave", lambda name: apply(name, "same", 0)),
            ("rewrite", lambda name: apply(name, next(serial), FILES)),
        ):
            pairs = [(timed("on"), timed("off")) for _ in range(RUNS)]  # In turn, so that load falls on both alike.
            on, off = map(statistics.median, zip(*pairs, strict=True))
            report.note(f"{row} {FILES} files, no journal", "s", off)
            report.at_most(f"{row} {FILES} files, added by the journal", "%", 100 * (on / off - 1), 35)
        undo = [NATRON, "undo", "-c", site.root / "on", "last", "--yes"]
        seconds = median_seconds(
            lambda: subprocess.run(undo, capture_output=True, text=True).stdout,
            lambda said: f"{FILES} taken back" in said,
            3,
            prepare=lambda: apply("on", next(serial), FILES),
        )
        report.note(f"undo the rewriting of {FILES} files", "s", seconds)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
