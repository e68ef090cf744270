"""Runs programs. Environment, working folder and umask live here, because devices share one process."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.errors import CommandError, Missing

if TYPE_CHECKING:
    import subprocess

    from natron.host.output import Output

SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
PLAIN_LOCALE = {"LC_ALL": "C", "LANGUAGE": "C"}
_EXIT_POLL = 0.2
_MOST_REPORTED = 8 << 20
"""Of a program's output, only this much is passed on while it runs."""

OutputListener = Callable[[str, bytes], None]
group_listeners: list[Callable[[int, bool], None]] = []
"""Each is told the process group of a program that `run` waits for: True as it starts, False once it is over."""


class Done(NamedTuple):
    """A finished program. Bytes that are not UTF-8 survive in the text as surrogates."""

    argv: Sequence[str]
    pid: int
    retcode: int
    stdout: str
    stderr: str
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        return self.retcode == 0

    def as_result(self) -> dict[str, Any]:
        """In the shape that Salt's functions give."""
        return {
            "pid": self.pid,
            "retcode": self.retcode,
            "stdout": self.stdout.rstrip(),
            "stderr": self.stderr.rstrip(),
        }

    def check(self, doing: str | None = None) -> Done:
        """Raise with the program's own reason unless it succeeded."""
        if self.ok:
            return self
        reason = "it timed out" if self.timed_out else self.stderr.strip() or self.stdout.strip()
        subject = f"Cannot {doing}" if doing else f"{os.path.basename(self.argv[0])} failed"
        raise CommandError(f"{subject}: {reason or f'exit status {self.retcode}'}")


class Shell:
    """Starts programs from argument lists, never through an implicit shell."""

    def __init__(self, env: Mapping[str, str] | None = None) -> None:
        self.env = dict(os.environ if env is None else env)
        folders = [folder for folder in self.env.get("PATH", "").split(os.pathsep) if folder]
        self.env["PATH"] = os.pathsep.join(dict.fromkeys([*folders, *SYSTEM_PATH]))
        self.cwd: str | None = None
        self.umask: int | None = None
        self.user: str | None = None
        """Whom programs run as by default: a state's `runas`."""

    def update_env(self, values: Mapping[str, str | None]) -> None:
        """Set variables for later programs; None unsets one."""
        for key, value in values.items():
            if value is None:
                self.env.pop(key, None)
            else:
                self.env[key] = value

    def which(self, program: str) -> str | None:
        import shutil

        return shutil.which(program, path=self.env.get("PATH"))

    def start(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        clean_env: bool = False,
        cwd: str | None = None,
        user: str | None = None,
        group: str | None = None,
        umask: int | None = None,
        **streams: Any,
    ) -> subprocess.Popen[bytes]:
        """Start a program in its own session. `streams` are `Popen`'s stdin, stdout and stderr."""
        import subprocess

        identity, login = _identity(user or self.user, group)
        umask = self.umask if umask is None else umask
        cwd = cwd or self.cwd
        if cwd and not os.path.isdir(cwd):
            raise Missing(f"The working directory {cwd} does not exist")
        try:
            return subprocess.Popen(
                list(argv),
                env={**({} if clean_env else self.env | PLAIN_LOCALE | login), **(env or {})},
                cwd=cwd or ("/" if identity else None),
                umask=-1 if umask is None else umask,
                start_new_session=True,
                **identity,
                **streams,
            )
        except FileNotFoundError:
            raise Missing(f"The program {argv[0]} is not installed") from None
        except (OSError, ValueError) as error:
            raise CommandError(f"Cannot run {argv[0]}: {error}") from None

    def run(
        self,
        argv: Sequence[str],
        *,
        stdin: str | bytes | None = None,
        timeout: float | None = None,
        merge_stderr: bool = False,
        on_output: OutputListener | None = None,
        **how: Any,
    ) -> Done:
        """Run a program to its end. `how` is as for `start`. At `timeout` its whole process group is killed."""
        import signal
        import subprocess

        from natron.host.output import Output

        feed = stdin.encode(errors="surrogateescape") if isinstance(stdin, str) else stdin
        with (
            self.start(
                argv,
                stdin=subprocess.PIPE if feed else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
                **how,
            ) as process,
            contextlib.closing(Output(argv[0])) as output,
        ):
            finished = False
            try:
                for listener in group_listeners:
                    listener(process.pid, True)
                finished = _exchange(process, feed or b"", output, timeout, on_output)
            finally:
                if not finished:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                for listener in group_listeners:
                    listener(process.pid, False)
            stdout, stderr = (output.text(name, in_full=finished) for name in ("stdout", "stderr"))
        return Done(argv, process.pid, process.returncode, stdout, stderr, timed_out=not finished)


def _identity(user: str | None, group: str | None) -> tuple[dict[str, Any], dict[str, str]]:
    """`Popen`'s arguments for becoming that user and group, and the user's login variables."""
    if not user and not group:
        return {}, {}
    import grp
    import pwd

    try:
        account = pwd.getpwnam(user) if user else pwd.getpwuid(os.geteuid())
    except KeyError:
        raise Missing(f"User '{user}' is not available") from None
    try:
        gid = grp.getgrnam(group).gr_gid if group else account.pw_gid
    except KeyError:
        raise Missing(f"Group '{group}' is not available") from None
    login = {"HOME": account.pw_dir, "USER": account.pw_name, "LOGNAME": account.pw_name, "SHELL": account.pw_shell}
    if (account.pw_uid, gid) == (os.geteuid(), os.getegid()):
        return {}, login
    return {"user": account.pw_uid, "group": gid, "extra_groups": os.getgrouplist(account.pw_name, gid)}, login


def _exchange(
    process: subprocess.Popen[bytes],
    feed: bytes,
    output: Output,
    timeout: float | None,
    on_output: OutputListener | None,
) -> bool:
    """Feed and drain a process; say whether it ended in time.

    Unlike `communicate`, this reports output as it comes and does not wait for a daemon that inherited the pipes.
    """
    import selectors
    import subprocess

    deadline = None if timeout is None else time.monotonic() + timeout
    unsent = memoryview(feed)
    with selectors.DefaultSelector() as selector:
        for name in ("stdout", "stderr"):
            if pipe := getattr(process, name):
                selector.register(pipe, selectors.EVENT_READ, name)
        if process.stdin:
            os.set_blocking(process.stdin.fileno(), False)
            selector.register(process.stdin, selectors.EVENT_WRITE)
        give_up = None
        while selector.get_map():
            now = time.monotonic()
            if give_up is None and process.poll() is not None:
                give_up = now + _EXIT_POLL
            if give_up is None and deadline is not None and now > deadline:
                return False
            ready = selector.select(_EXIT_POLL)
            for key, _ in ready:
                if key.data is None:
                    try:
                        unsent = unsent[os.write(key.fd, unsent[:65536]) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent and process.stdin:
                        selector.unregister(process.stdin)
                        process.stdin.close()
                elif chunk := os.read(key.fd, 1 << 20):
                    output.add(key.data, chunk)
                    if on_output and output.size <= _MOST_REPORTED:
                        on_output(key.data, chunk)
                else:
                    selector.unregister(key.fileobj)
            if give_up is not None and now > give_up:
                break
    try:
        process.wait(None if deadline is None else max(deadline - time.monotonic(), 0))
    except subprocess.TimeoutExpired:
        return False
    return True
