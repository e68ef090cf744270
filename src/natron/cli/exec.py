"""`natron exec`: run a function on the minions that a target names."""

from __future__ import annotations

import sys
from typing import Any

from natron.cli import flags
from natron.cli.operator import open_fleet
from natron.cli.returns import no_minions, show_job, show_started
from natron.config import Config
from natron.output import check_outputter, display, live_board
from natron.wire.fleet import Fleet, salt_arguments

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
    job: dict[str, Any] = {"tgt": tgt, "fun": words[1], "tgt_type": tgt_type, "delimiter": delimiter}
    job |= _arguments(line, words[1], words[2:]) | _options(line)
    _limit_large_runs(line, fleet, job)
    if line["async"]:
        if not (started := fleet.start(**job)):
            return no_minions()
        return show_started(fleet, started, batched="batch" in job)
    return _run(line, opts, fleet, job)


def _arguments(line: flags.CommandLine, fun: str, words: list[str]) -> dict[str, Any]:
    if not words and "," not in fun:
        return {}
    if "," not in fun:
        args, kwargs = line.arguments(words)
        return {"args": args, "kwargs": kwargs}
    groups = split_compound(words, line["args_separator"] or ",", fun.count(",") + 1)
    if len(groups) != fun.count(",") + 1:
        raise line.misuse(f"{fun} needs {fun.count(',') + 1} groups of arguments, with a lone comma between them")
    return {"args": [salt_arguments(*line.arguments(group)) for group in groups]}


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


def _options(line: flags.CommandLine) -> dict[str, Any]:
    options = {key: line[key] for key in ("timeout", "subset", "batch", "batch_wait", "failhard", "returner")}
    if not isinstance(metadata := line["metadata"] or {}, dict):
        raise line.misuse("--metadata must be a mapping, such as '{ticket: 42}'")
    for_returners = {"ret_config": line["return_config"], "ret_kwargs": line["return_kwargs"]}
    options["metadata"] = metadata | {key: value for key, value in for_returners.items() if value} or None
    return {key: value for key, value in options.items() if value is not None}


def _limit_large_runs(line: flags.CommandLine, fleet: Fleet, job: dict[str, Any]) -> None:
    limit = line["batch_safe_limit"]
    if limit and "batch" not in job and len(fleet.targets(job["tgt"], job["tgt_type"], job["delimiter"])) >= limit:
        print("\nNOTICE: Too many minions targeted, switching to batch execution.", file=sys.stderr)
        job["batch"] = line["batch_safe_size"] or 8


def _run(line: flags.CommandLine, opts: Config, fleet: Fleet, job: dict[str, Any]) -> int:
    board = live_board(opts)
    return show_job(
        board.following(fleet.run(**job, progress=True)) if board else fleet.run(**job),
        opts,
        static=bool(line["static"]),
        verbose=bool(line["verbose"]),
        batched="batch" in job,
        counter=bool(line["progress"]) and not board,
    )
