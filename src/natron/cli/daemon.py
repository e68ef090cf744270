"""What the daemons' commands share: logging, the pid file, dropping root and going into the background.

    line = flags.parse("master", argv)
    opts = line.load_config("master")
    with daemon.running(line, opts) as ready:
        ...  # bind, then call ready(), then serve

With `-d` the command returns when `ready()` is called, or fails with the daemon's error if it never is. So does
`systemctl start`, for a unit of `Type=notify`.
"""

from __future__ import annotations

import contextlib
import fcntl
import logging
import os
import pwd
import signal
import socket
import sys
from collections.abc import Callable, Iterator

from natron.cli.account import become, find_account
from natron.cli.flags import CommandLine
from natron.config import Config
from natron.config.places import SYSLOG_SCHEMES
from natron.errors import CommandError, NatronError
from natron.logs import setup_logging
from natron.logs.handlers import LogFile

log = logging.getLogger(__name__)


@contextlib.contextmanager
def running(
    line: CommandLine, opts: Config, *, pid_file: str | None = None, log_file: str | None = None, keep: int = 2
) -> Iterator[Callable[[], None]]:
    """Be a daemon for the length of the block. Enter it before starting any thread or event loop.

    With `-d`, every open file but the standard streams and the descriptor `keep` is closed.
    """
    if line.words:
        raise line.misuse(f"{line.program} takes no arguments, but was given '{line.words[0]}'")
    account = find_account(opts.user)
    pid_file = line["pidfile"] or pid_file or opts.paths.pid
    log_file = line["log_file"] or log_file or opts.paths.log
    manager = os.environ.pop("NOTIFY_SOCKET", None)  # Jobs must not inherit it.
    detach = _fork(keep) if line["daemon"] else None
    with _pid_file(os.path.abspath(pid_file)):
        setup_logging(opts, log_file=log_file)
        _prepare_folders(opts, log_file, account)
        become(account)
        # The log is opened afresh for every line, so a rotation script's SIGHUP only has to be survived.
        signal.signal(signal.SIGHUP, lambda *_: None)
        if held := opts.get("held_until_handover"):
            log.warning("Inherited from %s and off until 'handover: true': %s", opts.inherit, ", ".join(held))

        def ready() -> None:
            nonlocal detach
            if manager:
                _notify(manager)
            if detach:
                detach()
                detach = None

        try:
            yield ready
        except NatronError as error:
            log.critical("%s", error, extra={"file_only": True})
            raise


def _prepare_folders(opts: Config, log_file: str, account: pwd.struct_passwd | None) -> None:
    """Make the daemon's folders while it is still root. Their parents are shared, so anyone may pass through."""
    paths, sockets = opts.paths, os.path.dirname(opts.paths.socket)
    for folder in (paths.state, paths.cache, paths.pki):
        if not folder.startswith(f"{paths.state}/"):
            os.makedirs(os.path.dirname(folder), mode=0o755, exist_ok=True)
        paths.ensure(folder)
    os.makedirs(sockets, mode=0o755, exist_ok=True)
    if is_file := not log_file.startswith(SYSLOG_SCHEMES):
        LogFile(os.path.abspath(log_file)).open().close()
    if account:
        logs = [log_file] if is_file and os.path.isfile(log_file) else []
        for path in (paths.state, paths.cache, paths.pki, sockets, *logs):
            os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)


@contextlib.contextmanager
def _pid_file(path: str) -> Iterator[None]:
    """The lock, not the number, says whether a daemon runs. A POSIX lock is not passed on to jobs that outlive it."""
    os.makedirs(os.path.dirname(path), mode=0o755, exist_ok=True)
    with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o644), "r+", encoding="ascii") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise CommandError(
                f"This daemon is already running as process {file.read().strip()}, according to {path}",
                hint="Stop it first, or give a second one its own root_dir",
            ) from None
        owner = os.getpid()
        file.truncate()
        print(owner, file=file, flush=True)
        try:
            yield
        finally:
            if os.getpid() == owner:
                file.truncate(0)
                with contextlib.suppress(OSError):
                    os.unlink(path)


def _notify(address: str) -> None:
    """Tell systemd that the service has started, as sd_notify(3) does. A leading @ marks an abstract socket."""
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
            sock.sendto(b"READY=1", f"\0{address[1:]}" if address.startswith("@") else address)
    except OSError as error:
        log.warning("Cannot tell the service manager at %s of the start: %s", address, error)


def leave_terminal() -> None:
    """With `-d`, `ready()` does this. A process that is forked before then must do it for itself."""
    os.chdir("/")
    with open(os.devnull, "r+b") as nothing:
        for stream in range(3):
            os.dup2(nothing.fileno(), stream)


def _fork(keep: int) -> Callable[[], None]:
    """Go on in a new session. The first process waits, so that it can exit with the verdict on start-up."""
    sys.stdout.flush()
    os.closerange(3, keep)  # A package manager that starts a daemon waits for its pipes to close.
    os.closerange(max(keep + 1, 3), os.sysconf("SC_OPEN_MAX"))
    verdict, announce = os.pipe()
    if child := os.fork():
        os.close(announce)
        os._exit(0 if os.read(verdict, 1) else os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) or 1)
    os.close(verdict)
    os.setsid()

    def detach() -> None:
        leave_terminal()
        os.write(announce, b"1")
        os.close(announce)

    return detach
