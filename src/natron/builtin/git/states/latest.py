"""A clone that follows its remote."""

from __future__ import annotations

import contextlib
from typing import Any

from natron.builtin.git.cloning import (
    checkout,
    cloning,
    find_revision,
    is_repository,
    make_room,
    obtain,
    touching,
    update_submodules,
)
from natron.builtin.git.repository import Repository, operands
from natron.builtin.git.updating import Goal, Update
from natron.sdk import AbsPath, ArgumentError, Change, Plan, ReadContext, Reversal, state
from natron.sdk.arguments import as_bool
from natron.sdk.onestep import one_step


@state("git.latest", manages=checkout)
def latest(
    ctx: ReadContext,
    name: str,
    target: AbsPath,
    rev: str = "HEAD",
    branch: str | None = None,
    user: str | None = None,
    *,
    update_head: bool = True,
    force_checkout: bool = False,
    force_clone: bool = False,
    force_fetch: bool = False,
    force_reset: Any = False,
    submodules: bool = False,
    bare: bool = False,
    mirror: bool = False,
    remote: str = "origin",
    fetch_tags: bool = True,
    sync_tags: bool = True,
    depth: int | None = None,
    refspec_branch: str = "*",
    refspec_tag: str = "*",
    **how: Any,
) -> Plan:
    """Keep `target` a clone of the repository `name`, at the remote's branch, tag or commit `rev`.

    `branch` names the local branch. Nothing local is lost without leave: `force_reset` allows an update that is no
    fast-forward and discards uncommitted changes (as `remote-changes`, only when there is an update), `force_checkout`
    discards them to switch branch, `force_fetch` accepts rewritten history, and `force_clone` empties a target that is
    no repository. No update overwrites a file that git does not track.

    Example:
        https://git.example.com/app.git:
          git.latest:
            - target: /srv/app
            - rev: stable
            - user: deploy
    """
    operands(rev, branch, remote)
    if (bare or mirror) and rev != "HEAD":
        raise ArgumentError("'rev' is not compatible with the 'mirror' and 'bare' arguments")
    reset = _reset_policy(force_reset)
    repository = Repository(ctx, target, user, how)
    url = repository.address(name)
    exists = is_repository(target, bare or mirror)
    room = [] if exists else make_room(ctx, target, force_clone, "force_clone")
    refs, shallow = repository.remote_refs(url), [f"--depth={depth}"] if depth else []
    if bare or mirror:
        if exists:
            return _follow_bare(repository, url, remote, refs, mirror, force_fetch)
        options = ["--mirror" if mirror else "--bare", *shallow]
        return cloning(repository, url, options, lambda: _name_remote(repository, remote), room=room)
    wanted = find_revision(refs, rev, url)
    if depth and wanted.kind == "commit":
        raise ArgumentError("With 'depth', 'rev' must be the name of a branch or tag")
    goal = Goal(
        url=url,
        remote=remote,
        refs=refs,
        wanted=wanted,
        branch=branch,
        update_head=update_head,
        force_checkout=force_checkout,
        force_fetch=force_fetch,
        reset=reset,
        submodules=submodules,
        fetch_tags=fetch_tags and not depth,
        sync_tags=sync_tags,
        shallow=bool(depth),
        branches=refspec_branch,
        tags=refspec_tag,
    )
    if not exists:
        return _clone(repository, goal, shallow, room)
    is_unseen = ctx.files.rehearsing and update_head and wanted.commit and not repository.commit(wanted.commit)
    with repository.peeking(url, wanted.ref) if is_unseen else contextlib.nullcontext():
        update = Update(repository, goal)
    if update.changes:
        return Plan(update)
    note = ", but with uncommitted changes. Set 'force_reset' to True to discard them" if update.dirty else ""
    return Plan(settled=f"Repository {target} is up-to-date{note}")


def _reset_policy(value: Any) -> str:
    try:
        return value if value == "remote-changes" else "always" if as_bool(value or False) else "never"
    except ValueError:
        raise ArgumentError("'force_reset' must be True, False or remote-changes") from None


def _clone(repository: Repository, goal: Goal, shallow: list[str], room: list[Change]) -> Plan:
    wanted = goal.wanted
    options = [f"--origin={goal.remote}", *shallow]
    if wanted.kind in ("branch", "tag") and (shallow or "HEAD" not in goal.refs):
        options.append(f"--branch={wanted.name}")

    def settle() -> None:
        if wanted.commit is None:
            return
        commit = obtain(repository, goal.remote, wanted)
        if goal.branch:
            repository.run("checkout", "-B", goal.branch, commit)
        elif repository.commit("HEAD") != commit:
            repository.run("reset", "--hard", commit)
        if goal.fetch_tags and goal.missing_tags(repository.refs()):
            goal.fetch(repository)
        goal.track(repository)
        if goal.submodules:
            update_submodules(repository)

    return cloning(repository, goal.url, options, settle, {"revision": wanted.commit}, room)


def _name_remote(repository: Repository, remote: str) -> None:
    if remote != "origin":  # Older gits refuse --origin for a bare clone.
        repository.run("config", "--rename-section", "remote.origin", f"remote.{remote}")


def _follow_bare(
    repository: Repository, url: str, remote: str, refs: dict[str, str], mirror: bool, force: bool
) -> Plan:
    scopes = ("refs/",) if mirror else ("refs/heads/", "refs/tags/")
    wanted = {ref: commit for ref, commit in refs.items() if ref.startswith(scopes) and not ref.endswith("^{}")}
    have = repository.refs()
    changes: dict[str, Any] = {
        ref: {"old": have.get(ref), "new": wanted.get(ref)}
        for ref in (wanted | have if mirror else wanted)
        if have.get(ref) != wanted.get(ref)
    }
    undo = Reversal(
        f"Put the refs of {repository.path} back", "git.restore_refs", [repository.path, dict(changes), repository.user]
    )
    changes |= (moved := repository.address_change(remote, url))
    if not changes:
        return Plan(settled=f"Repository {repository.path} is up-to-date")

    def fetch(ctx: object) -> None:
        if moved:
            repository.set_remote(remote, url)
        # A branch of a bare clone may hold commits that were pushed to it alone.
        refspecs = [f"{'+' * (force or scope != 'refs/heads/')}{scope}*:{scope}*" for scope in scopes]
        hint = "A branch has commits that the remote lacks. Set 'force_fetch' to True to drop them"
        repository.fetch(*["--prune"] * mirror, remote, *refspecs, if_rewritten=hint)

    subject = f"Bare repository at {repository.path}"
    would, done = f"{subject} would be fetched", f"{subject} was fetched"
    return one_step(fetch, would, done, changes, undo, touching(repository.config_file()))
