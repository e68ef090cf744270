"""Brings an existing clone to the revision that `git.latest` wants."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from natron.builtin.git.cloning import Revision, obtain, touching, update_submodules
from natron.builtin.git.repository import Repository
from natron.sdk import Change, CommandError, Context, Footprint, Irreversible, ReadContext, Report, Reversal

_REWRITTEN = "The remote's history was rewritten. Set 'force_fetch' to True to accept that"


class Goal(NamedTuple):
    """The state's arguments, with the remote's `refs`. `reset` is `never`, `always` or `remote-changes`."""

    url: str
    remote: str
    refs: Mapping[str, str]
    wanted: Revision
    branch: str | None
    update_head: bool
    force_checkout: bool
    force_fetch: bool
    reset: str
    submodules: bool
    fetch_tags: bool
    sync_tags: bool
    shallow: bool
    branches: str
    tags: str

    @property
    def upstream(self) -> str | None:
        return f"{self.remote}/{self.wanted.name}" if self.wanted.kind == "branch" else None

    def missing_tags(self, have: Mapping[str, str]) -> list[str]:
        return [
            tag
            for tag, commit in _tags(self.refs).items()
            if fnmatchcase(tag, self.tags) and have.get(f"refs/tags/{tag}") != commit
        ]

    def fetch(self, repository: Repository) -> None:
        kind, name, _ = self.wanted
        branches = self.branches if not self.shallow else name if kind == "branch" else None
        tags = self.tags if self.fetch_tags else name if kind == "tag" else None
        refspecs = [f"refs/heads/{branches}:refs/remotes/{self.remote}/{branches}"] if branches else []
        refspecs += [f"+refs/tags/{tags}:refs/tags/{tags}"] if tags else []
        repository.fetch(*["--force"] * self.force_fetch, self.remote, *refspecs, if_rewritten=_REWRITTEN)

    def track(self, repository: Repository) -> None:
        """Have the current branch track the wanted one, or none for a tag or commit. `HEAD` leaves that alone."""
        branch = repository.branch()
        if not branch or self.wanted.kind == "head":
            return
        for key, value in {"remote": self.remote, "merge": self.wanted.ref}.items():
            setting = f"branch.{branch}.{key}"
            if self.upstream:
                repository.run("config", "--replace-all", setting, value)
            elif repository.answer("config", "--get", setting):
                repository.run("config", "--unset-all", setting)


class Update(Change):
    """Made by looking only. `changes` is empty if there is nothing to do; an update that would lose work is refused."""

    def __init__(self, repository: Repository, goal: Goal) -> None:
        self._repository, self._goal = repository, goal
        self.changes: dict[str, Any] = {}
        self._edited = repository.changed_paths()
        self.dirty = bool(self._edited)
        self._have = repository.refs()
        self._head, self._branch = repository.commit("HEAD"), repository.branch()
        self._commit = repository.commit(goal.wanted.commit) if goal.wanted.commit else None
        self._switch_to = goal.branch if goal.branch != self._branch and goal.update_head else None
        self._base = self._have.get(f"refs/heads/{self._switch_to}") if self._switch_to else self._head
        self._look_at_remote()
        if goal.wanted.commit and goal.update_head:
            self._look_at_head()
        elif goal.wanted.commit and not self._commit:
            self.changes["fetched"] = goal.wanted.commit

    def _look_at_remote(self) -> None:
        goal = self._goal
        self.changes |= self._repository.address_change(goal.remote, goal.url)
        if goal.fetch_tags and (new := goal.missing_tags(self._have)):
            self.changes["new_tags"] = new
        if goal.sync_tags and (gone := [tag for tag in _tags(self._have) if f"refs/tags/{tag}" not in goal.refs]):
            self.changes["deleted_tags"] = gone

    def _look_at_head(self) -> None:
        goal = self._goal
        self._note("revision", self._head, self._commit or goal.wanted.commit)
        if self._switch_to:
            self._note("local branch", self._branch, self._switch_to)
            if self.dirty and not goal.force_checkout and goal.reset == "never":
                raise CommandError(
                    f"Local branch '{self._branch}' has uncommitted changes",
                    hint=f"Set 'force_checkout' to True to discard them and switch to '{self._switch_to}'",
                )
        if (branch := self._switch_to or self._branch) and goal.wanted.kind != "head":
            self._note("upstream", self._upstream_of(branch), goal.upstream)
        if self._commit and self._commit != self._head:
            if not goal.force_fetch:
                self._refuse_rewritten(self._commit)
            self._repository.refuse_to_overwrite(self._commit)
        if self._must_force(self._commit):
            self.changes["forced update"] = True
        if goal.submodules and "revision" not in self.changes:
            listing = self._repository.run("submodule", "status", "--recursive").splitlines()
            if stale := [line[1:].split()[1] for line in listing if line[0] in "+-"]:
                self.changes["submodules"] = stale

    def _refuse_rewritten(self, commit: str) -> None:
        goal = self._goal
        leading = [ref[11:] for ref, at in goal.refs.items() if at == commit and ref.startswith("refs/heads/")]
        for branch in {"branch": [goal.wanted.name], "head": leading}.get(goal.wanted.kind, ()):
            tracked = self._have.get(f"refs/remotes/{goal.remote}/{branch}")
            if tracked and not self._repository.is_ancestor(tracked, commit):
                raise CommandError(f"{goal.remote}/{branch} cannot be fast-forwarded", hint=_REWRITTEN)

    def _upstream_of(self, branch: str) -> str | None:
        remote, ref = (
            self._repository.answer("config", "--get", f"branch.{branch}.{key}") for key in ("remote", "merge")
        )
        return f"{remote}/{ref.removeprefix('refs/heads/')}" if remote and ref else None

    def _must_force(self, commit: str | None) -> bool:
        """Whether reaching a commit, which is None until it is fetched, loses commits or uncommitted changes."""
        dirty = self.dirty and not self._switch_to
        if commit and commit == self._base:
            return dirty and self._goal.reset == "always"
        diverges = bool(commit and self._base and not self._repository.is_ancestor(self._base, commit))
        if (dirty or diverges) and self._goal.reset == "never":
            reason = "this is not a fast-forward merge" if diverges else "there are uncommitted changes"
            move = f"from {str(self._base)[:7]} to {str(commit or self._goal.wanted.commit)[:7]}"
            raise CommandError(
                f"Repository would be updated {move}, but {reason}",
                hint="Set 'force_reset' to True to force this update",
            )
        return dirty or diverges

    def _note(self, key: str, old: str | None, new: str | None) -> None:
        if old != new:
            self.changes[key] = {"old": old, "new": new}

    def _discarded(self) -> list[str]:
        return self._edited if self._switch_to or "forced update" in self.changes else []

    def footprint(self) -> Footprint:
        return touching(self._repository.config_file(), *self._discarded())

    def reversal(self) -> Reversal | Irreversible:
        goal, path = self._goal, self._repository.path
        if not self._head:
            return Irreversible("the repository had no commit to go back to")
        commit = (goal.update_head and (self._commit or goal.wanted.commit)) or self._head
        tags = [f"refs/tags/{tag}" for key in ("new_tags", "deleted_tags") for tag in self.changes.get(key, ())]
        refs = {ref: {"old": self._have.get(ref), "new": goal.refs.get(ref)} for ref in tags}
        more: dict[str, Any] = {"refs": refs, "submodules": goal.submodules}
        if self._switch_to:
            refs[f"refs/heads/{self._switch_to}"] = {"old": self._base, "new": commit}
            more["branch"] = self._branch or ""
        arguments = [path, self._head, commit, self._repository.user]
        return Reversal(f"Move {path} back to {self._head[:7]}", "git.move_back", arguments, more)

    def preview(self, ctx: ReadContext) -> Report:
        discarded = [f"The uncommitted changes of {path} would be discarded" for path in self._discarded()]
        return Report("\n".join([self._summary("would be"), *discarded]), self.changes)

    def apply(self, ctx: Context) -> Report:
        repository, goal = self._repository, self._goal
        made: dict[str, Any] = {}

        def done(*keys: str) -> None:
            made.update({key: self.changes[key] for key in keys if key in self.changes})

        try:
            if (key := f"remotes/{goal.remote}") in self.changes:
                repository.set_remote(goal.remote, goal.url)
                done(key)
            tracked = self._have.get(f"refs/remotes/{goal.upstream}")
            if not self._commit or "new_tags" in self.changes or (goal.upstream and tracked != self._commit):
                goal.fetch(repository)
                done("new_tags")
            if goal.wanted.commit:
                commit = obtain(repository, goal.remote, goal.wanted)
                if goal.update_head:
                    self._move(commit)
            if gone := self.changes.get("deleted_tags"):
                repository.run("tag", "--delete", "--", *gone)
            done(*self.changes)
            if goal.submodules and goal.update_head:
                update_submodules(repository)
        except CommandError as error:
            return Report(str(error), made, result=False)
        return Report(self._summary("was"), made)

    def _move(self, commit: str) -> None:
        repository = self._repository
        forced = self._must_force(commit)
        repository.refuse_to_overwrite(commit)
        if self._switch_to:
            repository.run("checkout", *["--force"] * self.dirty, "-B", self._switch_to, commit)
        elif forced:
            repository.run("reset", "--hard", commit)
        elif commit != self._head:
            repository.run("merge", "--ff-only", commit)
        self._note("revision", self._head, commit)
        self.changes |= {"forced update": True} if forced else {}
        self._goal.track(repository)

    def _summary(self, verb: str) -> str:
        if "revision" not in self.changes and "forced update" not in self.changes:
            return f"Repository {self._repository.path} {verb} updated: {', '.join(self.changes)}"
        how = "hard-reset" if "forced update" in self.changes else "updated" if self._switch_to else "fast-forwarded"
        wanted = self._goal.wanted
        return f"Repository {verb} {how} to {self._goal.upstream or wanted.name} ({str(wanted.commit)[:7]})"


def _tags(refs: Mapping[str, str]) -> dict[str, str]:
    return {ref[10:]: commit for ref, commit in refs.items() if ref.startswith("refs/tags/") and ref[-3:] != "^{}"}
