"""What a repository holds."""

from __future__ import annotations

import re
from typing import Any

from natron.builtin.git.repository import NamedRepository, Repository, operands, words
from natron.sdk import AbsPath, Context, Names, function

_STATUS = {"M": "modified", "A": "new", "D": "deleted", "?": "untracked", "R": "renamed", "U": "conflicted"}


@function("git.version", read_only=True)
def version(ctx: Context, versioninfo: bool = False) -> str | list[int]:
    """Git's version, as text or as a list of numbers."""
    text = ctx.query(["git", "--version"]).check().stdout.split()[2]
    return [int(number) for number in re.findall(r"\d+", text)] if versioninfo else text


@function("git.current_branch")
def current_branch(ctx: Context, cwd: AbsPath, user: str | None = None, **how: Any) -> str:
    """The branch that is checked out, or `HEAD` if none is."""
    return Repository(ctx, cwd, user, how).branch() or "HEAD"


@function("git.revision")
def revision(
    ctx: Context, cwd: AbsPath, rev: str = "HEAD", short: bool = False, user: str | None = None, **how: Any
) -> str:
    """The id of a revision.

    Example: natron exec 'web*' git.revision /srv/app
    """
    return Repository(ctx, cwd, user, how).run("rev-parse", *["--short"] * short, *operands(rev))


@function("git.rev_parse")
def rev_parse(ctx: Context, repository: NamedRepository, rev: str | None = None, opts: Any = "") -> str:
    """Run `git rev-parse`."""
    return repository.run("rev-parse", *words(opts), *operands(rev))


@function("git.describe")
def describe(ctx: Context, cwd: AbsPath, rev: str = "HEAD", user: str | None = None, **how: Any) -> str:
    """A revision by its nearest tag, or else its short id."""
    return Repository(ctx, cwd, user, how).run("describe", "--always", *operands(rev))


@function("git.list_branches")
def list_branches(ctx: Context, cwd: AbsPath, remote: bool = False, user: str | None = None, **how: Any) -> list[str]:
    """The local branches, or the remote ones."""
    prefix = "refs/remotes/" if remote else "refs/heads/"
    return [ref.removeprefix(prefix) for ref in Repository(ctx, cwd, user, how).refs() if ref.startswith(prefix)]


@function("git.list_tags")
def list_tags(ctx: Context, cwd: AbsPath, user: str | None = None, **how: Any) -> list[str]:
    """The tags."""
    return Repository(ctx, cwd, user, how).run("tag", "--list").splitlines()


@function("git.is_worktree")
def is_worktree(ctx: Context, cwd: AbsPath, user: str | None = None, **how: Any) -> bool:
    """Whether a folder is inside a working tree."""
    return Repository(ctx, cwd, user, how).attempt("rev-parse", "--is-inside-work-tree").stdout.strip() == "true"


@function("git.status")
def status(ctx: Context, cwd: AbsPath, user: str | None = None, **how: Any) -> dict[str, list[str]]:
    """The paths that differ from the last commit, as `modified`, `new`, `deleted`, `untracked` and so on."""
    found: dict[str, list[str]] = {}
    entries = iter(Repository(ctx, cwd, user, how).run("status", "--porcelain", "-z").split("\0")[:-1])
    for entry in entries:
        code = entry[:2].strip()
        found.setdefault(_STATUS.get(code[0], code), []).append(entry[3:])
        if code[0] in "RC":
            next(entries)  # The name that it had before.
    return found


@function("git.diff")
def diff(
    ctx: Context,
    repository: NamedRepository,
    item1: str | None = None,
    item2: str | None = None,
    opts: Any = "",
    *,
    no_index: bool = False,
    cached: bool = False,
    paths: Names | None = None,
) -> str:
    """The differences between two revisions, or from the working tree."""
    flags = [*words(opts), *["--no-index"] * no_index, *["--cached"] * cached]
    done = repository.attempt("diff", *flags, *operands(item1, item2), *(["--", *paths] if paths else []))
    return (done if done.retcode == 1 and not done.stderr else done.check("run git diff")).stdout.rstrip("\n")


@function("git.merge_base")
def merge_base(
    ctx: Context,
    repository: NamedRepository,
    refs: Names | None = None,
    octopus: bool = False,
    is_ancestor: bool = False,
    independent: bool = False,
    fork_point: str | None = None,
    opts: Any = "",
) -> str | bool:
    """The common ancestor of revisions or, with `is_ancestor`, whether the first is one of the second."""
    modes = {
        "--octopus": octopus,
        "--is-ancestor": is_ancestor,
        "--independent": independent,
        "--fork-point": fork_point,
    }
    flags = [*words(opts), *(flag for flag, chosen in modes.items() if chosen)]
    answer = repository.answer("merge-base", *flags, *operands(fork_point, *refs or ()))
    return answer is not None if is_ancestor else answer or ""
