"""Find a tree's faults, with no minion and no change."""

from __future__ import annotations

import logging

from natron.cli import flags, subjects
from natron.config import Config
from natron.output import check_name
from natron.review.check import check
from natron.review.findings import Finding, Report
from natron.review.formats import as_sarif, as_text
from natron.review.subject import varied

_ABOUT = """
    Render and inspect SLS files without running anything. With no SLS it checks what the top file assigns,
    and then every other file on its own. The exit status is 1 if there is an error.

    Examples:
      natron check --file-root salt --pillar-root pillar
      natron check --local --grains freebsd.yaml webserver
      natron check --target 'web*' --out sarif
      natron check --migrate /etc/salt
"""
_MOST_UNASKED = 20
_FLAGS = [
    flags.Flag("--out --output", "out", "str", "text, sarif, or an outputter such as json or yaml"),
    flags.Flag("--strict", "strict", help="Exit with 1 for warnings too"),
    flags.Flag("--migrate", "migrate", "str", "List what stands between the Salt install in this folder and Natron"),
]


def main(argv: list[str]) -> int:
    line = flags.parse("check", argv, "[SLS...]", about=_ABOUT, extra=[*subjects.FLAGS, *_FLAGS], groups=["target"])
    check_name(line["out"], "text", "sarif")
    if line["migrate"]:
        opts, report = _migrate(line)
    else:
        opts, minions, *_ = subjects.audience(line)
        chosen = minions if line["target"] else varied(minions, _MOST_UNASKED)
        report = check(chosen, subjects.sls_names(line, opts))
        if len(chosen) < len(minions):
            message = f"{len(chosen)} of the {len(minions)} minions were checked, chosen to differ by name and system"
            report.add([Finding("not-run", "note", message, hint="--target '*' checks them all")])
    if not line["migrate"] and not report.files and not report.count("error"):
        raise line.misuse("There is nothing to check: name the folder of the SLS files with --file-root or -c")
    if line["out"] == "sarif":
        subjects.show(opts, "json", lambda: as_sarif(report), str)
    else:
        subjects.show(opts, line["out"], report.as_data, lambda style: as_text(report, style))
    return int(bool(report.count("error") or (line["strict"] and report.count("warning"))))


def _migrate(line: flags.CommandLine) -> tuple[Config, Report]:
    from natron.review.migration.report import migration_report

    if line.words or line["target"]:
        raise line.misuse("--migrate takes only the folder of Salt's config files")
    # What rendering logs is about this machine's grains, not about the move.
    logging.getLogger("natron").addHandler(logging.NullHandler())
    opts, report = migration_report(line["migrate"])
    return opts.copy(**{"output_file": None, "output": None} | line.overrides), report
