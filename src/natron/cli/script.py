"""`natron script`: run a Python script that uses Salt's LocalClient, Caller or RunnerClient."""

from __future__ import annotations

import os
import runpy
import sys
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from natron.cli import flags
from natron.compat.imports import salt_library
from natron.compat.shims.clients import OPEN_CALLER
from natron.config.load import load_config
from natron.errors import CommandError
from natron.node.connect import open_node
from natron.node.node import Node
from natron.sdk.context import Job

_ABOUT = """Inside the script, `import salt.client` and its kin reach Natron. Options after SCRIPT are the script's own.

Example:
  natron script deploy.py --release 42"""
_CALLERS_CHOICES = ("id", "file_client", "file_roots", "pillar_roots", "saltenv", "pillarenv", "test")


def main(argv: list[str]) -> int:
    split = next((at for at, word in enumerate(argv) if word[:1] != "-" and not _is_value(argv, at)), len(argv))
    line = flags.parse("script", argv[:split], "SCRIPT [ARGUMENTS...]", about=_ABOUT)
    if not (words := argv[split:]):
        raise line.misuse("Name the script to run")
    if not os.path.isfile(words[0]):
        raise CommandError(f"{words[0]} is not a file")
    ctx = Node(line.load_config("master")).context(Job("script"))
    ctx.memo[OPEN_CALLER] = lambda chosen: _open_caller(ctx.opts.paths.config, chosen)
    sys.argv = words
    sys.path.insert(0, os.path.dirname(os.path.realpath(words[0])))
    with salt_library(ctx):
        try:
            runpy.run_path(words[0], run_name="__main__")
        except Exception as error:
            _report(error, words[0])
            return 1
    return 0


def _is_value(argv: list[str], at: int) -> bool:
    valued = {name for flag in flags.flags_of("script") if flag.takes_value for name in flag.names.split()}
    return at > 0 and argv[at - 1] in valued


def _open_caller(config_dir: str, chosen: Mapping[str, Any]) -> Callable[..., Any]:
    """Functions run as under `natron call`, with the minion's config and whatever the script changed in it."""
    node = open_node(load_config("minion", config_dir, {key: chosen[key] for key in _CALLERS_CHOICES if key in chosen}))

    def call(fun: str, /, *args: Any, **kwargs: Any) -> Any:
        outcome = node.run(Job(fun, list(args), kwargs))
        if outcome.error:
            raise CommandError(str(outcome.value))
        return outcome.value

    return call


def _report(error: Exception, path: str) -> None:
    """As Python would, from the script's own first frame."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename != path:
        trace = trace.tb_next
    traceback.print_exception(type(error), error, trace)
