"""Subversion working copies. It needs version 1.10, which takes a password on its input."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from xml.etree import ElementTree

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
from natron.sdk.groups import DEFAULTS, argument_group
from natron.sdk.onestep import one_step
from natron.sdk.url_logins import hide_logins


@argument_group
class Svn(NamedTuple):
    """The `svn` program, as one user runs it."""

    ctx: ReadContext
    user: str | None = None
    username: str | None = None
    password: str | None = None

    def run(self, command: str, *arguments: str, cwd: str | None = None) -> str:
        hide_logins(self.ctx, *arguments)
        login = [f"--username={self.username}"] if self.username else []
        login += ["--no-auth-cache", "--password-from-stdin"] if self.password else []
        argv = ["svn", command, "--non-interactive", *login, *arguments]
        how = {"stdin": self.password and f"{self.password}\n", "user": self.user, "cwd": cwd}
        # In the C locale, svn cannot write a file whose name is not ASCII.
        return self.ctx.query(argv, env={"LC_ALL": "C.UTF-8"}, **how).check(f"run svn {command}").stdout.rstrip()

    def ask(self, command: str, *arguments: str, cwd: str | None = None) -> ElementTree.Element:
        return ElementTree.fromstring(self.run(command, "--xml", *arguments, cwd=cwd))

    def place(self, *arguments: str, cwd: str | None = None) -> _Place:
        [entry] = self.ask("info", *arguments, cwd=cwd)
        return _Place(entry.findtext("url", ""), entry.get("revision", ""))


class _Place(NamedTuple):
    url: str
    revision: str


def _options(rev: str | None, externals: bool, trust: bool, failures: str | None) -> tuple[list[str], list[str]]:
    """Those that choose the revision and reach the server, and those of commands that fetch files."""
    failures = failures or ("unknown-ca" if trust else None)
    reaching = [f"--revision={rev or 'HEAD'}", *([f"--trust-server-cert-failures={failures}"] if failures else [])]
    return reaching, [*reaching, *["--ignore-externals"] * (not externals)]


def _refuse_conflicts(svn: Svn, target: str) -> None:
    """An update that leaves conflicts still exits with 0."""
    marks = (("item", "conflicted"), ("props", "conflicted"), ("tree-conflicted", "true"))
    entries = svn.ask("status", cwd=target).iter("entry")
    if paths := [each.get("path", "") for each in entries if set(each[0].items()).intersection(marks)]:
        raise CommandError(
            f"The working copy {target} has conflicts in {', '.join(paths)}", hint="Resolve them by hand"
        )


@function("svn.info")
def info(ctx: Context, cwd: AbsPath, targets: str = ".", svn: Svn = DEFAULTS, fmt: str = "str") -> Any:
    """Describe a path of a working copy as text, or with `fmt` as `xml`, a `list` of pairs or a `dict`."""
    text = svn.run("info", *["--xml"] * (fmt == "xml"), "--", targets, cwd=cwd)
    pairs = [line.split(": ", 1) for line in text.splitlines() if ": " in line]
    return {"list": [pairs], "dict": [dict(pairs)]}.get(fmt, text)


@function("svn.status")
def status(ctx: Context, cwd: AbsPath, targets: str = ".", svn: Svn = DEFAULTS, *, quiet: bool = False) -> str:
    """List the local changes. `quiet` leaves out files that are not under version control."""
    return svn.run("status", *["--quiet"] * quiet, "--", targets, cwd=cwd)


@function("svn.update")
def update(ctx: Context, cwd: AbsPath, targets: str = ".", svn: Svn = DEFAULTS) -> str:
    """Bring a working copy to the newest revision, and fail if that leaves conflicts."""
    said = svn.run("update", "--", targets, cwd=cwd)
    _refuse_conflicts(svn, cwd)
    return said


@function("svn.switch")
def switch(ctx: Context, cwd: AbsPath, remote: str, target: str = ".", svn: Svn = DEFAULTS) -> str:
    """Bring a working copy to another URL of its repository, which may end in `@REVISION`."""
    said = svn.run("switch", "--ignore-ancestry", "--", remote, target, cwd=cwd)
    _refuse_conflicts(svn, cwd)
    return said


def _checkout(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    user = {"user": given.get("user")}
    yield Resource(
        "path", str(given.get("target")), "fills", drift={"svn.info": user, "svn.status": user | {"quiet": True}}
    )


@state("svn.latest", manages=_checkout)
def latest(
    ctx: ReadContext,
    name: str,
    target: AbsPath,
    rev: str | None = None,
    svn: Svn = DEFAULTS,
    force: bool = False,
    externals: bool = True,
    trust: bool = False,
    trust_failures: str | None = None,
) -> Plan:
    """Keep a working copy of the URL `name` at `target`, at the revision `rev` or else the newest.

    Local changes are merged, and a conflict is a failure. `force` keeps files that are in the way as local changes.
    `trust` accepts a certificate from an unknown authority, and `trust_failures` lists other faults to accept.
    """
    reaching, fetching = _options(rev, externals, trust, trust_failures)
    fetching += ["--force"] * force
    new = svn.place(*reaching, "--", name)
    pegged = f"{new.url}@{new.revision}"
    if not os.path.isdir(os.path.join(target, ".svn")):

        def check_out(ctx: Context) -> None:
            svn.run("checkout", *fetching, "--", pegged, target)
            _refuse_conflicts(svn, target)

        would, done = f"{name} would be checked out to {target}", f"Checked out {name} to {target}"
        stays = Irreversible("the working copy stays, as it may have come to hold work of its own")
        return one_step(check_out, would, done, {"new": name, "revision": new.revision}, stays)
    _refuse_conflicts(svn, target)
    old = svn.place(cwd=target)
    if old.url == new.url and not _is_behind(
        svn.ask("status", "--show-updates", *reaching, *["--ignore-externals"] * (not externals), cwd=target)
    ):
        return Plan(settled=f"At revision {old.revision}.")

    def move(ctx: Context) -> None:
        command = ["update"] if old.url == new.url else ["switch", "--ignore-ancestry", pegged]
        svn.run(*command, *fetching, cwd=target)
        _refuse_conflicts(svn, target)

    undo: Reversal | Irreversible = Irreversible("the password for the repository is not kept")
    if not svn.password:
        arguments = [target, f"{old.url}@{old.revision}", ".", svn.user, svn.username]
        undo = Reversal(f"Go back to revision {old.revision}", "svn.switch", arguments)
    changes = {"revision": f"{old.revision} => {new.revision}"} | ({} if old.url == new.url else {"new": name})
    return one_step(move, f"{target} would be updated", f"Updated to revision {new.revision}.", changes, undo)


def _is_behind(listing: ElementTree.Element) -> bool:
    remote = any({each.get("item"), each.get("props")} != {"none"} for each in listing.iter("repos-status"))
    return remote or any(each.get("item") in ("missing", "incomplete") for each in listing.iter("wc-status"))


@state("svn.export", manages=Resource("path", "{target}", "fills", drift="never"))
def export(
    ctx: ReadContext,
    name: str,
    target: AbsPath,
    rev: str | None = None,
    svn: Svn = DEFAULTS,
    force: bool = False,
    overwrite: bool = False,
    externals: bool = True,
    trust: bool = False,
    trust_failures: str | None = None,
) -> Plan:
    """Copy a file or folder out of a repository on every run. Only `force` or `overwrite` replaces what is there."""
    options = [*_options(rev, externals, trust, trust_failures)[1], *["--force"] * (force or overwrite)]
    return one_step(
        lambda ctx: svn.run("export", *options, "--", name, target),
        f"{name} would be exported to {target}",
        f"{name} was exported to {target}",
        {"new": name},
        Irreversible("no copy is kept of the files that an export replaces"),
    )
