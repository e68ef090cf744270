"""Keeps git_pillar remotes current."""

from __future__ import annotations

from natron.fileserver.remotes import pillar_remotes
from natron.fileserver.urls import without_password
from natron.sdk import ArgumentError, Context, NatronError, runner


@runner("git_pillar.update")
def update(ctx: Context, branch: str | None = None, repo: str | None = None) -> dict[str, bool | str | None]:
    """Fetch every git_pillar remote now, or those with this `branch` and with this URL or name.

    Each gives True if something new came, None if not, or the reason that it failed.

    Example: natron run git_pillar.update branch=main
    """
    results: dict[str, bool | str | None] = {}
    fetched: dict[str, bool | str | None] = {}
    for remote in pillar_remotes(ctx.opts):
        repository, settings = remote
        if branch in (None, settings["branch"]) and (
            repo is None or without_password(repo) in (repository.label, settings["name"])
        ):
            if repository.folder not in fetched:
                try:
                    fetched[repository.folder] = repository.fetch() or None
                except NatronError as error:
                    fetched[repository.folder], ctx.retcode = str(error), 1
            results[f"{settings['branch']} {repository.label}"] = fetched[repository.folder]
    if not results:
        raise ArgumentError("No git_pillar remote matches" if branch or repo else "No git_pillar remote is configured")
    return results
