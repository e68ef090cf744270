"""What the states that clone share: finding a revision at the remote, and making room for a new repository."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from natron.builtin.git.repository import Repository
from natron.host.filesteps import Remove, Step, run_steps
from natron.host.temporaries import temporary_name
from natron.sdk import (
    Action,
    Change,
    CommandError,
    Context,
    Footprint,
    Irreversible,
    Plan,
    ReadContext,
    Report,
    Resource,
    Reversal,
    Thing,
)
from natron.sdk.edits import FileChange


class Revision(NamedTuple):
    """What a `rev` means at the remote. `commit` is None for an empty remote, and may be a short id."""

    kind: Literal["head", "branch", "tag", "ref", "commit"]
    name: str
    commit: str | None

    @property
    def ref(self) -> str:
        return {"branch": "refs/heads/", "tag": "refs/tags/"}.get(self.kind, "") + self.name


def find_revision(refs: Mapping[str, str], rev: str, url: str) -> Revision:
    if rev == "HEAD":
        if refs and rev not in refs:
            raise CommandError(f"The default branch of {url} does not exist", hint="Name a branch in 'rev'")
        return Revision("head", rev, refs.get(rev))
    if commit := refs.get(f"refs/heads/{rev}"):
        return Revision("branch", rev, commit)
    if commit := refs.get(f"refs/tags/{rev}^{{}}") or refs.get(f"refs/tags/{rev}"):
        return Revision("tag", rev, commit)
    if commit := refs.get(f"{rev}^{{}}") or refs.get(rev):
        return Revision("ref", rev, commit)
    if re.fullmatch("[0-9a-fA-F]{4,64}", rev):
        return Revision("commit", rev, rev.lower())
    raise CommandError(f"No revision matching '{rev}' exists in the remote repository {url}")


def obtain(repository: Repository, remote: str, wanted: Revision) -> str:
    """The full id of a revision. One that no branch leads to is asked for by name."""
    if not repository.commit(str(wanted.commit)) and (wanted.kind != "commit" or len(wanted.name) >= 40):
        repository.reach("fetch", remote, wanted.ref)
    if not (commit := repository.commit(str(wanted.commit))):
        raise CommandError(f"No revision matching '{wanted.name}' exists in the remote repository")
    return commit


def is_repository(path: str, bare: bool = False) -> bool:
    """Git itself would also find a repository further up."""
    return all(os.path.exists(os.path.join(path, part)) for part in (("HEAD", "objects") if bare else (".git",)))


def touching(*paths: str) -> Footprint:
    return Footprint(writes=[Thing("file", path) for path in paths])


def removing(repository: Repository, room: Sequence[Change], commit: str | None = None) -> Reversal | Irreversible:
    """The way back from a new repository."""
    if room:
        return Irreversible("the repository stays, since it took the place of other files")
    target = str(repository.path)
    arguments = [target, commit, os.path.isdir(target), repository.user]
    return Reversal(f"Remove {target}, unless it holds work of its own", "git.remove_unused", arguments)


def make_room(ctx: ReadContext, target: str, force: bool, flag: str) -> list[Change]:
    """Empty the target, in a change of its own so that the journal saves what was there."""
    kind = ctx.files.kind(target)
    if not (steps := _emptying(target) if kind == "dir" else [Remove(target)] if kind else []):
        return []
    for kind_of_it, bare in (("with a working tree", False), ("that is bare", True)):
        if is_repository(target, bare):
            raise CommandError(f"Target '{target}' is a repository {kind_of_it}, which '{flag}' does not remove")
    if not force or os.path.realpath(target) == "/":
        raise CommandError(
            f"Target '{target}' exists, is non-empty and is not a git repository",
            hint=f"Set '{flag}' to True to remove what it holds",
        )
    changes = {"forced clone" if flag == "force_clone" else "forced init": True}
    would, done = Report(f"The contents of {target} would be removed", changes), Report("", changes)
    return [FileChange(ctx, steps, would=would, done=done)]


def cloning(
    repository: Repository,
    url: str,
    options: Sequence[str],
    settle: Callable[[], object] = lambda: None,
    expected: Mapping[str, Any] | None = None,
    room: Sequence[Change] = (),
) -> Plan:
    """Clone, then `settle` on the right revision. If that fails the clone goes, so that no wrong revision is left.

    What is in the way is removed, by the changes in `room`, only once the clone is whole.
    """
    target = str(repository.path)
    changes = {"new": f"{url} => {target}"}
    place = temporary_name(os.path.join(target, "") if os.path.isdir(target) else target) if room else target
    source = url.removeprefix("file://")
    if room and source.startswith("/") and os.path.realpath(source).startswith(f"{os.path.realpath(target)}/"):
        raise CommandError(f"Target '{target}' holds the repository that it is to be a clone of")

    def clone(ctx: Context) -> None:
        existed, repository.path = os.path.isdir(place), place
        try:
            repository.reach("clone", *options, "--", url, place, inside=False)
            settle()
        except CommandError:
            if os.path.isdir(place):
                run_steps(ctx.files, _emptying(place) if existed else [Remove(place)])
            raise
        finally:
            repository.path = target

    def finish(ctx: Context) -> Report:
        if not room:
            clone(ctx)
        elif os.path.isdir(target):
            for name in os.listdir(place):
                os.rename(os.path.join(place, name), os.path.join(target, name))
            os.rmdir(place)
        else:
            os.rename(place, target)
        commit = repository.commit("HEAD")
        return Report(
            f"{url} cloned to {target}", changes | {key: {"old": None, "new": commit} for key in expected or {}}
        )

    foreseen = {key: {"old": None, "new": commit} for key, commit in (expected or {}).items()}
    reversal = removing(repository, room, next(iter((expected or {}).values()), None))
    if {"--bare", "--mirror"} & set(options):
        reversal = Irreversible("a bare repository may have been pushed to since")
    would = Report(f"Repository {url} would be cloned to {target}", changes | foreseen)
    aside = [Action(clone, would=Report(), footprint=Footprint())] if room else []
    return Plan(*aside, *room, Action(finish, would=would, reversal=reversal))


def update_submodules(repository: Repository) -> None:
    repository.run("submodule", "sync", "--recursive")
    repository.reach("submodule", "update", "--init", "--recursive")


def _emptying(folder: str) -> list[Step]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [Remove(os.path.join(folder, name)) for name in sorted(names)]


def checkout(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    """A new commit upstream is no drift, so a checkout is held to the commit and tracked files that the run left."""
    user = {"user": given.get("user")}
    asked = {"git.revision": user} | (
        {} if given.get("bare") or given.get("mirror") else {"git.diff": {"item1": "HEAD", **user}}
    )
    yield Resource("path", str(given.get("target")), "fills", drift=asked)
