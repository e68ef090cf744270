"""Python packages. `bin_env` is a virtualenv, or the path of a pip or a python."""

from __future__ import annotations

from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from natron.builtin.pip.request import Request
from natron.builtin.pip.requirements import Specs
from natron.builtin.pip.tool import NamedPip, Pip
from natron.host.listing import plain_name
from natron.host.shell import Done
from natron.sdk import Context, Names, function
from natron.sdk.url_logins import hide_logins


@function("pip.version")
def version(ctx: Context, bin_env: str | None = None, cwd: str | None = None, user: str | None = None) -> str:
    """pip's own version."""
    return Pip(ctx, bin_env, user, cwd).run(["--version"]).check().stdout.split()[1]


@function("pip.freeze")
def freeze(
    ctx: Context, bin_env: str | None = None, user: str | None = None, cwd: str | None = None, *, env_vars: Any = None
) -> list[str]:
    """The installed packages, as lines of a requirements file."""
    return Pip(ctx, bin_env, user, cwd, env_vars).run(["freeze", "--all"]).check().stdout.splitlines()


@function("pip.list")
def list_packages(
    ctx: Context,
    prefix: str = "",
    bin_env: str | None = None,
    user: str | None = None,
    cwd: str | None = None,
    env_vars: Any = None,
) -> dict[str, str]:
    """The version of each installed package whose name begins with `prefix`."""
    installed = Pip(ctx, bin_env, user, cwd, env_vars).installed()
    return {each.name: each.version for key, each in installed.items() if key.startswith(canonicalize_name(prefix))}


@function("pip.is_installed")
def is_installed(ctx: Context, pkgname: str, pip: NamedPip) -> bool:
    """Whether a package is installed."""
    return canonicalize_name(pkgname) in pip.installed()


@function("pip.list_upgrades")
def list_upgrades(ctx: Context, pip: NamedPip) -> dict[str, str]:
    """The latest version, and its kind of file, of each outdated package."""
    outdated = pip.listing("--outdated")
    return {each["name"]: f"{each['latest_version']} [{each['latest_filetype']}]" for each in outdated}


@function("pip.upgrade_available")
def upgrade_available(ctx: Context, pkg: str, pip: NamedPip) -> bool:
    """Whether a package is outdated."""
    return canonicalize_name(pkg) in map(canonicalize_name, pip.outdated())


@function("pip.list_all_versions")
def list_all_versions(
    ctx: Context,
    pkg: str,
    bin_env: str | None = None,
    include_alpha: bool = False,
    include_beta: bool = False,
    include_rc: bool = False,
    user: str | None = None,
    cwd: str | None = None,
    index_url: str | None = None,
    extra_index_url: str | None = None,
) -> list[str]:
    """The versions that the index offers, oldest first."""
    env = {key: url for key, url in {"PIP_INDEX_URL": index_url, "PIP_EXTRA_INDEX_URL": extra_index_url}.items() if url}
    hide_logins(ctx, *env.values())
    done = Pip(ctx, bin_env, user, cwd).run(["index", "versions", "--pre", plain_name("package", pkg)], env).check()
    offered = done.stdout.partition("Available versions:")[2].partition("\n")[0].replace(",", " ").split()
    allowed = {"a": include_alpha, "b": include_beta, "rc": include_rc}
    return [str(each) for each in sorted(map(Version, offered)) if not each.pre or allowed[each.pre[0]]]


def _outcome(ctx: Context, done: Done) -> dict[str, Any]:
    ctx.retcode = ctx.retcode or done.retcode
    return done.as_result()


@function("pip.install")
def install(
    ctx: Context,
    pkgs: Specs | None = None,
    requirements: Names | None = None,
    bin_env: str | None = None,
    *,
    user: str | None = None,
    cwd: str | None = None,
    env_vars: Any = None,
    **options: Any,
) -> dict[str, Any]:
    """Install packages, or those of requirements files. Options are those of the state `pip.installed`.

    Example: natron exec 'web*' pip.install 'flask>=3' bin_env=/srv/app/venv
    """
    return _outcome(
        ctx, Request(Pip(ctx, bin_env, user, cwd, env_vars), pkgs or (), requirements or (), options).run("install")
    )


@function("pip.uninstall")
def uninstall(
    ctx: Context,
    pkgs: Specs | None = None,
    requirements: Names | None = None,
    bin_env: str | None = None,
    *,
    user: str | None = None,
    cwd: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Remove packages, or those of requirements files."""
    return _outcome(
        ctx, Request(Pip(ctx, bin_env, user, cwd), pkgs or (), requirements or (), options).run("uninstall", "--yes")
    )


@function("pip.upgrade")
def upgrade(
    ctx: Context,
    pip: NamedPip,
    use_vt: bool = False,  # Only changes how Salt logs output.
) -> dict[str, Any]:
    """Upgrade every outdated package."""
    return {"changes": pip.upgrade(pip.outdated()), "result": True, "comment": ""}
