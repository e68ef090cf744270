"""Apply states twice in a throwaway root, and run their saltcheck tests."""

from __future__ import annotations

import contextlib
import os
import signal

from natron.builtin.saltcheck.junit import Case, as_junit
from natron.cli import flags, subjects
from natron.errors import NatronError, UsageError
from natron.output import check_name
from natron.review.treetests.proxy import addresses
from natron.review.treetests.report import as_data, as_text, has_passed
from natron.review.treetests.roots import ENGINES, Image, Overlay, Root
from natron.review.treetests.run import run

_ABOUT = """
    Apply SLS files, or with none the highstate, in a copy of this machine that is thrown away. Apply them again,
    which must change nothing, and run the tests in their saltcheck-tests folders. This machine is never changed.
    The exit status is 1 if anything fails.

    Examples:
      sudo natron test --file-root salt --pillar-root pillar webserver
      sudo natron test --file-root salt --grains web.yaml --junit results.xml
      natron test --file-root salt --image debian:13 --allow-host deb.debian.org nginx
"""
_FLAGS = [
    flags.Flag("--root", "root", "str", "Start from the system in this folder, not from this machine's"),
    flags.Flag("--image", "image", "str", "Start from this container image"),
    flags.Flag("--engine", "engine", f"={','.join(ENGINES)}", "What runs the image, if both are installed"),
    flags.Flag("--allow-host", "hosts", "append", "Let states download from this HOST or HOST:PORT; may be repeated"),
    flags.Flag("--tests", "tests", "str", "Run the saltcheck tests of these names, separated by commas, and no others"),
    flags.Flag("--junit", "junit", "str", "Write the results to this file as JUnit XML"),
    flags.Flag("--out --output", "out", "str", "text, or an outputter such as json or yaml"),
]


def main(argv: list[str]) -> int:
    line = flags.parse("test", argv, "[SLS...]", about=_ABOUT, extra=[*subjects.FLAGS, *_FLAGS], groups=["target"])
    # Until the run ends, so that CI never reads the file of an earlier run as this one's.
    _write_junit(line, [Case("run", "", "natron test", "failed", "The run did not finish")])
    try:
        return _test(line)
    except NatronError as error:
        with contextlib.suppress(OSError):
            _write_junit(line, [Case("run", "", "natron test", "failed", str(error))])
        raise


def _test(line: flags.CommandLine) -> int:
    check_name(line["out"], "text")
    root = _root(line)
    allowed = [address for word in line["hosts"] or () for address in addresses(word)]
    opts, minions, *_ = subjects.audience(line)
    if not minions[0].is_local:
        hint = "Run this on the master, or name the trees with --file-root and --pillar-root"
        raise UsageError("This minion's trees are on its master", hint=hint)
    if len(minions) > 1 and not line["target"]:
        raise line.misuse(f"Each of {len(minions)} minions would need a root: choose among them with --target")
    names, tests = subjects.sls_names(line, opts), [name for name in (line["tests"] or "").split(",") if name]
    if (line.words and not names) or (line["tests"] is not None and not tests):
        raise line.misuse("An empty name was given")
    root.check()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A cancelled job must leave no copy of the pillar.
    cases = []
    for minion in minions:
        found = run(minion, root, names, tests, allowed)
        cases += [case._replace(suite=f"{minion.id} {case.suite}") for case in found] if len(minions) > 1 else found
    if not has_passed(cases) and not any(case.status == "failed" for case in cases):
        cases.append(Case("run", "", "natron test", "failed", "Everything was skipped"))
    _write_junit(line, cases)
    subjects.show(opts, line["out"], lambda: as_data(cases), lambda style: as_text(cases, style))
    return int(not has_passed(cases))


def _root(line: flags.CommandLine) -> Root:
    if line["image"] is not None and line["root"] is not None:
        raise line.misuse("Give either --root or --image")
    if line["image"] is not None:
        return Image(line["image"], line["engine"])
    if line["engine"]:
        raise line.misuse("--engine goes with --image")
    return Overlay("/" if line["root"] is None else line["root"])


def _write_junit(line: flags.CommandLine, cases: list[Case]) -> None:
    if path := line["junit"]:
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(as_junit(cases))
