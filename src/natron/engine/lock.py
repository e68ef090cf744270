"""One state run at a time.

Each run holds a lock on a ticket file, which the kernel frees however the process ends. A queued run waits for the
tickets that were there before its own, so runs go in the order that they came.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from natron.errors import RefusedError

if TYPE_CHECKING:
    from natron.sdk.context import Context

_TICKET_VERSION = 1
_SALT_POLL = 0.5
DEFAULT_SALT_WAIT = 3600


@contextlib.contextmanager
def locked_folder(folder: str) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def exclusive_run(ctx: Context, queue: bool | int, concurrent: bool = False) -> Iterator[None]:
    """Hold this minion's turn to run states. A number for `queue` is the most runs that may wait."""
    folder = _folder(ctx)
    path = os.path.join(folder, f"{time.time_ns()}-{os.urandom(4).hex()}")
    with contextlib.ExitStack() as held:
        with locked_folder(folder):
            earlier = {} if concurrent else _live_tickets(folder)
            if earlier and not queue:
                hint = "Pass queue=True to wait for it, or stop it with saltutil.kill_job"
                raise RefusedError(_describe(next(iter(earlier.values()))), hint=hint)
            if earlier and queue is not True and len(earlier) > queue:
                raise RefusedError(f"The queue of state runs is full: {len(earlier) - 1} are waiting")
            ticket = held.enter_context(open(path, "x"))
            held.callback(_discard, path)
            fcntl.flock(ticket, fcntl.LOCK_EX)
            about = {"fun": ctx.job.fun, "pid": os.getpid(), "jid": ctx.job.jid, "started": time.time()}
            ticket.write(json.dumps({"version": _TICKET_VERSION, **about}))
            ticket.flush()
        for other in earlier:
            with contextlib.suppress(FileNotFoundError), open(other) as file:
                fcntl.flock(file, fcntl.LOCK_SH)
        if not concurrent and not ctx.device:
            _wait_for_salt(ctx)
        if ctx.opts.get("drift"):
            from natron.engine.drift.learning import own_changes

            held.enter_context(own_changes(ctx))
        yield


def running_states(ctx: Context) -> list[str]:
    """A sentence about each run that is under way or queued."""
    folder = _folder(ctx)
    with locked_folder(folder):
        return [_describe(ticket) for ticket in _live_tickets(folder).values()]


def last_activity(ctx: Context) -> float:
    """When a run last began or ended."""
    return os.path.getmtime(_folder(ctx))


def _folder(ctx: Context) -> str:
    return ctx.opts.paths.ensure(os.path.join(ctx.opts.paths.state, "runs"))


def _discard(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def _live_tickets(folder: str) -> dict[str, dict[str, Any]]:
    live = {}
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        with contextlib.suppress(FileNotFoundError), open(path) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                live[path] = json.load(file)
            else:
                os.unlink(path)
    return live


def _describe(ticket: dict[str, Any]) -> str:
    started = time.strftime("%Y, %b %d %H:%M:%S", time.localtime(ticket["started"]))
    return (
        f'The function "{ticket["fun"]}" is running as PID {ticket["pid"]} '
        f"and was started at {started} with jid {ticket['jid']}"
    )


def _wait_for_salt(ctx: Context) -> None:
    """While a fleet moves over, Salt's own minion may be converging this host."""
    default = os.path.join(ctx.opts.get("root_dir") or "/", "var/cache/salt/minion")
    folder = os.path.join(ctx.opts.get("salt_cachedir") or default, "proc")
    patience = ctx.opts.get("salt_run_wait", DEFAULT_SALT_WAIT)
    deadline = time.monotonic() + patience
    while job := _salt_state_job(folder):
        if time.monotonic() >= deadline:
            raise RefusedError(
                f"Salt is still running {job['fun']} as PID {job['pid']} after {patience} seconds",
                hint="Stop that job, or raise salt_run_wait",
            )
        time.sleep(_SALT_POLL)


def _salt_state_job(folder: str) -> dict[str, Any] | None:
    """Salt keeps one msgpack file for each running job, and leaves it behind when it crashes."""
    try:
        names = os.listdir(folder)
    except OSError:
        return None
    for name in names:
        import msgspec
        import psutil

        with contextlib.suppress(OSError, msgspec.DecodeError, psutil.Error, LookupError, TypeError, ValueError):
            with open(os.path.join(folder, name), "rb") as file:
                job, written = msgspec.msgpack.decode(file.read()), os.fstat(file.fileno()).st_mtime
            if str(job["fun"]).startswith("state."):
                process = psutil.Process(job["pid"])
                alive = process.create_time() <= written + 2 and process.status() != psutil.STATUS_ZOMBIE
                # A Salt state that calls Natron is waiting for this very process.
                if alive and process not in psutil.Process().parents():
                    return job
    return None
