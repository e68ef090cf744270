"""Looks at the master's file server, and keeps gitfs current.

`backend` selects among the configured backends: one name, or a list, where `-name` leaves one out.
"""

from __future__ import annotations

import os
from typing import Any

from natron.fileserver.backends import backend_names, open_backends
from natron.fileserver.remotes import Remote, gitfs_remotes
from natron.sdk import ArgumentError, CommandError, Context, Names, runner


@runner("fileserver.envs", read_only=True)
def envs(ctx: Context, backend: Names | None = None, sources: bool = False) -> list[str] | dict[str, list[str]]:
    """List the environments; with `sources`, by backend."""
    if sources:
        return {name: open_backends(ctx.opts, [name]).envs() for name in backend_names(ctx.opts, backend)}
    return sorted(open_backends(ctx.opts, backend).envs())


@runner("fileserver.file_list", read_only=True)
def file_list(ctx: Context, saltenv: str = "base", backend: Names | None = None) -> list[str]:
    """List the files of an environment.

    Example: natron run fileserver.file_list saltenv=dev backend=gitfs
    """
    return open_backends(ctx.opts, backend).list_files(saltenv)


@runner("fileserver.dir_list", read_only=True)
def dir_list(ctx: Context, saltenv: str = "base", backend: Names | None = None) -> list[str]:
    """List the folders of an environment."""
    return open_backends(ctx.opts, backend).list_dirs(saltenv)


@runner("fileserver.empty_dir_list", read_only=True)
def empty_dir_list(ctx: Context, saltenv: str = "base", backend: Names | None = None) -> list[str]:
    """List the empty folders of an environment."""
    files, folders, links = open_backends(ctx.opts, backend).listing(saltenv)
    return sorted(folders - {os.path.dirname(path) for path in (*files, *folders, *links)})


@runner("fileserver.symlink_list", read_only=True)
def symlink_list(ctx: Context, saltenv: str = "base", backend: Names | None = None) -> dict[str, str]:
    """Give the target of each link in an environment."""
    return open_backends(ctx.opts, backend).list_symlinks(saltenv)


@runner("fileserver.update")
def update(ctx: Context, backend: Names | None = None, remotes: Names | None = None) -> bool:
    """Fetch every gitfs remote now, or those whose URL or name is in `remotes`. Any failure is an error.

    Example: natron run fileserver.update
    """
    chosen = [
        remote.repository
        for remote in _remotes(ctx, backend)
        if not remotes or {remote.repository.label, remote.settings["name"]} & set(remotes)
    ]
    if remotes and not chosen:
        raise ArgumentError("No gitfs remote has that URL or name")
    if failures := [failure for each in {each.folder: each for each in chosen}.values() if (failure := each.refresh())]:
        raise CommandError("\n".join(failures))
    return True


@runner("fileserver.clear_cache")
def clear_cache(ctx: Context, backend: Names | None = None) -> dict[str, list[str]] | str:
    """Delete the local mirrors of the gitfs remotes. They are fetched again when next needed."""
    remotes = _remotes(ctx, backend)
    for remote in remotes:
        remote.repository.clear()
    return {"cleared": ["The gitfs fileserver cache was successfully cleared"]} if remotes else "No cache was cleared"


@runner("fileserver.clear_file_list_cache")
def clear_file_list_cache(ctx: Context, saltenv: Any = None, backend: Any = None) -> dict[str, list[str]]:
    """Do nothing, for the scripts that call it: a list of files is never stale."""
    return {}


@runner("fileserver.clear_lock")
def clear_lock(ctx: Context, backend: Any = None, remote: Any = None) -> str:
    """Do nothing, for the scripts that call it: a fetch's lock ends with its process."""
    return "No locks were removed"


def _remotes(ctx: Context, backend: list[str] | None) -> list[Remote]:
    return gitfs_remotes(ctx.opts) if "gitfs" in backend_names(ctx.opts, backend) else []
