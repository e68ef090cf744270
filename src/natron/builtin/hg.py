"""Mercurial repositories."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from natron.builtin.cmd import split_words
from natron.host.shell import Done
from natron.host.temporaries import temporary_name
from natron.sdk import (
    AbsPath,
    CommandError,
    Context,
    Irreversible,
    Plan,
    ReadContext,
    Resource,
    Reversal,
    function,
    state,
)
from natron.sdk.onestep import one_step
from natron.sdk.url_logins import hide_logins

_USUAL_CONFIG = "/etc/mercurial/hgrc:/etc/mercurial/hgrc.d:/usr/local/etc/mercurial/hgrc:~/.hgrc:~/.config/hg/hgrc"


class _Hg(NamedTuple):
    ctx: ReadContext
    path: str
    user: str | None = None
    identity: str | None = None

    def attempt(self, *arguments: str, env: Mapping[str, str] | None = None) -> Done:
        argv = ["hg", "--noninteractive", *arguments]
        return self.ctx.query(argv, user=self.user, env={"HGPLAIN": "1", **(env or {})})

    def run(self, command: str, *arguments: str) -> str:
        done = self.attempt("--cwd", self.path, "--repository", ".", command, *arguments)
        return done.check(f"run hg {command}").stdout.rstrip()

    def has(self, node: str) -> bool:
        return self.run("log", f"--rev=id('{node}')", "--template=x") == "x"

    def reach(self, url: str, options: list[str], *after: str) -> str:
        """Run a command on a remote. A password in its URL goes through a private config file, and not in argv."""
        hide_logins(self.ctx, url)
        ssh = [f"--ssh=ssh -o BatchMode=yes -i {shlex.quote(self.identity)}"] if self.identity else []
        parts, env = urlsplit(url), {}
        with tempfile.NamedTemporaryFile("w", suffix=".rc") as config:
            if parts.password:
                url = url.replace(f":{parts.password}@", "@", 1)
                config.write(f"[auth]\nnatron.prefix = *\nnatron.schemes = {parts.scheme}\n")
                config.write(f"natron.password = {unquote(parts.password).splitlines()[0]}\n")
                config.flush()
                if owner := self.user or self.ctx.host.shell.user:
                    shutil.chown(config.name, owner)
                env["HGRCPATH"] = f"{self.ctx.host.shell.env.get('HGRCPATH', _USUAL_CONFIG)}:{config.name}"
            return self.attempt(*options, *ssh, "--", url, *after, env=env).check(f"reach {url}").stdout.rstrip()


@function("hg.revision", read_only=True)
def revision(ctx: ReadContext, cwd: AbsPath, rev: str = "tip", short: bool = False, user: str | None = None) -> str:
    """Give the id of a revision. `.` is the one that is checked out."""
    return _Hg(ctx, cwd, user).run("log", f"--rev={rev}", "--limit=1", "--template={node}")[: 12 if short else None]


@function("hg.status")
def status(ctx: ReadContext, cwd: AbsPath, opts: str = "", user: str | None = None) -> list[list[str]]:
    """List the files that differ from the revision, each with its letter."""
    listing = _Hg(ctx, cwd, user).run("status", "--template=json", *split_words(opts))
    return [[each["status"], each["path"]] for each in json.loads(listing)]


@function("hg.clone")
def clone(
    ctx: Context, cwd: AbsPath, repository: str, opts: str = "", user: str | None = None, identity: str | None = None
) -> str:
    """Clone a repository into the folder `cwd`."""
    return _Hg(ctx, cwd, user, identity).reach(repository, ["clone", *split_words(opts)], cwd)


@function("hg.pull")
def pull(
    ctx: Context,
    cwd: AbsPath,
    opts: str = "",
    user: str | None = None,
    identity: str | None = None,
    repository: str = "default",
) -> str:
    """Fetch new revisions."""
    return _Hg(ctx, cwd, user, identity).reach(repository, ["--cwd", cwd, "-R", ".", "pull", *split_words(opts)])


@function("hg.update")
def update(ctx: Context, cwd: AbsPath, rev: str, force: bool = False, user: str | None = None) -> str:
    """Check out a revision. Local changes that conflict with it are an error, and `force` discards all of them."""
    care = ["--clean"] if force else ["--config", "commands.update.check=noconflict"]
    return _Hg(ctx, cwd, user).run("update", f"--rev={rev}", *care)


def _checkout(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    user = {"user": given.get("user")}
    asked = {"hg.revision": {"rev": ".", **user}, "hg.status": {"opts": "-mard", **user}}
    yield Resource("path", str(given.get("target")), "fills", drift=asked)


@state("hg.latest", manages=_checkout)
def latest(
    ctx: ReadContext,
    name: str,
    rev: str | None = None,
    *,
    target: AbsPath,
    clean: bool = False,
    user: str | None = None,
    identity: str | None = None,
    force: bool = False,
    opts: str | None = None,
    update_head: bool = True,
) -> Plan:
    """Keep a clone of the repository `name` at `target`, with the revision `rev` or else the tip checked out.

    `clean` discards local changes. `force` clones into a folder that has other files, and replaces those that the
    repository has too. `opts` go to `hg clone` and `hg pull`. With `update_head: False`, new revisions are only pulled.
    """
    hg = _Hg(ctx, target, user, identity)
    if rev and re.fullmatch("[0-9a-f]{40}", rev):
        new = rev
    else:
        new = json.loads(hg.reach(name, ["identify", "--template=json", f"--rev={rev or 'tip'}"]))[0]["id"]
    if not os.path.isdir(os.path.join(target, ".hg")):
        return _cloning(hg, name, new, opts or "", force)
    old = revision(ctx, target, ".", user=user)
    has_it = old == new or hg.has(new)
    discarded = [path for _, path in status(ctx, target, "-mard", user)] if clean and update_head else []
    if has_it and not discarded and (old == new or not update_head):
        return Plan(settled=f"Repository {target} is up to date")

    def move(ctx: Context) -> None:
        if not has_it:
            pull(ctx, target, opts or "", user, identity, name)
        if update_head:
            update(ctx, target, new, clean, user)

    changes: dict[str, Any] = {"revision": f"{old} => {new}"} if update_head else {"pulled": new}
    undo: Reversal | Irreversible = Reversal(f"Check out {old[:12]} again", "hg.update", [target, old, False, user])
    if discarded:
        changes["discarded"], undo = discarded, Irreversible("no copy of the local changes is kept")
    return one_step(move, f"Repository {target} would be updated", f"Repository {target} updated.", changes, undo)


def _cloning(hg: _Hg, url: str, node: str, opts: str, force: bool) -> Plan:
    target = hg.path
    if (is_occupied := os.path.isdir(target) and bool(os.listdir(target))) and not force:
        hint = "Set 'force' to True to clone over what it holds"
        raise CommandError(f"Target '{target}' exists, is non-empty and is not a Mercurial repository", hint=hint)

    def make(ctx: Context) -> None:
        place = temporary_name(os.path.join(target, "")) if is_occupied else target
        clone(ctx, place, url, f"--noupdate {opts}", hg.user, hg.identity)
        if is_occupied:
            os.rename(os.path.join(place, ".hg"), os.path.join(target, ".hg"))
            os.rmdir(place)
        update(ctx, target, node, True, hg.user)

    hide_logins(hg.ctx, url)
    would, done = f"Repository {url} would be cloned to {target}", f"Repository {url} cloned to {target}"
    stays = Irreversible("the clone stays, as it may have come to hold work of its own")
    return one_step(make, would, done, {"new": url, "revision": node}, stays)
