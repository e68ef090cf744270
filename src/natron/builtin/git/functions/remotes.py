"""Remotes, and what travels to and from them."""

from __future__ import annotations

import os
from typing import Any

from natron.builtin.git.repository import NamedRepository, Repository, operands, without_login, words
from natron.sdk import AbsPath, CommandError, Context, Names, function


def _logged_in(repository: Repository, remote: str | None) -> Repository:
    """The repository, ready to offer `https_user` to a remote's host."""
    if "://" not in (remote or "") and (url := repository.remote_url(remote or "origin")):
        repository.address(url)
    return repository


@function("git.clone")
def clone(ctx: Context, repository: NamedRepository, url: str, name: str | None = None, opts: Any = "") -> bool:
    """Clone into `cwd`, or into `name` below it."""
    target = os.path.join(repository.cwd, name) if name else repository.cwd
    repository.reach("clone", *words(opts), "--", repository.address(url), target, inside=False)
    return True


@function("git.fetch")
def fetch(
    ctx: Context,
    repository: NamedRepository,
    remote: str | None = None,
    force: bool = False,
    refspecs: Names | None = None,
    opts: Any = "",
) -> dict[str, Any]:
    """Fetch, and list the `new branches`, `new tags`, `updated branches` and `updated tags`."""
    _logged_in(repository, remote)
    remote = remote and repository.address(remote)
    before, source = repository.refs(), operands(remote or ("origin" if refspecs else None), *refspecs or ())
    repository.reach("fetch", *["--force"] * force, *words(opts), *source)
    moved: dict[str, Any] = {}
    for ref, commit in repository.refs().items():
        kind = "tags" if ref.startswith("refs/tags/") else "branches"
        name = ref.split("/", 3 if ref.startswith("refs/remotes/") else 2)[-1]
        if name == "HEAD" or before.get(ref) == commit:
            continue
        if ref in before:
            moved.setdefault(f"updated {kind}", {})[name] = {"old": before[ref][:7], "new": commit[:7]}
        else:
            moved.setdefault(f"new {kind}", []).append(name)
    return moved


@function("git.pull")
def pull(ctx: Context, repository: NamedRepository, opts: Any = "") -> str:
    """Fetch and merge.

    Example: natron exec 'web*' git.pull /srv/app opts=--ff-only user=deploy
    """
    return _logged_in(repository, None).reach("pull", *words(opts))


@function("git.push")
def push(
    ctx: Context, repository: NamedRepository, remote: str | None = None, ref: str | None = None, opts: Any = ""
) -> str:
    """Push."""
    _logged_in(repository, remote)
    return repository.reach("push", *words(opts), *operands(remote and repository.address(remote), ref))


@function("git.submodule")
def submodule(ctx: Context, repository: NamedRepository, command: str, opts: Any = "") -> str:
    """Run `git submodule`."""
    return _logged_in(repository, None).reach("submodule", *operands(command), *words(opts))


@function("git.ls_remote")
def ls_remote(
    ctx: Context,
    cwd: AbsPath | None = None,
    remote: str = "origin",
    ref: str | None = None,
    opts: Any = "",
    *,
    user: str | None = None,
    **how: Any,
) -> dict[str, str]:
    """The commit of each ref of a remote, given by its URL or by its name in `cwd`."""
    repository = _logged_in(Repository(ctx, cwd, user, how), remote) if cwd else Repository(ctx, None, user, how)
    return repository.remote_refs(repository.address(remote), *operands(ref), options=opts, inside=True)


@function("git.remote_refs")
def remote_refs(
    ctx: Context,
    url: str,
    heads: bool = False,
    tags: bool = False,
    *,
    filter_: str | None = None,
    user: str | None = None,
    **how: Any,
) -> dict[str, str]:
    """The commit of each ref at a URL."""
    return ls_remote(ctx, None, url, filter_, ["--heads"] * heads + ["--tags"] * tags, user=user, **how)


@function("git.remotes")
def remotes(ctx: Context, repository: NamedRepository, *, redact_auth: bool = True) -> dict[str, dict[str, str]]:
    """The `fetch` and `push` URLs of each remote."""
    found: dict[str, dict[str, str]] = {}
    for line in repository.run("remote", "--verbose").splitlines():
        name, _, rest = line.partition("\t")
        url, _, direction = rest.rpartition(" (")
        found.setdefault(name, {})[direction.partition(")")[0]] = (
            without_login(url, "<redacted>@") if redact_auth else url
        )
    return found


@function("git.remote_get")
def remote_get(
    ctx: Context, repository: NamedRepository, remote: str = "origin", *, redact_auth: bool = True
) -> dict[str, str]:
    """The `fetch` and `push` URLs of one remote."""
    if remote not in (found := remotes(ctx, repository, redact_auth=redact_auth)):
        raise CommandError(f"Remote '{remote}' not present in git checkout located at {repository.cwd}")
    return found[remote]


@function("git.remote_set")
def remote_set(
    ctx: Context, repository: NamedRepository, url: str, remote: str = "origin", *, push_url: str | None = None
) -> dict[str, str]:
    """Add a remote or change its URLs. No login is stored."""
    repository.set_remote(remote, repository.address(url))
    if push_url:
        repository.run("remote", "set-url", "--push", remote, repository.address(push_url))
    return remote_get(ctx, NamedRepository(ctx, repository.cwd, user=repository.user), remote)
