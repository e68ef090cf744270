"""Prints a running job as `salt` does, and works out its exit status."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterable

from natron.config import Config
from natron.errors import LinkError
from natron.output import display
from natron.output.phrases import some_of
from natron.output.text import printable
from natron.wire.fleet import Fleet, GetJob, Return, Started, Update
from natron.wire.summary import exit_status

_RULE = "-" * 43


def no_minions() -> int:
    print("No minions matched the target. No command was sent, no jid was assigned.", flush=True)
    print("ERROR: No return received", file=sys.stderr)
    return 2


def show_started(fleet: Fleet, started: Started, *, batched: bool) -> int:
    """For `--async`. A job does not wait for a minion that is offline, and its caller should know that."""
    print(f"Executed {'batch ' * batched}command with job ID: {started.jid}", flush=True)
    states = job["states"] if (job := fleet.ask(GetJob(started.jid))) else {}
    if offline := [minion for minion, state in states.items() if state == "offline"]:
        print(printable(f"WARNING: It will not run on these, which are offline: {some_of(offline)}"), file=sys.stderr)
    return 0


def show_job(
    updates: Iterable[Update],
    opts: Config,
    *,
    static: bool = False,
    verbose: bool = False,
    batched: bool = False,
    counter: bool = False,
) -> int:
    """With `static`, print all returns as one document at the end. A run in batches exits with its worst retcode."""
    jid = ""
    targets: list[str] = []
    ended: list[Return] = []
    shows_unanswered = verbose or opts.show_timeout
    try:
        for update in updates:
            if isinstance(update, Started):
                jid = update.jid
                targets += update.minions
                _announce(update, opts, verbose, batched and not static)
            elif isinstance(update, Return):
                if not static and (update.answered or shows_unanswered):
                    display({update.minion: update.value}, opts, update.out, retcode=update.retcode)
                ended.append(update if static else update._replace(value=None))
                if counter:
                    print(f"{len(ended)} of {len(targets)} minions have ended", file=sys.stderr)
    except (KeyboardInterrupt, LinkError) as error:
        if isinstance(updates, Generator):
            updates.close()  # A live display leaves the screen first.
        if not jid:
            raise
        reason = str(error) or "Stopped waiting"
        later = ", and no further batch starts" if batched else ""
        print(
            f"\n{printable(reason)}. The job goes on{later}. To follow it, see its returns, or stop it:",
            file=sys.stderr,
        )
        for command in ("watch", "run jobs.lookup_jid", "run jobs.kill"):
            print(f"  natron {command} {jid}", file=sys.stderr)
        return 1 if isinstance(error, LinkError) else 130
    if not jid:
        return no_minions()
    worst = max((exit_status(each.summary, each.retcode) for each in ended), default=0)
    if static:
        shown = sorted((each for each in ended if each.answered or shows_unanswered), key=lambda each: each.minion)
        out = next((each.out for each in shown if each.out not in (None, "no_return")), None)
        display({each.minion: each.value for each in shown}, opts, out, retcode=worst)
    if opts.cli_summary:
        print(printable(_summary(ended, verbose)), flush=True)
    if unended := sorted({*targets} - {each.minion for each in ended}):
        print(printable(f"Job {jid} has no result from {some_of(unended)}. It may still be running."), file=sys.stderr)
        return 1
    if worst and not batched:
        print("ERROR: Minions returned with non-zero exit code", file=sys.stderr)
    return worst if batched else min(worst, 1)


def _announce(started: Started, opts: Config, verbose: bool, batched: bool) -> None:
    if batched:
        print(f"\nExecuting run on {started.minions}\n", flush=True)
    if verbose:
        print(f"Executing job with jid {started.jid}\n{_RULE}\n", flush=True)
    elif opts.show_jid:
        print(f"jid: {started.jid}", flush=True)


def _summary(ended: list[Return], verbose: bool) -> str:
    silent = sorted(each.minion for each in ended if each.out == "no_return" or not each.answered)
    failed = sorted({each.minion for each in ended if each.summary.outcome == "failed"}.difference(silent))
    lines = [
        f"\n\n{_RULE}\nSummary\n{_RULE}",
        f"# of minions targeted: {len(ended)}",
        f"# of minions returned: {len(ended) - len(silent)}",
        f"# of minions that did not return: {len(silent)}",
        f"# of minions with errors: {len(failed)}",
    ]
    if verbose and silent:
        lines.append(f"Minions not responding: {' '.join(silent)}")
    if verbose and failed:
        lines.append(f"Minions with failures: {' '.join(failed)}")
    return "\n".join([*lines, _RULE])
