"""The users of a password file for HTTP's basic authentication, kept with `htpasswd`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from natron.host.shell import Done
from natron.sdk import (
    AbsPath,
    ArgumentError,
    Context,
    Footprint,
    Plan,
    ReadContext,
    Resource,
    TextFile,
    Thing,
    function,
    state,
)
from natron.sdk.arguments import is_on
from natron.sdk.onestep import one_step

_MISMATCH, _NO_SUCH_USER = 3, 6


def _htpasswd(ctx: ReadContext, flags: list[str], path: str, user: str, password: str, runas: str | None) -> Done:
    ctx.secrets.add(password)
    return ctx.query(["htpasswd", *flags, "--", path, user], stdin=f"{password}\n", user=runas)


def _check(user: str, password: str | None) -> str:
    if not re.fullmatch(r"[^:#\s][^:\r\n]*", user):
        raise ArgumentError(f"{user!r} cannot be the name of a user in a password file")
    if password is None or re.search("[\r\n\0]", password):
        raise ArgumentError(f"The user {user} needs a 'password' of one line")
    return password


def _hashing(options: str) -> list[str]:
    """Other letters would empty the file, or leave it unwritten."""
    if not (found := re.fullmatch(r"-?([mB25dps]*)(?: ?-?([Cr]) ?(\d+))?", options)):
        raise ArgumentError(f"{options!r} does not choose a hash", hint="Use one of B, 5, 2, m, s, d or p")
    return [f"-i{found[1]}", *([f"-{found[2]}", found[3]] if found[2] else [])]


def _entry(ctx: ReadContext, path: str, user: str) -> str | None:
    lines = (line.strip().partition(":") for line in TextFile(ctx.files.read_bytes(path)).lines)
    return next((hashed for name, _, hashed in lines if name == user), None)


def _result(done: Done) -> dict[str, Any]:
    return {"pid": done.pid, "retcode": done.retcode, "stdout": done.stdout.strip(), "stderr": done.stderr.strip()}


@function("webutil.useradd", exclusive=True)
def useradd(
    ctx: Context, pwfile: AbsPath, user: str, password: str, opts: str = "", runas: str | None = None
) -> dict[str, Any]:
    """Add a user, or set its password. `opts` are the letters by which `htpasswd` chooses a hash, such as `B`."""
    flags = _hashing(opts) + ["-c"] * (not ctx.files.kind(pwfile))
    _check(user, password)
    if (ctx.files.read_bytes(pwfile) or b"\n")[-1:] != b"\n":
        ctx.files.append(pwfile, b"\n")  # htpasswd would join the new user to the last line.
    return _result(_htpasswd(ctx, flags, pwfile, user, password, runas).check())


@function("webutil.userdel", exclusive=True)
def userdel(
    ctx: Context, pwfile: AbsPath, user: str, runas: str | None = None, all_results: bool = False
) -> dict[str, Any] | list[str]:
    """Delete a user. Gives the lines that `htpasswd` printed, or with `all_results` its status too."""
    done = _htpasswd(ctx, ["-D"], pwfile, user, "", runas).check()
    return _result(done) if all_results else done.stderr.splitlines()


@function("webutil.verify", read_only=True)
def verify(
    ctx: ReadContext, pwfile: AbsPath, user: str, password: str, opts: str = "", runas: str | None = None
) -> bool:
    """Whether the file has the user, with this password."""
    if (hashed := _entry(ctx, pwfile, user)) is None or not os.path.exists(pwfile):
        return False
    if "p" in opts:
        return hashed == password
    done = _htpasswd(ctx, ["-vi"], pwfile, user, _check(user, password), runas)
    return done.retcode not in (_MISMATCH, _NO_SUCH_USER) and done.check().ok


def _managed(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    path = str(given.get("htpasswd_file", ""))
    yield Resource("web user", f"{given['name']} in {path}", drift="never" if is_on(given.get("force")) else "plan")
    yield Resource("file", path, "shares", drift="never")


def _footprint(ctx: ReadContext, path: str) -> Footprint:
    path = ctx.files.resolve(path)
    return Footprint([Thing("dir", os.path.dirname(path))], [Thing("file", path)])


@state("webutil.user_exists", exclusive=True, manages=_managed)
def user_exists(
    ctx: ReadContext,
    name: str,
    password: str | None = None,
    htpasswd_file: AbsPath | None = None,
    options: str = "",
    force: bool = False,
    runas: str | None = None,
    update: bool = False,
) -> Plan:
    """Keep a user in a password file. `update` also mends its password, and `force` writes that on every run."""
    if not htpasswd_file:
        raise ArgumentError("webutil.user_exists needs the argument 'htpasswd_file'")
    _hashing(options)
    is_known = _entry(ctx, htpasswd_file, name) is not None
    if (
        is_known
        and not force
        and (not update or verify(ctx, htpasswd_file, name, _check(name, password), options, runas))
    ):
        return Plan(settled="User already known")
    wanted = _check(name, password)
    return one_step(
        lambda ctx: useradd(ctx, htpasswd_file, name, wanted, options, runas),
        f"User '{name}' is set to be added to htpasswd file",
        f"{'Updating' if is_known else 'Adding'} password for user {name}",
        {name: True},
        footprint=_footprint(ctx, htpasswd_file),
    )


@state("webutil.user_absent", exclusive=True, manages=_managed)
def user_absent(ctx: ReadContext, name: str, htpasswd_file: AbsPath, runas: str | None = None) -> Plan:
    """Keep a user out of a password file."""
    if _entry(ctx, htpasswd_file, name) is None:
        return Plan(settled="User already not in file")
    return one_step(
        lambda ctx: userdel(ctx, htpasswd_file, name, runas),
        f"User '{name}' is set to be removed from htpasswd file",
        f"Deleting password for user {name}",
        {name: True},
        footprint=_footprint(ctx, htpasswd_file),
    )
