"""One state run at a time.

Each run holds a lock on a ticket file, which the kernel frees however the process ends. A queued run waits for the
tickets that were there before its own, so runs go in the order that they came. A ticket may be empty, and goes beside
the daemon's socket if the state folder takes no new file, so that a full or read-only disk stops no run.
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
from natron.host.temporaries import discard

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
    with contextlib.ExitStack() as held:
        with _locked_tickets(ctx) as live:
            earlier = {} if concurrent else live
            if earlier and not queue:
                hint = "Pass queue=True to wait for it, or stop it with saltutil.kill_job"
                raise RefusedError(next(iter(earlier.values())), hint=hint)
            if earlier and queue is not True and len(earlier) > queue:
                raise RefusedError(f"The queue of state runs is full: {len(earlier) - 1} are waiting")
            _take_ticket(ctx, held, max(map(_number, live), default=0) + 1)
        for other, description in earlier.items():
            with contextlib.suppress(FileNotFoundError), open(other) as file:
                _say_waiting(ctx, f"Waiting for an earlier state run. {description}")
                fcntl.flock(file, fcntl.LOCK_SH)
        if not concurrent and not ctx.device:
            _wait_for_salt(ctx)
        yield


def running_states(ctx: Context) -> list[str]:
    """A sentence about each run that is under way or queued."""
    with _locked_tickets(ctx) as live:
        return list(live.values())


def last_activity(ctx: Context) -> float:
    """When a run last began or ended."""
    return max((os.path.getmtime(folder) for folder in _folders(ctx) if os.path.isdir(folder)), default=0.0)


def _folders(ctx: Context) -> list[str]:
    paths = ctx.opts.paths
    return [os.path.join(paths.state, "runs"), os.path.join(os.path.dirname(paths.socket), "runs")]


@contextlib.contextmanager
def _locked_tickets(ctx: Context) -> Iterator[dict[str, str]]:
    """What each live ticket says, by its path, oldest first. No other can appear meanwhile."""
    usual, spare = _folders(ctx)
    with contextlib.ExitStack() as locks:
        for folder in (usual, spare):
            with contextlib.suppress(OSError):
                locks.enter_context(locked_folder(ctx.opts.paths.ensure(folder)))
                break
        paths = [
            f"{folder}/{name}" for folder in (usual, spare) if os.path.isdir(folder) for name in os.listdir(folder)
        ]
        yield {path: said for path in sorted(paths, key=_number) if (said := _read_ticket(path))}


def _number(path: str) -> int:
    digits = os.path.basename(path).partition("-")[0]
    return int(digits) if digits.isdecimal() else 0


def _take_ticket(ctx: Context, held: contextlib.ExitStack, number: int) -> None:
    about = {"fun": ctx.job.fun, "pid": os.getpid(), "jid": ctx.job.jid, "started": time.time()}
    for folder in _folders(ctx):
        with contextlib.suppress(OSError):
            path = os.path.join(ctx.opts.paths.ensure(folder), f"{number}-{os.urandom(4).hex()}")
            ticket = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            held.callback(os.close, ticket)
            held.callback(discard, path)
            fcntl.flock(ticket, fcntl.LOCK_EX)
            with contextlib.suppress(OSError):
                os.write(ticket, json.dumps({"version": _TICKET_VERSION, **about}).encode())
            return
    _warn(f"No file can be made in {' or '.join(_folders(ctx))}, so another state run could start beside this one")


def _read_ticket(path: str) -> str | None:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            with contextlib.suppress(ValueError, LookupError, TypeError):
                return _describe(json.load(file))
            return "Another state run is under way"
        os.unlink(path)
    return None


def _say_waiting(ctx: Context, text: str) -> None:
    ctx.progress("waiting", text=text)
    _warn(text)


def _warn(text: str) -> None:
    import logging

    logging.getLogger(__name__).warning("%s", text)


def _describe(ticket: dict[str, Any]) -> str:
    started = time.strftime("%Y, %b %d %H:%M:%S", time.localtime(ticket["started"]))
    return (
        f'The function "{ticket["fun"]}" is running as PID {ticket["pid"]} '
        f"and was started at {started} with jid {ticket['jid']}"
    )


def _wait_for_salt(ctx: Context) -> None:
    """While a fleet moves over, Salt's own minion may be converging this host."""
    default = os.path.join(ctx.opts.root_dir or "/", "var/cache/salt/minion")
    folder = os.path.join(ctx.opts.salt_cachedir or default, "proc")
    patience = ctx.opts.get("salt_run_wait", DEFAULT_SALT_WAIT)
    deadline = time.monotonic() + patience
    told = None
    while job := _salt_state_job(folder):
        if time.monotonic() >= deadline:
            raise RefusedError(
                f"Salt is still running {job['fun']} as PID {job['pid']} after {patience} seconds",
                hint="Stop that job, or raise salt_run_wait",
            )
        if told != job["pid"]:
            told = job["pid"]
            _say_waiting(ctx, f"Waiting for Salt, which is running {job['fun']} as PID {told}")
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
