"""Python virtual environments."""

from __future__ import annotations

import os
from typing import Any

from natron.sdk import AbsPath, Context, Missing, Names, function
from natron.sdk.keywords import known_only, setting

_UNUSED = ("distribute", "never_download", "pip", "symlinks", "use_vt", "saltenv")


def interpreter(venv: str) -> str:
    return os.path.join(venv, "bin", "python")


def own_parts(venv: str) -> list[str]:
    """What `clear` removes. The tools' own `--clear` empties the whole folder, even one that is no environment."""
    if not any(os.path.isfile(os.path.join(venv, mark)) for mark in ("pyvenv.cfg", "bin/activate_this.py")):
        return []
    return [
        path
        for part in ("bin", "include", "lib", "lib64", "pyvenv.cfg")
        if os.path.lexists(path := os.path.join(venv, part))
    ]


@function("virtualenv.create")
def create(
    ctx: Context,
    path: AbsPath,
    venv_bin: str | None = None,
    system_site_packages: bool = False,
    *,
    clear: bool = False,
    python: str | None = None,
    extra_search_dir: Names | None = None,
    prompt: str | None = None,
    upgrade: bool = False,
    user: str | None = None,
    **unused: Any,
) -> dict[str, Any]:
    """Make an environment with `venv_bin`, or else `virtualenv`, or else Python's own `venv`.

    `clear` first removes the programs and packages of an environment that is there. Other files in its folder stay.

    Example: natron call virtualenv.create /srv/app/venv python=python3.11
    """
    known_only(ctx, unused, _UNUSED)
    program = venv_bin or setting(ctx, "venv_bin") or ("virtualenv" if ctx.host.shell.which("virtualenv") else "venv")
    if program in ("venv", "pyvenv"):
        argv = [python or "python3", "-m", "venv", *["--upgrade"] * upgrade]
    else:
        argv = [program, *([f"--python={python}"] if python else [])]
        argv += [f"--extra-search-dir={folder}" for folder in extra_search_dir or ()]
    argv += ["--system-site-packages"] * system_site_packages
    argv += [f"--prompt={prompt}"] if prompt else []
    if clear and (parts := own_parts(path)):
        if not ctx.host.shell.which(argv[0]):
            raise Missing(f"Cannot remake {path}: {argv[0]} is not installed")
        ctx.run(["rm", "-rf", "--", *parts], user=user, cwd="/").check(f"clear the virtualenv {path}")
    had_interpreter = os.path.lexists(interpreter(path))
    done = ctx.run([*argv, path], user=user, cwd="/")
    if not done.ok and not had_interpreter and os.path.lexists(interpreter(path)):
        os.unlink(interpreter(path))  # Half an environment must not pass for a whole one next time.
    return done.check(f"create the virtualenv {path}").as_result()


@function("virtualenv.get_site_packages")
def get_site_packages(ctx: Context, venv: AbsPath) -> str:
    """The folder that holds an environment's packages."""
    if not os.path.exists(interpreter(venv)):
        raise Missing(f"{venv} is not a virtualenv")
    script = "import sysconfig; print(sysconfig.get_path('purelib'))"
    return ctx.query([interpreter(venv), "-c", script], cwd="/").check().stdout.strip()
