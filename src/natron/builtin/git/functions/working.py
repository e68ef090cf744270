"""Changes to a repository and its working tree."""

from __future__ import annotations

from typing import Any

from natron.builtin.git.repository import NamedRepository, Repository, operands, words
from natron.sdk import AbsPath, Context, function


@function("git.init")
def init(
    ctx: Context,
    repository: NamedRepository,
    bare: bool = False,
    template: str | None = None,
    separate_git_dir: str | None = None,
    shared: Any = None,
    opts: Any = "",
) -> str:
    """Make an empty repository."""
    settings = {"template": template, "separate-git-dir": separate_git_dir, "shared": shared and str(shared).lower()}
    flags = [*["--bare"] * bare, *(f"--{key}={value}" for key, value in settings.items() if value)]
    return repository.run("init", *flags, *words(opts), repository.cwd, inside=False)


@function("git.add")
def add(ctx: Context, repository: NamedRepository, filename: str, opts: Any = "") -> str:
    """Stage a path."""
    return repository.run("add", "--verbose", *words(opts), "--", filename)


@function("git.rm")
def rm(ctx: Context, repository: NamedRepository, filename: str, opts: Any = "") -> str:
    """Remove a path, and stage that."""
    return repository.run("rm", *words(opts), "--", filename)


@function("git.commit")
def commit(
    ctx: Context, repository: NamedRepository, message: str, opts: Any = "", *, filename: str | None = None
) -> str:
    """Commit what is staged, or one path."""
    paths = ["--", filename] if filename else []
    return repository.run("commit", "-m", message, *words(opts), *paths)


@function("git.branch")
def branch(ctx: Context, repository: NamedRepository, name: str | None = None, opts: Any = "") -> bool:
    """Make, move or delete a branch, as `opts` say."""
    repository.run("branch", *words(opts), *operands(name))
    return True


@function("git.tag")
def tag(
    ctx: Context, repository: NamedRepository, name: str, ref: str = "HEAD", message: str | None = None, opts: Any = ""
) -> str:
    """Make a tag, which a `message` makes an annotated one."""
    note = ["-m", message] if message else []
    return repository.run("tag", *note, *words(opts), *operands(name, ref))


@function("git.checkout")
def checkout(
    ctx: Context, repository: NamedRepository, rev: str | None = None, force: bool = False, opts: Any = ""
) -> str:
    """Check out a revision."""
    return repository.run("checkout", *["--force"] * force, *words(opts), *operands(rev))


@function("git.merge")
def merge(ctx: Context, repository: NamedRepository, rev: str | None = None, opts: Any = "") -> str:
    """Merge a revision into the current branch."""
    return repository.run("merge", *words(opts), *operands(rev))


@function("git.rebase")
def rebase(ctx: Context, repository: NamedRepository, rev: str = "master", opts: Any = "") -> str:
    """Rebase the current branch."""
    return repository.run("rebase", *words(opts), *operands(rev))


@function("git.reset")
def reset(ctx: Context, repository: NamedRepository, opts: Any = "") -> str:
    """Run `git reset`."""
    return repository.run("reset", *words(opts))


@function("git.stash")
def stash(ctx: Context, repository: NamedRepository, action: str = "save", opts: Any = "") -> str:
    """Run `git stash`."""
    return repository.run("stash", *operands(action), *words(opts))


@function("git.discard_local_changes")
def discard_local_changes(ctx: Context, cwd: AbsPath, path: str = ".", user: str | None = None, **how: Any) -> str:
    """Put a path back as it is in the index."""
    return Repository(ctx, cwd, user, how).run("checkout", "--", path)


@function("git.symbolic_ref")
def symbolic_ref(ctx: Context, repository: NamedRepository, ref: str, value: str | None = None, opts: Any = "") -> str:
    """Read or set a symbolic ref."""
    return repository.run("symbolic-ref", *words(opts), *operands(ref, value))


@function("git.archive")
def archive(
    ctx: Context,
    repository: NamedRepository,
    output: AbsPath,
    rev: str = "HEAD",
    prefix: str | None = None,
    *,
    format_: str | None = None,
) -> bool:
    """Write a revision's files to a tar or zip file."""
    flags = [
        f"--{key}={value}" for key, value in {"output": output, "prefix": prefix, "format": format_}.items() if value
    ]
    repository.run("archive", *flags, *operands(rev))
    return True
