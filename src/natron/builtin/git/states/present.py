"""Repositories that do not follow a remote's branch: new ones, plain clones and detached checkouts."""

from __future__ import annotations

from typing import Any

from natron.builtin.git.cloning import (
    Revision,
    checkout,
    cloning,
    find_revision,
    is_repository,
    make_room,
    obtain,
    removing,
    touching,
    update_submodules,
)
from natron.builtin.git.functions.working import init
from natron.builtin.git.repository import NamedRepository, Repository, operands
from natron.sdk import (
    AbsPath,
    Action,
    CommandError,
    Context,
    Irreversible,
    Plan,
    ReadContext,
    Report,
    Resource,
    Reversal,
    state,
)
from natron.sdk.onestep import WayBack, one_step


@state("git.present", manages=Resource("path", role="fills"))
def present(
    ctx: ReadContext,
    name: AbsPath,
    force: bool = False,
    bare: bool = True,
    template: str | None = None,
    separate_git_dir: str | None = None,
    shared: Any = None,
    user: str | None = None,
    **how: Any,
) -> Plan:
    """Keep a repository at `name`, by default a bare one. `force` empties a folder that holds something else."""
    if is_repository(name, bare):
        return Plan(settled=f"Repository {name} is already present")
    kind, changes = "bare repository" if bare else "repository", {"new": name}
    room = make_room(ctx, name, force, "force")
    repository = NamedRepository(ctx, name, user=user, **how)
    reversal = removing(repository, room)
    make = Action(
        lambda ctx: init(ctx, repository, bare, template, separate_git_dir, shared),
        would=Report(f"New {kind} would be created in {name}", changes),
        done=Report(f"Initialized {kind} in {name}", changes),
        reversal=Irreversible(f"its data is in {separate_git_dir}") if separate_git_dir else reversal,
    )
    return Plan(*room, make)


def _going_back(repository: Repository, expected: str, submodules: bool = False) -> WayBack:
    if not (head := repository.commit("HEAD")):
        return Irreversible("the repository had no commit to go back to")
    path, branch = repository.path, repository.branch() or ""
    arguments, more = [path, head, expected, repository.user], {"branch": branch, "submodules": submodules}
    return Reversal(f"Move {path} back to {branch or head[:7]}", "git.move_back", arguments, more)


@state("git.cloned", manages=Resource("path", "{target}", role="fills"))
def cloned(
    ctx: ReadContext, name: str, target: AbsPath, branch: str | None = None, user: str | None = None, **how: Any
) -> Plan:
    """Keep `target` a clone of `name`, on `branch` if one is given. It is never updated."""
    repository = Repository(ctx, target, user, how)
    url = repository.address(name)
    if not is_repository(target):
        if ctx.files.kind(target) and (ctx.files.kind(target) != "dir" or any(ctx.files.walk(target, 0))):
            raise CommandError(f"Target '{target}' exists, is non-empty and is not a git repository")
        return cloning(repository, url, [f"--branch={branch}"] if branch else [])
    if not branch or (current := repository.branch()) == branch:
        return Plan(settled=f"Repository already exists at {target}")
    if current is None and repository.commit(f"refs/tags/{branch}") == repository.commit("HEAD"):
        return Plan(settled=f"Repository already exists at {target}")

    def switch(ctx: Context) -> None:
        if not any(ref.endswith(f"/{branch}") for ref in repository.refs()):
            repository.reach("fetch", "origin")
        repository.run("checkout", "--no-overwrite-ignore", *operands(branch), "--")

    would, done = f"Branch would be changed to '{branch}'", f"Branch changed to '{branch}'"
    return one_step(switch, would, done, {"branch": {"old": current, "new": branch}}, _going_back(repository, branch))


@state("git.detached", manages=checkout)
def detached(
    ctx: ReadContext,
    name: str,
    rev: str,
    target: AbsPath,
    remote: str = "origin",
    user: str | None = None,
    *,
    force_clone: bool = False,
    force_checkout: bool = False,
    fetch_remote: bool = True,
    hard_reset: bool = False,
    submodules: bool = False,
    **how: Any,
) -> Plan:
    """Keep `target` a clone of `name` with `rev` checked out on no branch.

    `force_checkout` or `hard_reset` discards uncommitted changes when it has to move.
    """
    operands(rev, remote)
    repository = Repository(ctx, target, user, how)
    url, exists = repository.address(name), is_repository(target)
    known = (repository.commit(f"refs/remotes/{remote}/{rev}") or repository.commit(rev)) if exists else None
    if known and (known.startswith(rev.lower()) or not fetch_remote):
        wanted = Revision("commit", rev, known)
    elif exists and not fetch_remote:
        raise CommandError(f"No revision matching '{rev}' exists in {target}, and 'fetch_remote' is False")
    else:
        wanted = find_revision(repository.remote_refs(url), rev, url)

    force = force_checkout or hard_reset

    def check_out() -> None:
        repository.refuse_to_overwrite(commit := obtain(repository, remote, wanted))
        repository.run("checkout", *["--force"] * force, "--detach", commit)
        if submodules:
            update_submodules(repository)

    if not exists:
        room = make_room(ctx, target, force_clone, "force_clone")
        return cloning(repository, url, [f"--origin={remote}"], check_out, {"HEAD": wanted.commit}, room)
    head, moved = repository.commit("HEAD"), repository.address_change(remote, url)
    changes = ({} if head == wanted.commit else {"HEAD": {"old": head, "new": wanted.commit}}) | moved
    if not changes:
        return Plan(settled=f"Repository {target} is already at {rev}")

    def update(ctx: Context) -> None:
        if moved:
            repository.set_remote(remote, url)
        if not repository.commit(str(wanted.commit)):
            repository.reach("fetch", "--force", "--tags", remote)
        if "HEAD" in changes:
            check_out()

    discarded = repository.changed_paths() if force and "HEAD" in changes else []
    losses = "".join(f"\nThe uncommitted changes of {path} would be discarded" for path in discarded)
    would, done = f"{rev} would be checked out at {target}{losses}", f"{rev} was checked out at {target}"
    reversal = _going_back(repository, str(wanted.commit), submodules)
    return one_step(update, would, done, changes, reversal, touching(repository.config_file(), *discarded))
