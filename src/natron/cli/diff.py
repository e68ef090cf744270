"""Show what an edit of the trees would do to every minion, contacting none."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Iterator

from natron.cli import flags, subjects
from natron.errors import UsageError
from natron.fileserver.revisions import Revision, open_revisions
from natron.output import check_name
from natron.review.diff.edits import edited_files
from natron.review.diff.fleet import diff
from natron.review.diff.formats import as_markdown, as_text
from natron.review.kinds import separate_environments
from natron.review.subject import Subject

_ABOUT = """
    OLD and NEW are git revisions or folders. Each minion's pillar, states and managed files are compiled at both,
    from its stored grains, and minions with the same change are shown together. Nothing is run or applied.
    The exit status is 1 if NEW has an error that OLD does not.

    Examples:
      natron diff main HEAD --file-root salt --pillar-root pillar --grains fleet.json
      natron diff HEAD . --file-root salt --target 'web*'
      natron diff origin/main origin/new-vhost --out markdown --detailed-exitcode
"""
_FLAGS = [
    flags.Flag("--out --output", "out", "str", "text, markdown, or an outputter such as json or yaml"),
    flags.Flag("--detailed-exitcode", "detailed", help="Exit with 2 if any minion would or may change"),
]
_CHANGES = 2


def main(argv: list[str]) -> int:
    line = flags.parse("diff", argv, "OLD NEW", about=_ABOUT, extra=[*subjects.FLAGS, *_FLAGS], groups=["target"])
    check_name(line["out"], "text", "markdown")
    if len(line.words) != 2:
        raise line.misuse("Name two git revisions or folders, as in: natron diff main HEAD")
    opts, minions, *_ = subjects.audience(line, roots_must_exist=False)
    if not minions[0].is_local:
        hint = "Run this on the master, or name the trees with --file-root and --pillar-root"
        raise UsageError("This minion's trees are on its master", hint=hint)
    if minions[0].stored is None and not (line["local"] or line["grains"] or line["id"]):
        hint = "For a fleet, give --grains FILE, or --target '*' where its master runs"
        print(f"Only this machine is compared. {hint}", file=sys.stderr)
    with _tidying_when_ended(), open_revisions(minions[0].opts, line.words) as revisions:
        _check_roots(line, revisions)
        found = diff(_in_one_environment(minions, *revisions), *revisions)
    if line["out"] == "markdown":
        subjects.show(opts, "text", found.as_data, lambda style: as_markdown(found))
    else:
        subjects.show(opts, line["out"], found.as_data, lambda style: as_text(found, style))
    return 1 if found.failing else _CHANGES if line["detailed"] and (found.changes or found.unsure) else 0


@contextlib.contextmanager
def _tidying_when_ended() -> Iterator[None]:
    """A CI job that is cancelled must not leave copies of the pillar behind."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _in_one_environment(minions: list[Subject], old: Revision, new: Revision) -> list[Subject]:
    """Top files keyed `{{ saltenv }}:` would clash if they were merged. A revision is served as `base`."""
    if not any(separate_environments(each.opts, each.states()) for each in (old, new)):
        return minions
    edits = edited_files(old, new, lambda kind, path: kind == "states")
    if others := sorted({edit.saltenv for edit in edits} - {"base"}):
        problem = f"Each environment has its own top file, and there are edits outside base, in {', '.join(others)}"
        raise UsageError(problem, hint="Compare one at a time with --saltenv")
    print("Each environment has its own top file, so only base is compared. --saltenv names another", file=sys.stderr)
    return [each._replace(opts=each.opts.copy(saltenv="base")) for each in minions]


def _check_roots(line: flags.CommandLine, revisions: list[Revision]) -> None:
    """Two empty trees are the same, which must not pass for an edit that changes nothing."""
    for root in (*(line["file_root"] or ()), *(line["pillar_root"] or ())):
        if not any(os.path.isdir(revision.stand_in(root)) for revision in revisions):
            raise UsageError(f"{root} is a folder of neither {' nor '.join(line.words)}")
    opts = revisions[0].opts
    top, trees = (opts.state_top or "top.sls").removeprefix("salt://"), [each.states() for each in revisions]
    envs = [(tree, each) for tree in trees for each in ([opts.saltenv] if opts.saltenv else tree.envs())]
    if not opts.master_tops and not any(tree.find(top, saltenv) for tree, saltenv in envs):
        hint = "Name the folder that holds it with --file-root or -c"
        raise UsageError(f"There is no {top} in {' or in '.join(line.words)}", hint=hint)
