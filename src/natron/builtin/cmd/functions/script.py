"""The `cmd` functions that run a file or a piece of code."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from typing import Any

from natron.builtin.cmd.functions.command import OPTIONS, Finished, run_command, split_words
from natron.errors import Missing
from natron.fileserver.fetch import fetch_source
from natron.fileserver.urls import without_password
from natron.host.access import Access
from natron.sdk import Context, function


class NoScript(Missing):
    """The script's source does not exist."""


@function("cmd.script")
def script(
    ctx: Context,
    source: str,
    args: Any = None,
    cwd: str | None = None,
    *,
    template: str | None = None,
    saltenv: str | None = None,
    source_hash: str | None = None,
    context: Mapping[Any, Any] | None = None,
    **options: Any,
) -> Finished:
    """Fetch a script from `salt://`, HTTP or a local path, run it, and give what `cmd.run_all` would.

    With `template` it is rendered first, with `context` and any unknown options as variables.
    `args` is split into words, and goes through a shell only with `python_shell=True`.
    Other options are those of `cmd.run`.

    Example: natron exec '*' cmd.script salt://scripts/rotate.sh '--keep 3'
    """
    saltenv = saltenv or ctx.saltenv
    path = fetch_source(ctx, source, saltenv, source_hash=source_hash, skip_verify=not source_hash)
    if path is None:
        raise NoScript(f"Unable to cache script {without_password(source)} from saltenv '{saltenv}': it does not exist")
    with open(path, "rb") as file:
        content = file.read()
    if template:
        variables = {key: value for key, value in options.items() if key not in OPTIONS.parameters}
        variables.update(context or {})
        text = ctx.renderer.render_template(content, template, source=source, saltenv=saltenv, variables=variables)
        content = text.encode(errors="surrogateescape")
    suffix = os.path.splitext(source.partition("?")[0])[1]
    return _run_file(ctx, [], content, suffix, args, options | {"cwd": cwd})


@function("cmd.script_retcode")
def script_retcode(ctx: Context, source: str, args: Any = None, cwd: str | None = None, **options: Any) -> int:
    """As `cmd.script`, giving only the exit status."""
    return ctx.call("cmd.script", source, args, cwd, **options)["retcode"]


@function("cmd.exec_code_all")
def exec_code_all(
    ctx: Context, lang: str, code: str, cwd: str | None = None, args: Any = None, **options: Any
) -> Finished:
    """Run code with an interpreter, and give what `cmd.run_all` would.

    Example: natron call cmd.exec_code_all python3 'print(6 * 7)'
    """
    return _run_file(ctx, [lang], code.encode(), "", args, options | {"cwd": cwd, "python_shell": False})


@function("cmd.exec_code")
def exec_code(ctx: Context, lang: str, code: str, cwd: str | None = None, args: Any = None, **options: Any) -> str:
    """Run code with an interpreter, and give its standard output."""
    return exec_code_all(ctx, lang, code, cwd, args, **options)["stdout"]


def _run_file(
    ctx: Context, interpreter: list[str], content: bytes, suffix: str, args: Any, options: dict[str, Any]
) -> Finished:
    import shlex

    if content.removeprefix(b"\xef\xbb\xbf").startswith(b"#!"):
        content = content.removeprefix(b"\xef\xbb\xbf")
        if content.partition(b"\n")[0].endswith(b"\r"):
            content = content.replace(b"\r\n", b"\n")
    elif not interpreter and b"\0" not in content[:256]:
        interpreter = [options.get("shell") or "/bin/sh"]
    # As in Salt, `cwd` is the way round a temporary folder that forbids running programs.
    cwd = options.get("cwd")
    folder = cwd if cwd and os.path.isdir(cwd) and os.access(cwd, os.W_OK) and _forbids_programs() else None
    descriptor, path = tempfile.mkstemp(suffix, ".natron-", folder)
    handed_over = False
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        ctx.files.set_access(path, Access(options.get("runas") or ctx.host.shell.user, None, 0o500))
        words = [*interpreter, path]
        if options.get("bg"):
            words = ["/bin/sh", "-c", '"$@"; rm -f -- "$0"', path, *words]
        if isinstance(args, str) and options.get("python_shell"):
            done = run_command(ctx, f"{shlex.join(words)} {args}", options)
        else:
            words += args if isinstance(args, list) else [] if args is None else split_words(str(args))
            done = run_command(ctx, words, options | {"python_shell": False})
        handed_over = done["retcode"] is None
        return done
    finally:
        if not handed_over and os.path.exists(path):
            os.unlink(path)


def _forbids_programs() -> bool:
    return bool(os.statvfs(tempfile.gettempdir()).f_flag & getattr(os, "ST_NOEXEC", 0))
