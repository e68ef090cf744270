"""`natron exec`: run a function on the minions that a target names."""

from __future__ import annotations

import sys
from typing import Any

from natron.cli import flags
from natron.cli.operator import open_fleet
from natron.cli.returns import no_minions, show_job, show_started
from natron.output import check_outputter, display, live_board
from natron.wire.fleet import JobFields, RunJob, Started, StartJob, for_returners, salt_arguments

_ABOUT = """Examples:
  natron exec '*' test.ping
  natron exec -G 'os:Debian' --batch-size 10% state.apply nginx test=True
  natron exec 'web*' cmd.run,test.echo uptime , done"""


def main(argv: list[str]) -> int:
    line = flags.parse("exec", argv, "TARGET FUNCTION [ARGUMENTS...]", about=_ABOUT)
    opts = line.load_config("master")
    check_outputter(opts)
    if line["config_dump"]:
        display(dict(opts), opts, "yaml")
        return 0
    words = line.words
    if line["doc"]:
        words = [words[0], "sys.doc", *words[1:]] if len(words) > 1 else ["*", "sys.doc", *words]
    if len(words) < (1 if line["preview_target"] else 2):
        raise line.misuse("Name a target and a function, as in '*' test.ping")
    fleet = open_fleet(line, opts)
    tgt, tgt_type, delimiter = line.target(words[0])
    if line["preview_target"]:
        display(list(fleet.targets(tgt, tgt_type, delimiter)), opts)
        return 0
    job = JobFields(tgt=tgt, fun=words[1], tgt_type=tgt_type, delimiter=delimiter)
    job["args"], job["kwargs"] = _arguments(line, words[1], words[2:])
    _add_options(line, job)
    limit = line["batch_safe_limit"]
    if limit and job["batch"] is None and len(fleet.targets(tgt, tgt_type, delimiter)) >= limit:
        print("\nNOTICE: Too many minions targeted, switching to batch execution.", file=sys.stderr)
        job["batch"] = line["batch_safe_size"] or 8
    batched = job["batch"] is not None
    if line["async"]:
        started = fleet.ask(StartJob(job))
        return show_started(fleet, Started(*started), batched=batched) if started else no_minions()
    board = live_board(opts)
    updates = fleet.updates(RunJob(job | {"progress": bool(board)}))
    return show_job(
        board.following(updates) if board else updates,
        opts,
        static=bool(line["static"]),
        verbose=bool(line["verbose"]),
        batched=batched,
        counter=bool(line["progress"]) and not board,
    )


def _arguments(line: flags.CommandLine, fun: str, words: list[str]) -> tuple[list[Any], dict[str, Any]]:
    if "," not in fun:
        return line.arguments(words) if words else ([], {})
    groups = split_compound(words, line["args_separator"] or ",", fun.count(",") + 1)
    if len(groups) != fun.count(",") + 1:
        raise line.misuse(f"{fun} needs {fun.count(',') + 1} groups of arguments, with a lone comma between them")
    return [salt_arguments(*line.arguments(group)) for group in groups], {}


def split_compound(words: list[str], separator: str, functions: int) -> list[list[str]]:
    """A compound command's arguments by function. Commas within words count only if lone ones are too few."""
    if not words:
        return [[] for _ in range(functions)]
    groups: list[list[str]] = [[]]
    within_words = words.count(separator) < functions - 1
    for word in words:
        pieces = word.split(separator) if within_words or word == separator else [word]
        for index, piece in enumerate(pieces):
            if index:
                groups.append([])
            if piece or len(pieces) == 1:
                groups[-1].append(piece)
    return groups


def _add_options(line: flags.CommandLine, job: JobFields) -> None:
    if not isinstance(metadata := line["metadata"] or {}, dict):
        raise line.misuse("--metadata must be a mapping, such as '{ticket: 42}'")
    job["metadata"] = metadata | for_returners(line["return_config"], line["return_kwargs"])
    job |= {"timeout": line["timeout"], "subset": line["subset"], "returner": line["returner"] or ""}
    job |= {"batch": line["batch"], "batch_wait": line["batch_wait"] or 0, "failhard": bool(line["failhard"])}
