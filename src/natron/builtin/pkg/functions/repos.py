"""Repositories of apt, dnf and zypper."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from natron.builtin.pkg.repositories import repositories
from natron.engine.changes import apply_change
from natron.sdk import CommandError, Context, function
from natron.sdk.places import Place

if TYPE_CHECKING:
    from natron.builtin.pkg.repositories.editing import RepoEdit


def apply_edit(ctx: Context, edit: RepoEdit, done: str) -> None:
    if (report := apply_change(ctx, edit.change(ctx, done=done))).result is False:
        raise CommandError(report.comment)


@function("pkg.list_repos", read_only=True)
def list_repos(ctx: Context, place: Place) -> dict[str, Any]:
    """Every repository: on apt a list of sources by URI, elsewhere the settings by id."""
    return repositories(ctx, place).listing()


@function("pkg.get_repo", read_only=True)
def get_repo(ctx: Context, repo: str, place: Place) -> dict[str, Any]:
    """One repository, by its source line on apt and by its id elsewhere. Empty if there is none."""
    return repositories(ctx, place).describe(repo)


@function("pkg.mod_repo", exclusive=True)
def mod_repo(ctx: Context, repo: str, *, place: Place, **settings: Any) -> dict[str, Any]:
    """Add or change a repository. The settings are those of the state `pkgrepo.managed`; others stay as they are."""
    apply_edit(ctx, repositories(ctx, place).configure(repo, settings), f"Configured package repo '{repo}'")
    return {repo: get_repo(ctx, repo, place)}


@function("pkg.del_repo", exclusive=True)
def del_repo(ctx: Context, repo: str, *, place: Place, **settings: Any) -> str:
    """Remove a repository, and its file if nothing else is in it."""
    edit = repositories(ctx, place).remove(repo, settings)
    if not edit.files:
        raise CommandError(f"There is no repository {repo}")
    apply_edit(ctx, edit, f"Removed repo {repo}")
    return f"Repo '{repo}' has been removed from {', '.join(edit.files)}."
