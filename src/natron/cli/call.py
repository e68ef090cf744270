"""Run one function on this machine, with or without a master."""

from __future__ import annotations

import os
import sys

from natron.cli import flags
from natron.config import Config
from natron.errors import NatronError
from natron.logs import mask_in_logs, setup_logging
from natron.node.connect import open_node, report_return
from natron.node.node import Node, Outcome, new_jid
from natron.output import check_outputter, display, live_board
from natron.output.text import printable
from natron.sdk.context import Job

_ABOUT = """
    Run one function on this machine. Arguments are YAML values or key=value pairs.

    Examples:
      natron call state.apply webserver test=True
      natron call --local --file-root ./states --pillar-root ./pillar state.apply
      natron call --local sys.doc file.replace
"""
_NO_SUCH_FUNCTION = 255


def main(argv: list[str]) -> int:
    line = flags.parse("call", argv, "FUNCTION [ARGUMENTS...]", about=_ABOUT)
    job = _job(line)
    opts = _settings(line)
    check_outputter(opts)
    if line["run_as"]:
        from natron.cli.account import become, find_account

        become(find_account(line["run_as"]))
    setup_logging(opts, log_file=line["log_file"], lazy=True)
    node = open_node(opts)
    outcome = _run(node, job)
    mask_in_logs(outcome.secrets)
    try:
        _show(line, opts, job, outcome)
    finally:
        delivered = _deliver(line, node, job, outcome)
    if outcome.error and _is_unknown(node, job):
        return _NO_SUCH_FUNCTION
    status = _status(job, outcome) or int(not delivered)
    return status if line["retcode_passthrough"] else min(status, 1)


def _status(job: Job, outcome: Outcome) -> int:
    if not outcome.retcode:
        return 0  # No summary calls this a failure, so a success is spared the import.
    from natron.wire.summary import Asked, exit_status, summarise

    summary = summarise(Asked.of(job.jid, {"fun": job.fun}), "done", outcome.retcode, outcome.value)
    return exit_status(summary, outcome.retcode)


def _run(node: Node, job: Job) -> Outcome:
    if (board := live_board(node.opts)) is None:
        return node.run(job)
    try:
        with board:
            return node.run(job, lambda kind, data: board.hear("local", kind, data))
    except KeyboardInterrupt:
        if job.fun.startswith("state."):
            print(f"\nThe run is stopped. To take back what it did: natron undo --local {job.jid}", file=sys.stderr)
        raise


def _job(line: flags.CommandLine) -> Job:
    words = line.words
    if line["grains_run"]:
        if words:
            raise line.misuse("--grains takes no function")
        words = ["grains.items"]
    elif line["doc"]:
        words = ["sys.doc", *words]
    elif not words:
        raise line.misuse("Name a function to run, such as test.ping")
    args, kwargs = line.arguments(words[1:])
    return Job(
        words[0],
        args,
        kwargs,
        jid=new_jid(),
        tgt="salt-call",
        returner=line["returner"] or "",
        metadata=line["metadata"],
    )


def _settings(line: flags.CommandLine) -> Config:
    # Templates tell a highstate from a run of some SLS files by `opts['arg']`.
    function, *arguments = line.words or [""]
    overrides = {"__cli": "salt-call", "fun": function, "arg": arguments, **line.roots()}
    for key in ("module_dirs", "states_dirs"):
        if line[key]:
            overrides[key] = [os.path.abspath(folder) for each in line[key] for folder in each.split(",")]
    if line["local"]:
        overrides["file_client"] = "local"
    if line["proxyid"]:
        return line.load_config("proxy", id=line["proxyid"], **overrides)
    return line.load_config("minion", **overrides)


def _is_unknown(node: Node, job: Job) -> bool:
    try:
        return node.context(job).catalog.find("modules", job.fun) is None
    except NatronError:
        return False


def _show(line: flags.CommandLine, opts: Config, job: Job, outcome: Outcome) -> None:
    if outcome.error:
        print(printable(str(outcome.value)), file=sys.stderr)
    elif line["print_metadata"]:
        whole = {"jid": job.jid, "return": outcome.value, "retcode": outcome.retcode, "id": opts.id, "fun": job.fun}
        whole["fun_args"] = line.words[1:]
        if outcome.out:
            whole["out"] = outcome.out
        if job.metadata:
            whole["metadata"] = job.metadata
        display({"local": whole}, opts)
    else:
        display({"local": outcome.value}, opts, outcome.out, retcode=outcome.retcode)


def _deliver(line: flags.CommandLine, node: Node, job: Job, outcome: Outcome) -> bool:
    """Hand the return to the master and the returners. A return that could not be stored fails the command."""
    if not line["no_return_event"]:
        report_return(node, job, outcome)
    if job.returner or node.opts.get("return"):
        from natron.builtin.returners.deliver import deliver

        try:
            deliver(node, job, outcome, wait=True)
        except NatronError as error:
            print(printable(str(error)), file=sys.stderr)
            return False
    return True
