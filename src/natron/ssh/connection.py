"""One run of the `ssh` program, so that config, agent, jump hosts and host keys behave exactly as the user knows."""

from __future__ import annotations

import contextlib
import os
import shlex
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from typing import IO, Any

from natron.data.replacing import replacing
from natron.errors import CommandError, LinkError
from natron.ssh.hosts import Host

_SSH_FAILED = 255
_READY, _NO_PYTHON, _SUDO_PROMPT = "natron:ready", "natron:no-python", "natron:sudo-password"
_MOST_NOISE = 1 << 16
_PATH_IN_QUOTES = "'\"$PATH\"'"
# A jump host's ssh is another process, and must not be given this host's password.
_ASKPASS = """#!/bin/sh
case $1 in
*assphrase*) printf '%s\\n' "$NATRON_SSH_PASSPHRASE" ;;
*assword*) [ "$PPID" = "$NATRON_SSH_PID" ] && printf '%s\\n' "$NATRON_SSH_PASSWORD" ;;
*) exit 1 ;;
esac
"""
_START = (
    "import os,sys;sys.version_info<(3,11) and sys.exit(86);"
    f"print(chr(10)+'{_READY}',flush=True);exec(os.fdopen(0,'rb',closefd=False).readline())"
)
_PYTHONS = ("python3", "/usr/local/bin/python3", *(f"python3.{minor}" for minor in range(16, 10, -1)))
_HINTS = {
    "HOST IDENTIFICATION HAS CHANGED": "If the host was rebuilt, remove its old key with ssh-keygen -R",
    "Host key verification failed": "Compare its fingerprint and log in once by hand, or trust new hosts with -i",
    "Permission denied": "Give the host's user and priv or passwd in the roster, or add a key to the agent",
}


class Connector:
    """`options` apply to every host, under the host's own."""

    def __init__(self, options: Sequence[str], config_file: str | None, cache: str) -> None:
        self._shared = [*(("-F", config_file) if config_file else ()), *(f"-o{option}" for option in options)]
        self._askpass = os.path.join(cache, "askpass")
        with replacing(self._askpass, 0o700) as new:
            new.write(_ASKPASS.encode())

    def run(self, host: Host, command: str) -> dict[str, Any]:
        """A shell command, as the user who logs in."""
        with self._dial(host, command) as (process, complaints):
            output = process.communicate()[0].decode(errors="replace")
            said = _text_of(complaints)
        if process.returncode == _SSH_FAILED and not output and said:
            raise _ssh_fault(said)
        return {"retcode": process.returncode, "stderr": said, "stdout": output}

    @contextlib.contextmanager
    def python(self, host: Host, source: str) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Run Python source on the host, through sudo if it asks for that. Gives its output and its input."""
        with self._dial(host, _python_command(host)) as (process, complaints):
            assert process.stdin and process.stdout
            watchdog = threading.Timer(host.timeout + 5, process.kill)
            watchdog.daemon = True
            watchdog.start()
            noise: list[str] = []
            try:
                _await_python(host, process.stdout, process.stdin, noise)
                watchdog.cancel()
                process.stdin.write(f"exec({source!a})\n".encode())
                process.stdin.flush()
                yield process.stdout, process.stdin
                process.communicate()
            except (EOFError, BrokenPipeError):
                if process.wait() == _SSH_FAILED:
                    raise _ssh_fault(_text_of(complaints)) from None
                if process.returncode < 0 and not watchdog.is_alive():
                    noise.append(f"No answer within {host.timeout:g} seconds")
                said = "\n".join([*noise, _text_of(complaints)]).strip()
                raise LinkError(said or f"Python ended with status {process.returncode}") from None
            finally:
                watchdog.cancel()

    @contextlib.contextmanager
    def _dial(self, host: Host, command: str) -> Iterator[tuple[subprocess.Popen[bytes], IO[bytes]]]:
        argv, env = ["ssh", "-T", *host.ssh_arguments(), *self._shared, "--", host.host, command], None
        if host.passwd or host.priv_passwd:
            argv = ["sh", "-c", 'NATRON_SSH_PID=$$ exec "$@"', "sh", *argv]
            secrets = {"NATRON_SSH_PASSWORD": host.passwd or "", "NATRON_SSH_PASSPHRASE": host.priv_passwd or ""}
            env = os.environ | secrets | {"SSH_ASKPASS": self._askpass, "SSH_ASKPASS_REQUIRE": "force"}
        with tempfile.TemporaryFile() as complaints:
            process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=complaints, env=env)
            with contextlib.suppress(BrokenPipeError), process:
                try:
                    yield process, complaints
                finally:
                    process.kill()


def _python_command(host: Host) -> str:
    """One line with no `!`, which any login shell passes on as it is. Status 86 means that a Python is too old."""
    pythons = shlex.join([host.python] if host.python else _PYTHONS)
    attempt = f'command -v "$p" >/dev/null || continue; "$p" -I -c "{_START}"; s=$?; [ $s = 86 ] || exit $s'
    steps = [f"for p in {pythons}; do {attempt}; done", "echo", f"echo {_NO_PYTHON}"]
    if host.set_path:
        steps.insert(0, f"PATH={shlex.quote(host.set_path).replace('$PATH', _PATH_IN_QUOTES)}; export PATH")
    if host.cmd_umask is not None:
        steps.insert(0, f"umask {host.cmd_umask}")
    command = ["sh", "-c", "; ".join(steps)]
    if host.sudo:
        asking = ["-S", "-p", _SUDO_PROMPT] if host.sudo_passwd or host.passwd else ["-n"]
        command = ["sudo", *asking, "-H", *(("-u", host.sudo_user) if host.sudo_user else ()), "--", *command]
    return shlex.join(["sh", "-c", f"exec {shlex.join(command)} 2>&1"])


def _await_python(host: Host, output: IO[bytes], keyboard: IO[bytes], noise: list[str]) -> None:
    """Pass over what the login prints, and answer sudo once."""
    line, has_answered = bytearray(), False
    for _ in range(_MOST_NOISE):
        if not (byte := output.read(1)):
            noise.append(line.decode(errors="replace"))
            raise EOFError
        line += byte
        if line.endswith(_SUDO_PROMPT.encode()):
            if has_answered:
                raise CommandError("sudo refused the password", hint="Set the host's sudo_passwd or passwd")
            keyboard.write(f"{host.sudo_passwd or host.passwd}\n".encode())
            keyboard.flush()
            line, has_answered = bytearray(), True
        elif byte == b"\n":
            text, line = line.decode(errors="replace").strip(), bytearray()
            if text == _READY:
                return
            if text == _NO_PYTHON:
                hint = "Install one with natron ssh --raw, or name it with the roster's python or --python3-bin"
                raise CommandError("The host has no Python 3.11 or later", hint=hint)
            noise += [text] * bool(text)
    raise LinkError(f"The login printed over {_MOST_NOISE >> 10} KiB before Python started")


def _text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace").replace("\r\n", "\n")


def _ssh_fault(said: str) -> LinkError:
    hint = next((hint for sign, hint in _HINTS.items() if sign in said), None)
    return LinkError(said.strip() or "The SSH connection was lost", hint=hint)
