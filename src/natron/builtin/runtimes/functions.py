"""Install and choose versions. `runas` names the user whose own installation it is."""

from __future__ import annotations

import os
from typing import Annotated, Any

from natron.builtin.cmd import as_env
from natron.builtin.runtimes.envs import PYENV, RBENV, Installation, Tool, words_of
from natron.builtin.runtimes.rvm import Rvm
from natron.host.listing import plain_name
from natron.sdk import AbsPath, Context, ReadContext, function
from natron.sdk.arguments import as_list

Variables = Annotated[dict[str, str], as_env]
Word = Annotated[str, lambda value: plain_name("version or gemset", str(value))]


def _offer(tool: Tool) -> None:
    """The functions whose arguments are the same for rbenv and pyenv."""

    @function(f"{tool.name}.install")
    def install(ctx: Context, runas: str | None = None, path: AbsPath | None = None) -> bool:
        """Clone the tool, unless it is there."""
        Installation(ctx, tool, runas, path).fetch(ctx)
        return True

    @function(f"{tool.name}.update")
    def update(ctx: Context, runas: str | None = None, path: AbsPath | None = None) -> bool:
        """Pull the tool's newest revision, with the recipes for new versions."""
        for folder in tool.sources:
            place = os.path.join(Installation(ctx, tool, runas, path).root, folder)
            ctx.run(["git", "-C", place, "pull", "--ff-only"], user=runas).check(f"update {place}")
        return True

    @function(f"{tool.name}.is_installed", read_only=True)
    def is_installed(ctx: ReadContext, runas: str | None = None) -> bool:
        """Say whether the tool is there."""
        return Installation(ctx, tool, runas).exists

    @function(f"{tool.name}.versions", read_only=True)
    def versions(ctx: ReadContext, runas: str | None = None) -> list[str]:
        """List the installed versions."""
        return Installation(ctx, tool, runas).versions()

    @function(f"{tool.name}.rehash")
    def rehash(ctx: Context, runas: str | None = None) -> bool:
        """Make the shims of newly installed programs."""
        Installation(ctx, tool, runas).run("rehash")
        return True

    @function(f"{tool.name}.do")
    def do(ctx: Context, cmdline: Any, runas: str | None = None, env: Variables | None = None) -> str:
        """Run a command with the default version's programs first in its path, and give its output."""
        return Installation(ctx, tool, runas).do(ctx, cmdline, env or {})


_offer(RBENV)
_offer(PYENV)


@function("rbenv.install_ruby")
def install_ruby(ctx: Context, ruby: str, runas: str | None = None) -> str:
    """Build a version of Ruby.

    Example: natron call rbenv.install_ruby 3.3.6 runas=deploy
    """
    return Installation(ctx, RBENV, runas).build(ctx, ruby)


@function("pyenv.install_python")
def install_python(ctx: Context, python: str, runas: str | None = None) -> str:
    """Build a version of Python."""
    return Installation(ctx, PYENV, runas).build(ctx, python)


@function("rbenv.uninstall_ruby")
def uninstall_ruby(ctx: Context, ruby: str, runas: str | None = None) -> bool:
    """Remove a version of Ruby, with its gems."""
    return Installation(ctx, RBENV, runas).remove(ruby)


@function("pyenv.uninstall_python")
def uninstall_python(ctx: Context, python: str, runas: str | None = None) -> bool:
    """Remove a version of Python, with its packages."""
    return Installation(ctx, PYENV, runas).remove(python)


@function("rbenv.default")
def default_ruby(ctx: Context, ruby: str | None = None, runas: str | None = None) -> str | bool:
    """Set the default version of Ruby, or give it."""
    installation = Installation(ctx, RBENV, runas)
    return installation.choose(ruby) if ruby else installation.default()


@function("pyenv.default")
def default_python(ctx: Context, python: str | None = None, runas: str | None = None) -> str | bool:
    """Set the default version of Python, or give it."""
    installation = Installation(ctx, PYENV, runas)
    return installation.choose(python) if python else installation.default()


@function("rbenv.do_with_ruby")
def do_with_ruby(ctx: Context, ruby: str, cmdline: Any, runas: str | None = None) -> str:
    """As `rbenv.do`, with another version."""
    installation = Installation(ctx, RBENV, runas)
    return installation.do(ctx, cmdline, {"RBENV_VERSION": installation.version(ruby)})


@function("pyenv.do_with_python")
def do_with_python(ctx: Context, python: str, cmdline: Any, runas: str | None = None) -> str:
    """As `pyenv.do`, with another version."""
    installation = Installation(ctx, PYENV, runas)
    return installation.do(ctx, cmdline, {"PYENV_VERSION": installation.version(python)})


@function("rvm.is_installed", read_only=True)
def has_rvm(ctx: ReadContext, runas: str | None = None) -> bool:
    """Say whether RVM is there."""
    return Rvm(ctx, runas).exists


@function("rvm.install")
def install_rvm(ctx: Context, runas: str | None = None) -> bool:
    """Download RVM's installer and run it. It checks the release with RVM's keys, which GnuPG must have."""
    Rvm(ctx, runas).fetch(ctx)
    return True


@function("rvm.install_ruby")
def rvm_install_ruby(
    ctx: Context, ruby: Word, runas: str | None = None, opts: Any = None, env: Variables | None = None
) -> str:
    """Install a Ruby. For a user other than root, RVM does not install the system's packages that it needs."""
    options = [word for each in as_list(opts) for word in words_of(each)]
    autolibs = [] if runas in (None, "root") else ["--autolibs=disable"]
    return Rvm(ctx, runas).run("install", ruby, *autolibs, *options, env=env)


@function("rvm.list", read_only=True)
def rvm_list(ctx: ReadContext, runas: str | None = None) -> list[list[Any]]:
    """List each Ruby's implementation and version, and whether it is the default."""
    default = (rvm := Rvm(ctx, runas)).default()
    return [[*each.partition("-")[::2], each == default] for each in rvm.rubies()]


@function("rvm.set_default")
def set_default(ctx: Context, ruby: Word | None, runas: str | None = None) -> str:
    """Make a Ruby the default, or with None have no default."""
    return Rvm(ctx, runas).run("alias", *(("create", "default", ruby) if ruby else ("delete", "default")))


@function("rvm.gemset_list", read_only=True)
def gemset_list(ctx: ReadContext, ruby: Word = "default", runas: str | None = None) -> list[str]:
    """List a Ruby's gemsets."""
    return Rvm(ctx, runas).gemsets(ruby)


@function("rvm.gemset_create")
def gemset_create(ctx: Context, ruby: Word, gemset: Word, runas: str | None = None) -> str:
    """Make a gemset."""
    return do_with_rvm(ctx, ruby, ["rvm", "gemset", "create", gemset], runas)


@function("rvm.gemset_delete")
def gemset_delete(ctx: Context, ruby: Word, gemset: Word, runas: str | None = None) -> str:
    """Delete a gemset, with its gems."""
    return do_with_rvm(ctx, ruby, ["rvm", "--force", "gemset", "delete", gemset], runas)


@function("rvm.do")
def do_with_rvm(
    ctx: Context,
    ruby: Word,
    command: Any,
    runas: str | None = None,
    cwd: AbsPath | None = None,
    env: Variables | None = None,
) -> str:
    """Run a command with a Ruby, or with `RUBY@GEMSET`, and give its output."""
    return Rvm(ctx, runas).run(ruby, "do", *words_of(command), env=env, cwd=cwd)
