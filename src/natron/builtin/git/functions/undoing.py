"""What an undo calls. None of it loses work that was done since."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from natron.builtin.git.repository import Repository, operands
from natron.host.filesteps import Remove, run_steps
from natron.sdk import AbsPath, CommandError, Context, function


@function("git.move_back")
def move_back(
    ctx: Context,
    cwd: AbsPath,
    rev: str,
    expected: str,
    user: str | None = None,
    *,
    branch: str | None = None,
    refs: Mapping[Any, Any] | None = None,
    submodules: bool = False,
    **how: Any,
) -> bool:
    """Move the current branch to `rev`, unless it has left `expected` or local changes would be lost.

    With `branch`, check that out instead, or `rev` itself if it is empty. `refs` are as for `git.restore_refs`.
    """
    repository = Repository(ctx, cwd, user, how)
    if repository.commit("HEAD") != repository.commit(expected):
        raise CommandError(f"{cwd} has moved to another commit in the meantime, and is left as it is")
    repository.refuse_to_overwrite(rev)
    if branch is None:
        repository.run("reset", "--keep", *operands(rev))
    else:
        repository.run("checkout", *["--detach"] * (not branch), *operands(branch or rev), "--")
    restore_refs(ctx, cwd, refs or {}, user, **how)
    if submodules:
        repository.run("submodule", "update", "--no-fetch", "--recursive")
    return True


@function("git.restore_refs")
def restore_refs(ctx: Context, cwd: AbsPath, refs: Mapping[Any, Any], user: str | None = None, **how: Any) -> bool:
    """Put each ref that still has its `new` id back to its `old` one, where None is no ref. Fail for the others."""
    repository = Repository(ctx, cwd, user, how)
    now, commands, moved = repository.refs(), "", []
    for ref, change in refs.items():
        old, new, have = change["old"], change["new"], now.get(ref)
        if have != old and (have.startswith(new) if have and new else have == new):
            commands += f"update {ref} {old}\n" if old else f"delete {ref}\n"
        elif have != old:
            moved.append(ref)
    repository.attempt("update-ref", "--stdin", stdin=commands).check(f"put the refs of {cwd} back")
    if moved:
        raise CommandError(f"These have moved in the meantime, and are left as they are: {', '.join(moved)}")
    return True


@function("git.remove_unused")
def remove_unused(
    ctx: Context,
    cwd: AbsPath,
    commit: str | None = None,
    keep_folder: bool = False,
    user: str | None = None,
    **how: Any,
) -> bool:
    """Delete a repository that holds no file, commit or hook of its own. `commit` is one that its remote has."""
    repository = Repository(ctx, cwd, user, how)
    folder = repository.run("rev-parse", "--absolute-git-dir")
    is_bare = folder == os.path.realpath(cwd)
    if not is_bare and folder != os.path.join(os.path.realpath(cwd), ".git"):
        raise CommandError(f"{cwd} is no longer a repository of its own, and is left as it is")
    hooks = os.path.join(folder, "hooks")
    own = ["--all"] if is_bare else ["--branches", "--reflog"]
    if (
        repository.run("rev-list", "-1", *own, "--not", "--remotes", *operands(commit))
        or (not is_bare and repository.run("status", "--porcelain", "--ignored", "--untracked-files=all"))
        or (os.path.isdir(hooks) and any(not name.endswith(".sample") for name in os.listdir(hooks)))
        or os.path.exists(os.path.join(folder, "worktrees"))
    ):
        raise CommandError(f"{cwd} holds work of its own by now, and is left as it is")
    paths = [os.path.join(cwd, name) for name in os.listdir(cwd)] if keep_folder else [cwd]
    run_steps(ctx.files, [Remove(path) for path in paths])
    return True
