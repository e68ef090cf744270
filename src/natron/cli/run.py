"""`natron run`: call a runner, a function that runs on the master."""

from __future__ import annotations

import sys

from natron.cli import flags
from natron.cli.operator import open_fleet, owns_master
from natron.config import Config
from natron.errors import UnknownFunctionError
from natron.logs import setup_logging
from natron.master.tasks import run_runner
from natron.node.node import Node, Outcome
from natron.output import check_outputter, display
from natron.output.text import printable
from natron.sdk.context import Job
from natron.wire.from_operator import RunRunner, StartRunner
from natron.wire.summary import Asked, exit_status, is_wrapped, summarise

_ABOUT = """Examples:
  natron run manage.status
  natron run jobs.lookup_jid 20260101120000000000
  natron run state.event 'salt/job/*' pretty=True"""


def main(argv: list[str]) -> int:
    line = flags.parse("run", argv, "FUNCTION [ARGUMENTS...]", about=_ABOUT)
    opts = line.load_config("master", **({"timeout": line["timeout"]} if line["timeout"] else {}))
    check_outputter(opts)
    if line["doc"] or not line.words:
        _document(opts, line.words[0] if line.words else "")
        return 0
    fun, fleet = line.words[0], open_fleet(line, opts)
    args, kwargs = line.arguments(line.words[1:])
    if line["async"]:
        started = fleet.ask(StartRunner(fun, args, kwargs))
        print(f"Running in asynchronous mode, with job ID: {started['jid']}")
        return 0
    if owns_master(opts) and not fleet.is_logged_in:
        setup_logging(opts, log_file=line["log_file"], lazy=True)
        outcome = run_runner(opts, fun, args, kwargs, jid=line["jid"], fleet=fleet)
    else:
        outcome = Outcome(*fleet.ask(RunRunner(fun, args, kwargs)))
    value, out = outcome.value, outcome.out
    if outcome.error:
        print(printable(str(value)), file=sys.stderr)
        return outcome.retcode or 1
    summary = summarise(Asked(f"runner.{fun}"), "done", outcome.retcode, value)
    status = exit_status(summary, outcome.retcode or (is_wrapped(value) and value.get("retcode")))
    is_only_wrapper = is_wrapped(value) and value.keys() <= {"data", "outputter", "retcode"}
    # Scripts that read an orchestration as JSON expect the wrapper.
    if is_only_wrapper and ("retcode" not in value or opts.output in (None, "", value["outputter"])):
        value, out = value["data"], value["outputter"]
    if not line["quiet"] and not (value is None and out == "quiet"):
        display(value, opts, out, retcode=status)
    return status


def _document(opts: Config, wanted: str) -> None:
    catalog = Node(opts).context(Job("doc")).catalog
    family = wanted.partition(".")[0]
    names = [name for name in catalog.names("runners", family) if wanted in (name, family)]
    if not names:
        raise UnknownFunctionError(f"There is no runner '{wanted}'", hint="natron run --doc lists them all")
    display({name: catalog.get("runners", name).doc for name in names}, opts)
