"""Repositories of apt, dnf and zypper."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from natron.modules.pkg.targets import packages
from natron.sdk import ArgumentError, CommandError, Context, ReadContext, function

if TYPE_CHECKING:
    from natron.modules.pkg._repoedit import Repositories


def repositories(ctx: ReadContext) -> Repositories:
    from natron.modules.pkg._aptrepos import AptRepositories
    from natron.modules.pkg._rpmrepos import RpmRepositories

    tool = packages(ctx).tool
    if tool not in ("apt", "dnf", "zypper"):
        raise ArgumentError(f"Natron cannot manage the repositories of {tool}", hint="Use file.managed on its config")
    return AptRepositories(ctx) if tool == "apt" else RpmRepositories(ctx)


@function("pkg.list_repos", read_only=True)
def list_repos(ctx: Context) -> dict[str, Any]:
    """Every repository: on apt a list of sources by URI, elsewhere the settings by id."""
    return repositories(ctx).listing()


@function("pkg.get_repo", read_only=True)
def get_repo(ctx: Context, repo: str) -> dict[str, Any]:
    """One repository, by its source line on apt and by its id elsewhere. Empty if there is none."""
    return repositories(ctx).describe(repo)


@function("pkg.mod_repo")
def mod_repo(ctx: Context, repo: str, **settings: Any) -> dict[str, Any]:
    """Add or change a repository. The settings are those of the state `pkgrepo.managed`."""
    repositories(ctx).configure(repo, settings).apply(ctx)
    return {repo: get_repo(ctx, repo)}


@function("pkg.del_repo")
def del_repo(ctx: Context, repo: str, **settings: Any) -> str:
    """Remove a repository, and its file if nothing else is in it."""
    edit = repositories(ctx).remove(repo, settings)
    if not edit.files:
        raise CommandError(f"There is no repository {repo}")
    edit.apply(ctx)
    return f"Repo '{repo}' has been removed from {', '.join(edit.files)}."
