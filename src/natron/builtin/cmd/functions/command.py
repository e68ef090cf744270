"""Runs a user's command with Salt's options."""

from __future__ import annotations

import os
import shlex
from typing import Any

from natron.errors import ArgumentError, Missing, RefusedError
from natron.host.shell import SYSTEM_PATH, OutputListener
from natron.sdk import Context, Mode
from natron.sdk.arguments import Signature, as_list

Finished = dict[str, Any]
"""Salt's `pid`, `retcode`, `stdout` and `stderr`."""

_LOCALE_CATEGORIES = (
    "CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION"
)
_PLAIN_LOCALE = {f"LC_{category}": "C" for category in _LOCALE_CATEGORIES.split()} | {"LANGUAGE": "C"}
_LOGIN_TIMEOUT = 30
_LONGEST_LINE = 65536
TIMED_OUT = "Timed out after"


def run_command(ctx: Context, cmd: Any, options: dict[str, Any]) -> Finished:
    """Run `cmd`. As in Salt, options that mean nothing here are accepted, since callers pass their own through."""
    if others := options.keys() - {*OPTIONS.parameters}:
        from natron.engine.spelling import meant_by

        for key in others:
            meant = meant_by(str(key), OPTIONS.parameters)
            if meant in ("runas", "cwd", "umask", "group") and not options.get(meant):
                raise ArgumentError(f"A command has no option '{key}'", hint=f"Did you mean '{meant}'?")
    known = {key: value for key, value in options.items() if key in OPTIONS.parameters}
    return _run(ctx, **OPTIONS.bind((), known | {"cmd": cmd})[1])


def _run(
    ctx: Context,
    cmd: Any,
    cwd: str | None = None,
    root: str | None = None,
    stdin: Any = None,
    stdin_raw_newlines: bool = False,
    runas: str | None = None,
    group: str | None = None,
    shell: str | None = None,
    python_shell: bool | None = None,
    env: Any = None,
    clean_env: bool = False,
    prepend_path: str | None = None,
    reset_system_locale: bool = True,
    umask: Mode | None = None,
    template: str | None = None,
    saltenv: str | None = None,
    timeout: float | None = None,
    bg: bool = False,
    redirect_stderr: bool = False,
    rstrip: bool = True,
    output_encoding: str = "utf-8",
    output_loglevel: Any = None,
    hide_output: bool = False,
    ignore_retcode: bool = False,
    success_retcodes: Any = None,
    success_stdout: Any = None,
    success_stderr: Any = None,
) -> Finished:
    if template:
        cmd, cwd = (
            text and ctx.renderer.render_template(text, template, saltenv=saltenv or ctx.saltenv) for text in (cmd, cwd)
        )
    if python_shell is None:
        # A command typed by an operator is for a shell. One that code put together is not, unless that code says so.
        python_shell = ctx.job.fun.startswith("cmd.") or ctx.opts.cmd_safe is False
    runas = runas or ctx.host.shell.user
    shell = shell or ctx.host.shell.env.get("SHELL") or "/bin/sh"
    argv = _argv(cmd, shell if python_shell else None)
    _obey_lists(ctx, cmd if isinstance(cmd, str) else shlex.join(argv))
    ctx.host.outside_changes += 1
    variables = {} if clean_env else _login_env(ctx, runas, shell)
    variables |= (_PLAIN_LOCALE if reset_system_locale else {}) | as_env(env)
    if prepend_path:
        variables["PATH"] = os.pathsep.join(filter(None, [prepend_path, variables.get("PATH")]))
    if cwd and not os.path.isabs(cwd := os.path.expanduser(cwd)):
        raise ArgumentError(f"The working directory '{cwd}' is not an absolute path")
    how: dict[str, Any] = {"env": variables, "clean_env": True, "umask": umask}
    if root:
        argv = _in_root(ctx, argv, root, cwd, runas, group)
    else:
        how |= {"user": runas, "group": group, "cwd": cwd or ctx.host.shell.cwd or _home(runas)}
    if bg:
        return {"pid": _detach(ctx, argv, how, timeout), "retcode": None, "stdout": "", "stderr": ""}
    if isinstance(stdin, str) and not stdin_raw_newlines:
        stdin = stdin.replace("\\n", "\n")
    secret = hide_output or output_loglevel == "quiet" or (ctx.state and ctx.state.low.get("no_log"))
    done = ctx.run(
        argv,
        stdin=stdin if stdin is None or isinstance(stdin, bytes) else str(stdin),
        timeout=timeout or None,
        merge_stderr=redirect_stderr,
        on_output=_reporter(ctx) if ctx.on_progress and not secret else None,
        **how,
    )
    stdout, stderr = (
        text.encode(errors="surrogateescape").decode(output_encoding, "replace") for text in (done.stdout, done.stderr)
    )
    retcode = done.retcode
    if done.timed_out:
        stdout, retcode = f"{cmd} : {TIMED_OUT} {timeout} seconds\n{stdout}", 1
    elif _mentions(stdout, success_stdout) or _mentions(stderr, success_stderr) or retcode in _codes(success_retcodes):
        retcode = 0
    if not ignore_retcode:
        ctx.retcode = retcode if retcode >= 0 else 128 - retcode
    if hide_output:
        stdout = stderr = ""
    elif rstrip:
        stdout, stderr = stdout.rstrip(), stderr.rstrip()
    return {"pid": done.pid, "retcode": retcode, "stdout": stdout, "stderr": stderr}


OPTIONS = Signature("cmd", _run)


def as_env(value: Any) -> dict[str, str]:
    """Variables, written as a mapping or as a list of mappings."""
    if isinstance(value, str):
        from natron.data.yamlio import load_yaml

        value = load_yaml(value, "env")
    parts = value if isinstance(value, list) else [value or {}]
    if not all(isinstance(part, dict) for part in parts):
        raise ArgumentError("'env' is not a dictionary of variables", hint="Write env: [{NAME: value}]")
    return {str(key): "" if item is None else str(item) for part in parts for key, item in part.items()}


def split_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise ArgumentError(f"The command cannot be split into words: {error}") from None


def _argv(cmd: Any, shell: str | None) -> list[str]:
    if isinstance(cmd, list | tuple):
        words = [str(word) for word in cmd]
        argv = [shell, "-c", words[0]] if shell and len(words) == 1 else words
    else:
        text = str(cmd).lower() if isinstance(cmd, bool) else str(cmd)  # YAML has read the program `true`.
        argv = [shell, "-c", text] if shell else split_words(text)
    if not argv:
        raise ArgumentError("The command is empty")
    return argv


def _obey_lists(ctx: Context, command: str) -> None:
    """`cmd_blacklist_glob` and `cmd_whitelist_glob`, from the settings or the pillar."""
    import fnmatch

    denied, allowed = (
        as_list(ctx.opts.get(key) or ctx.pillar.get(key)) for key in ("cmd_blacklist_glob", "cmd_whitelist_glob")
    )
    if any(fnmatch.fnmatchcase(command, str(pattern)) for pattern in denied):
        raise RefusedError(f'The shell command "{command}" is not permitted: cmd_blacklist_glob matches it')
    if allowed and not any(fnmatch.fnmatchcase(command, str(pattern)) for pattern in allowed):
        raise RefusedError(f'The shell command "{command}" is not permitted: cmd_whitelist_glob does not match it')


def _home(user: str | None) -> str:
    home = os.path.expanduser(f"~{user or ''}")
    return home if os.path.isdir(home) and os.access(home, os.X_OK) else "/"


def _login_env(ctx: Context, user: str | None, shell: str) -> dict[str, str]:
    """This job's variables, under those that another user's profile sets up."""
    if not user:
        return dict(ctx.host.shell.env)
    import pwd

    try:
        account = pwd.getpwnam(user)
    except KeyError:
        raise Missing(f"User '{user}' is not available") from None
    identity = {"HOME": account.pw_dir, "USER": user, "LOGNAME": user, "SHELL": account.pw_shell}
    if account.pw_uid == os.geteuid():
        return ctx.host.shell.env | identity
    base = {"PATH": os.pathsep.join(SYSTEM_PATH), **identity}
    # The first NUL sets the variables apart from whatever the profile prints.
    argv = [shell, "-l", "-c", r"printf '\0'; exec env -0"]
    login = ctx.query(argv, user=user, env=base, clean_env=True, cwd=_home(user), timeout=_LOGIN_TIMEOUT)
    pairs = (entry.partition("=") for entry in login.stdout.split("\0")[1:])
    own = base | {name: value for name, equals, value in pairs if equals and name not in ("PWD", "SHLVL", "_")}
    # Trees count on finding the minion's programs too, such as those in /usr/sbin.
    folders = [
        *own["PATH"].split(os.pathsep),
        *filter(os.path.isabs, ctx.host.shell.env.get("PATH", "").split(os.pathsep)),
    ]
    return ctx.host.shell.env | own | {"PATH": os.pathsep.join(dict.fromkeys(folders))}


def _in_root(
    ctx: Context, argv: list[str], root: str, cwd: str | None, user: str | None, group: str | None
) -> list[str]:
    if not os.path.isdir(root):
        raise Missing(f"The root {root} does not exist")
    account = [f"--userspec={user or ''}{f':{group}' if group else ''}"] if user or group else []
    moved = ["/bin/sh", "-c", 'cd -- "$0" && exec "$@"', cwd] if cwd else []
    return [ctx.host.shell.which("chroot") or "chroot", *account, os.path.abspath(root), *moved, *argv]


def _detach(ctx: Context, argv: list[str], how: dict[str, Any], timeout: float | None) -> int:
    import subprocess
    import threading

    if timeout:
        argv = [ctx.host.shell.which("timeout") or "timeout", "-s", "KILL", str(timeout), *argv]
    quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = ctx.host.shell.start(argv, **how, **quiet)
    threading.Thread(target=process.wait, daemon=True).start()  # Leaves no zombie in a process that lives on.
    return process.pid


def _reporter(ctx: Context) -> OutputListener:
    """Reports whole lines only, so that a secret is never split between two events."""
    from natron.engine.execution import Execution

    tag = ctx.state.chunk.tag if isinstance(ctx.state, Execution) else None
    unsent = {"stdout": b"", "stderr": b""}

    def report(stream: str, data: bytes) -> None:
        data = unsent[stream] + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        unsent[stream] = data[end:][:_LONGEST_LINE]
        if end:
            ctx.progress("output", tag=tag, stream=stream, text=data[:end].decode(errors="replace"))

    return report


def _mentions(output: str, wanted: Any) -> bool:
    return any(str(text) in output for text in as_list(wanted) if text != "")


def _codes(codes: Any) -> list[int]:
    try:
        return [int(code) for code in (codes.split(",") if isinstance(codes, str) else as_list(codes))]
    except (TypeError, ValueError):
        raise ArgumentError("'success_retcodes' must be a list of whole numbers") from None
