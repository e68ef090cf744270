"""What the file server holds."""

from __future__ import annotations

import os
import stat

from natron.fileserver import digests
from natron.fileserver.fetch import fetch_source
from natron.fileserver.urls import SCHEME, parse_salt_url, sls_names
from natron.sdk import ArgumentError, Context, function


@function("cp.envs", read_only=True)
def envs(ctx: Context) -> list[str]:
    """List the file server's environments."""
    return ctx.fileserver.envs()


@function("cp.list_states", read_only=True)
def list_states(ctx: Context, saltenv: str | None = None) -> list[str]:
    """List the SLS names of an environment."""
    return sls_names(ctx.fileserver.list_files(saltenv or ctx.saltenv))


@function("cp.list_master", read_only=True)
def list_master(ctx: Context, saltenv: str | None = None, prefix: str = "") -> list[str]:
    """List the served files whose paths start with `prefix`.

    Example: natron call cp.list_master prefix=nginx/files
    """
    return ctx.fileserver.list_files(saltenv or ctx.saltenv, prefix.strip("/"))


@function("cp.list_master_dirs", read_only=True)
def list_master_dirs(ctx: Context, saltenv: str | None = None, prefix: str = "") -> list[str]:
    """List the served folders whose paths start with `prefix`."""
    return ctx.fileserver.list_dirs(saltenv or ctx.saltenv, prefix.strip("/"))


@function("cp.list_master_symlinks", read_only=True)
def list_master_symlinks(ctx: Context, saltenv: str | None = None, prefix: str = "") -> dict[str, str]:
    """Give the target of each served link whose path starts with `prefix`."""
    return ctx.fileserver.list_symlinks(saltenv or ctx.saltenv, prefix.strip("/"))


@function("cp.hash_file", read_only=True)
def hash_file(ctx: Context, path: str, saltenv: str | None = None) -> dict[str, str] | str:
    """Give the hash of a `salt://` or local file by the `hash_type` setting, or '' if there is no such file."""
    hash_type = ctx.opts.hash_type or "sha256"
    if path.startswith(SCHEME) and hash_type == "sha256":
        entry = ctx.fileserver.entry(*parse_salt_url(path, saltenv or ctx.saltenv))
        return {"hash_type": hash_type, "hsum": entry.sha256} if entry else ""
    local = fetch_source(ctx, path, saltenv or ctx.saltenv)
    return {"hash_type": hash_type, "hsum": digests.hash_file(local, hash_type)} if local else ""


@function("cp.stat_file", read_only=True)
def stat_file(ctx: Context, path: str, saltenv: str | None = None, octal: bool = True) -> str | int | None:
    """Give the mode of a `salt://` or local file, or None if there is no such file."""
    if path.startswith(SCHEME):
        entry = ctx.fileserver.entry(*parse_salt_url(path, saltenv or ctx.saltenv))
        mode = entry.mode | stat.S_IFREG if entry else None
    elif "://" in path:
        raise ArgumentError("cp.stat_file needs a salt:// URL or a local path")
    else:
        mode = os.stat(path).st_mode if os.path.exists(path) else None
    return f"{stat.S_IMODE(mode):04o}" if octal and mode is not None else mode
