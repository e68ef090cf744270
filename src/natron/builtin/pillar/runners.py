"""Render a minion's pillar on the master, with no minion taking part, and keep git_pillar remotes current."""

from __future__ import annotations

from typing import Any

from natron.ports import CompiledPillar
from natron.sdk import ArgumentError, Context, NatronError, runner
from natron.wire.from_operator import GetPillarTop, PreviewPillar


@runner("pillar.show_pillar")
def show_pillar(
    ctx: Context, minion: str = "*", saltenv: str | None = None, pillarenv: str | None = None, **grains: Any
) -> dict[str, Any]:
    """The pillar that a minion would get now. Other keywords take the place of its stored grains.

    Example: natron run pillar.show_pillar web1 os=Debian
    """
    answer = ctx.fleet.ask(PreviewPillar(minion, grains, saltenv, pillarenv))
    compiled = CompiledPillar(**answer)
    ctx.secrets.add(*compiled.secrets)
    ctx.retcode = int(bool(compiled.errors))
    return {**compiled.data, "_errors": compiled.errors} if compiled.errors else compiled.data


@runner("pillar.show_top")
def show_top(ctx: Context, minion: str = "*", saltenv: str | None = None) -> Any:
    """The pillar's top files as they render for a minion, merged into one."""
    top, errors = ctx.fleet.ask(GetPillarTop(minion, saltenv))
    ctx.retcode = int(bool(errors))
    return errors or top


@runner("git_pillar.update")
def update(ctx: Context, branch: str | None = None, repo: str | None = None) -> dict[str, bool | str | None]:
    """Fetch every git_pillar remote now, or those with this `branch` and with this URL or name.

    Each gives True if something new came, None if not, or the reason that it failed.

    Example: natron run git_pillar.update branch=main
    """
    from natron.fileserver.remotes import pillar_remotes
    from natron.fileserver.urls import without_password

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


@runner("pillar.clear_pillar_cache")
def clear_pillar_cache(
    ctx: Context, minion: str = "*", saltenv: str | None = None, pillarenv: str | None = None
) -> dict[str, Any]:
    """Give an empty mapping. Natron never serves a stale pillar, so there is nothing to clear."""
    return {}
