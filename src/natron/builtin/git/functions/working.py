"""Changes to a repository and its working tree."""

from __future__ import annotations

from typing import Any

from natron.builtin.git.repository import Repository, operands, words
from natron.sdk import AbsPath, Context, function


@function("git.init")
def init(
    ctx: Context,
    cwd: AbsPath,
    bare: bool = False,
    template: str | None = None,
    separate_git_dir: str | None = None,
    shared: Any = None,
    opts: Any = "",
    *,
    user: str | None = None,
    **how: Any,
) -> str:
    """Make an empty repository."""
    settings = {"template": template, "separate-git-dir": separate_git_dir, "shared": shared and str(shared).lower()}
    flags = [*["--bare"] * bare, *(f"--{key}={value}" for key, value in settings.items() if value)]
    return Repository(ctx, cwd, user, how).run("init", *flags, *words(opts), cwd, inside=False)


@function("git.add")
def add(ctx: Context, cwd: AbsPath, filename: str, opts: Any = "", *, user: str | None = None, **how: Any) -> str:
    """Stage a path."""
    return Repository(ctx, cwd, user, how).run("add", "--verbose", *words(opts), "--", filename)


@function("git.rm")
def rm(ctx: Context, cwd: AbsPath, filename: str, opts: Any = "", *, user: str | None = None, **how: Any) -> str:
    """Remove a path, and stage that."""
    return Repository(ctx, cwd, user, how).run("rm", *words(opts), "--", filename)


@function("git.commit")
def commit(
    ctx: Context,
    cwd: AbsPath,
    message: str,
    opts: Any = "",
    *,
    filename: str | None = None,
    user: str | None = None,
    **how: Any,
) -> str:
    """Commit what is staged, or one path."""
    paths = ["--", filename] if filename else []
    return Repository(ctx, cwd, user, how).run("commit", "-m", message, *words(opts), *paths)


@function("git.branch")
def branch(
    ctx: Context, cwd: AbsPath, name: str | None = None, opts: Any = "", *, user: str | None = None, **how: Any
) -> bool:
    """Make, move or delete a branch, as `opts` say."""
    Repository(ctx, cwd, user, how).run("branch", *words(opts), *operands(name))
    return True


@function("git.tag")
def tag(
    ctx: Context,
    cwd: AbsPath,
    name: str,
    ref: str = "HEAD",
    message: str | None = None,
    opts: Any = "",
    *,
    user: str | None = None,
    **how: Any,
) -> str:
    """Make a tag, which a `message` makes an annotated one."""
    note = ["-m", message] if message else []
    return Repository(ctx, cwd, user, how).run("tag", *note, *words(opts), *operands(name, ref))


@function("git.checkout")
def checkout(
    ctx: Context,
    cwd: AbsPath,
    rev: str | None = None,
    force: bool = False,
    opts: Any = "",
    *,
    user: str | None = None,
    **how: Any,
) -> str:
    """Check out a revision."""
    return Repository(ctx, cwd, user, how).run("checkout", *["--force"] * force, *words(opts), *operands(rev))


@function("git.merge")
def merge(
    ctx: Context, cwd: AbsPath, rev: str | None = None, opts: Any = "", *, user: str | None = None, **how: Any
) -> str:
    """Merge a revision into the current branch."""
    return Repository(ctx, cwd, user, how).run("merge", *words(opts), *operands(rev))


@function("git.rebase")
def rebase(
    ctx: Context, cwd: AbsPath, rev: str = "master", opts: Any = "", *, user: str | None = None, **how: Any
) -> str:
    """Rebase the current branch."""
    return Repository(ctx, cwd, user, how).run("rebase", *words(opts), *operands(rev))


@function("git.reset")
def reset(ctx: Context, cwd: AbsPath, opts: Any = "", *, user: str | None = None, **how: Any) -> str:
    """Run `git reset`."""
    return Repository(ctx, cwd, user, how).run("reset", *words(opts))


@function("git.stash")
def stash(
    ctx: Context, cwd: AbsPath, action: str = "save", opts: Any = "", *, user: str | None = None, **how: Any
) -> str:
    """Run `git stash`."""
    return Repository(ctx, cwd, user, how).run("stash", *operands(action), *words(opts))


@function("git.discard_local_changes")
def discard_local_changes(ctx: Context, cwd: AbsPath, path: str = ".", user: str | None = None, **how: Any) -> str:
    """Put a path back as it is in the index."""
    return Repository(ctx, cwd, user, how).run("checkout", "--", path)


@function("git.symbolic_ref")
def symbolic_ref(
    ctx: Context,
    cwd: AbsPath,
    ref: str,
    value: str | None = None,
    opts: Any = "",
    *,
    user: str | None = None,
    **how: Any,
) -> str:
    """Read or set a symbolic ref."""
    return Repository(ctx, cwd, user, how).run("symbolic-ref", *words(opts), *operands(ref, value))


@function("git.archive")
def archive(
    ctx: Context,
    cwd: AbsPath,
    output: AbsPath,
    rev: str = "HEAD",
    prefix: str | None = None,
    *,
    format_: str | None = None,
    user: str | None = None,
    **how: Any,
) -> bool:
    """Write a revision's files to a tar or zip file."""
    flags = [
        f"--{key}={value}" for key, value in {"output": output, "prefix": prefix, "format": format_}.items() if value
    ]
    Repository(ctx, cwd, user, how).run("archive", *flags, *operands(rev))
    return True
