"""The `cmd` functions that run a command line."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from natron.builtin.cmd.functions.command import Finished, run_command
from natron.errors import ArgumentError, CommandError
from natron.sdk import AbsPath, Context, Names, function


@function("cmd.run")
def run(ctx: Context, cmd: Any, cwd: Any = None, stdin: Any = None, runas: Any = None, **options: Any) -> str:
    """Run a command, and give its output and errors as one text.

    It goes through a shell when an operator or a template gives it; from other code, only with `python_shell=True`.
    Options: group, shell, python_shell, env, clean_env, prepend_path, umask, timeout, bg, template, rstrip,
    output_encoding, hide_output, reset_system_locale, ignore_retcode, raise_err, redirect_stderr, success_retcodes,
    success_stdout, success_stderr.

    Example: natron exec 'web*' cmd.run 'df -h | sort' timeout=10
    """
    done = run_all(ctx, cmd, cwd, stdin, runas, **{"redirect_stderr": True, **options})
    if options.get("raise_err") and done["retcode"]:
        raise CommandError(done["stdout"] or f"The command ended with status {done['retcode']}")
    return done["stdout"]


@function("cmd.run_all")
def run_all(ctx: Context, cmd: Any, cwd: Any = None, stdin: Any = None, runas: Any = None, **options: Any) -> Finished:
    """Run a command, and give its pid, retcode, stdout and stderr. Options are those of `cmd.run`."""
    return run_command(ctx, cmd, {"cwd": cwd, "stdin": stdin, "runas": runas, **options})


@function("cmd.shell")
def shell(ctx: Context, cmd: Any, cwd: Any = None, stdin: Any = None, runas: Any = None, **options: Any) -> str:
    """As `cmd.run`, through a shell wherever it is called from."""
    return run(ctx, cmd, cwd, stdin, runas, **{"python_shell": True, **options})


@function("cmd.run_stdout")
def run_stdout(ctx: Context, cmd: Any, cwd: Any = None, stdin: Any = None, runas: Any = None, **options: Any) -> str:
    """Run a command, and give its standard output. Options are those of `cmd.run`."""
    return run_all(ctx, cmd, cwd, stdin, runas, **options)["stdout"]


@function("cmd.run_stderr")
def run_stderr(ctx: Context, cmd: Any, cwd: Any = None, stdin: Any = None, runas: Any = None, **options: Any) -> str:
    """Run a command, and give its standard error. Options are those of `cmd.run`."""
    return run_all(ctx, cmd, cwd, stdin, runas, **options)["stderr"]


@function("cmd.retcode")
def retcode(ctx: Context, cmd: Any, cwd: Any = None, stdin: Any = None, runas: Any = None, **options: Any) -> int:
    """Run a command, and give its exit status. Options are those of `cmd.run`."""
    return run_all(ctx, cmd, cwd, stdin, runas, **{"hide_output": True, **options})["retcode"]


@function("cmd.run_bg")
def run_bg(ctx: Context, cmd: Any, cwd: Any = None, runas: Any = None, **options: Any) -> dict[str, int]:
    """Start a command, and give its pid without waiting for it. Options are those of `cmd.run`."""
    return {"pid": run_all(ctx, cmd, cwd, None, runas, **options | {"bg": True})["pid"]}


@function("cmd.run_chroot")
def run_chroot(ctx: Context, root: AbsPath, cmd: Any, *, binds: Names | None = None, **options: Any) -> Finished:
    """As `cmd.run_all`, inside another root, with /dev, /proc, /sys and `binds` mounted there meanwhile."""
    with contextlib.ExitStack() as mounted:
        for source in ("/dev", "/proc", "/sys", *(binds or ())):
            target = os.path.join(root, source.lstrip("/"))
            if (os.path.isdir(target) or source in (binds or ())) and not os.path.ismount(target):
                ctx.run(["mount", "--bind", "--", source, target]).check(f"mount {source} in {root}")
                mounted.callback(ctx.run, ["umount", "--lazy", "--", target])
        return run_command(ctx, cmd, {"python_shell": True, "shell": "/bin/sh", **options, "root": root})


@function("cmd.which", read_only=True)
def which(ctx: Context, cmd: str = "") -> str | None:
    """The path of a program, or None."""
    return ctx.host.shell.which(cmd)


@function("cmd.which_bin", read_only=True)
def which_bin(ctx: Context, cmds: Names) -> str | None:
    """The path of the first of these programs that is installed."""
    return next(filter(None, map(ctx.host.shell.which, cmds)), None)


@function("cmd.has_exec", read_only=True)
def has_exec(ctx: Context, cmd: str = "") -> bool:
    """Whether a program is installed."""
    return which(ctx, cmd) is not None


@function("cmd.shells", read_only=True)
def shells(ctx: Context) -> list[str]:
    """The login shells that /etc/shells lists."""
    lines = (ctx.files.read_bytes("/etc/shells") or b"").decode().splitlines()
    return [line.strip() for line in lines if line.strip() and not line.startswith("#")]


@function("cmd.tty")
def tty(ctx: Context, device: str, echo: str = "") -> dict[str, str]:
    """Write text to a terminal, such as `tty1` or `pts3`."""
    number = device[3:].lstrip("/")
    if device[:3] not in ("tty", "pts") or not number.isalnum():
        raise ArgumentError(f"'{device}' is not a terminal", hint="Name one such as tty1 or pts3")
    path = f"/dev/tty{number}" if device.startswith("tty") else f"/dev/pts/{number}"
    with open(os.open(path, os.O_WRONLY | os.O_NOCTTY), "w") as terminal:
        terminal.write(echo)
    return {"Success": f"Message was successfully echoed to {path}"}
