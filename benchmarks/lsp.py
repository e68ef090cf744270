"""How long an editor waits for `natron lsp`, on a tree of 400 files that the top file assigns to one minion."""

from __future__ import annotations

import itertools
import json
import statistics
import sys
import textwrap
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from check import FILES
from harness import ENVIRONMENT, NATRON, Report, Site, median_seconds, parser

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.editor import CURSOR, Editor

FORMULAS, RUNS, GOAL = 67, 20, 200
EDITS = {
    "an SLS file": ("states/NAME/service.sls", "enable", "enabel", "unknown-argument"),
    "a requisite": ("states/NAME/service.sls", "NAME-config", "NAME-cnofig", "dangling-requisite"),
    "half-written Jinja": ("states/NAME/config.sls", "endfor %}", "endf", "render-error"),
    "a template": ("states/NAME/files/main.conf.jinja", "settings.port", "settings.prot", "render-error"),
    "map.jinja": ("states/NAME/map.jinja", "pillar.get", "pillar.gte", "unknown-function"),
    "a pillar file": ("pillar/NAME.sls", "wiki]", "wiki", "render-error"),
}
keystrokes = itertools.count()


def text_of(path: str, old: str = "", new: str = "") -> str:
    """Each differs from the last, so that no cache has it."""
    text = textwrap.dedent(FILES[path]).lstrip("\n").replace(old, new).replace("NAME", "app7")
    return f"{{# {next(keystrokes)} #}}{text}"


def milliseconds(work: Callable[[], Any], is_right: Callable[[Any], object]) -> list[float]:
    return sorted(1000 * median_seconds(work, is_right, 1, warm_up=False) for _ in range(RUNS))


def measure_edit(report: Report, editor: Editor, label: str, path: str, old: str, new: str, rule: str) -> None:
    file = path.replace("NAME", "app7")
    times = milliseconds(
        lambda: editor.findings(file, text_of(path, old, new)), lambda found: rule in [each.code for each in found]
    )
    report.at_most(f"findings in {label}, median", "ms", statistics.median(times), GOAL)
    report.at_most(f"findings in {label}, slowest", "ms", times[-1], GOAL)
    assert editor.findings(file, text_of(path)) == []


def main() -> int:
    parser(__doc__).parse_args()
    report, names = Report(), [f"app{number}" for number in range(FORMULAS)]
    with Site() as site:
        for name in names:
            for path, text in FILES.items():
                site.write(path.replace("NAME", name), text.replace("NAME", name))
        for tree in ("states", "pillar"):
            site.write(f"{tree}/top.sls", json.dumps({"base": {"*": names}}))
        command = [NATRON, "lsp", "-c", site.configure("host", "minion", file_client="local")]
        service, began = "states/app7/service.sls", time.perf_counter()
        with Editor(site.root, command, env=ENVIRONMENT) as editor:
            assert editor.findings(service, text_of("states/NAME/service.sls")) == []
            count = FORMULAS * len(FILES) + 2
            report.note(f"start, and first check of {count} files", "s", time.perf_counter() - began)
            for label, edit in EDITS.items():
                measure_edit(report, editor, label, *edit)

            began = time.perf_counter()
            editor.type("states/app7/init.sls", "include: [.config, .service]")
            editor.until(lambda: editor.rules("states/app7/config.sls"))
            report.note("findings in another file that an edit breaks", "s", time.perf_counter() - began)
            for label, text, wanted in (
                ("a state", f"a:\n  file.{CURSOR}", "file.managed"),
                ("an ID", f"a:\n  cmd.run:\n    - require: [pkg: {CURSOR}]", "app9-package"),
                ("a pillar key", f"{{{{ pillar.app9.{CURSOR}", "port"),
            ):
                times = milliseconds(lambda: editor.complete(service, text), lambda found: wanted in found)  # noqa: B023
                report.note(f"completion of {label}, median", "ms", statistics.median(times))
                report.note(f"completion of {label}, slowest", "ms", times[-1])
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
