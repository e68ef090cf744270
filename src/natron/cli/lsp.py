"""Serve an editor with findings, completion and definitions."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from natron.cli import flags, subjects
from natron.cli.operator import is_masters_machine
from natron.errors import UsageError, did_you_mean
from natron.review.lsp.layout import find_layout
from natron.review.subject import Subject, varied
from natron.sdk.arguments import as_list

_ABOUT = """
    Speak the Language Server Protocol on standard input and output. An editor starts this command.
    Without -c, it finds the trees that no flag names in the editor's workspace. Paths start from that workspace.

    Examples:
      natron lsp
      natron lsp --file-root salt --pillar-root pillar --grains fleet.json
"""
_MOST_MINIONS = 5
_OPTIONS = ("config-dir", "file-root", "pillar-root", "id", "grains", "pillar", "saltenv", "pillarenv", "target")
_FLAGS = [
    *(flag for flag in subjects.FLAGS if flag.names.rpartition("--")[2] in _OPTIONS),
    flags.Flag("--stdio", "stdio", help="Changes nothing. Some editors add it"),
]


def main(argv: list[str]) -> int:
    line = _parse(argv)
    if line.words:
        raise line.misuse("natron lsp takes no files: the editor names them")
    from natron.review.lsp.server import serve

    return serve(partial(_subjects, argv))


def _parse(argv: list[str]) -> flags.CommandLine:
    return flags.parse("lsp", argv, about=_ABOUT, extra=_FLAGS)


def _subjects(argv: list[str], folders: Sequence[str], options: Any) -> list[Subject]:
    os.chdir(folders[0])
    line = _parse([*argv, *_as_flags(options or {})])
    if not line["config_dir"]:
        layout = find_layout(folders)
        # What the command line names takes the place of these.
        line.overrides |= layout._asdict() | {"fileserver_backend": ["roots"]}
    # The trees are the ones being edited, so a master is asked for nothing but grains.
    line["local"] = not line["target"] and not (line["config_dir"] and is_masters_machine(line))
    return varied(subjects.audience(line).subjects, _MOST_MINIONS)


def _as_flags(options: Any) -> list[str]:
    """An editor's initialization options, which have the names of the flags."""
    if not isinstance(options, dict):
        raise UsageError('The initialization options must be an object, such as {"file-root": "salt"}')
    for name in options.keys() - _OPTIONS:
        hint = did_you_mean(name, _OPTIONS) or f"Use {', '.join(_OPTIONS)}"
        raise UsageError(f"There is no initialization option '{name}'", hint=hint)
    pairs = ((name, each) for name, value in options.items() for each in as_list(value))
    return [f"--{name}={each if isinstance(each, str) else json.dumps(each)}" for name, each in pairs]
