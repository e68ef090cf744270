"""Owners, modes, attributes and SELinux contexts."""

from __future__ import annotations

import os
import stat
from typing import Any, Literal

from natron.builtin.file import labels
from natron.builtin.file.functions.facts import status_of
from natron.engine.changes import apply_change
from natron.host.access import Access, Account, find_gid, find_uid, group_name, octal, user_name
from natron.sdk import ArgumentError, CommandError, Context, Mode, function
from natron.sdk.arguments import Path


@function("file.user_to_uid", read_only=True)
def user_to_uid(ctx: Context, user: str | int) -> int | str:
    """A user's id; empty text if there is no such user."""
    return "" if (not user and user != 0) or (uid := find_uid(user)) is None else uid


@function("file.group_to_gid", read_only=True)
def group_to_gid(ctx: Context, group: str | int) -> int | str:
    """A group's id; empty text if there is no such group."""
    return "" if (not group and group != 0) or (gid := find_gid(group)) is None else gid


@function("file.uid_to_user", read_only=True)
def uid_to_user(ctx: Context, uid: int) -> str | int:
    """A user's name; the id itself if it has none."""
    return user_name(uid)


@function("file.gid_to_group", read_only=True)
def gid_to_group(ctx: Context, gid: str | int) -> str | int:
    """A group's name; the id itself if it has none."""
    return "" if (number := find_gid(gid)) is None else group_name(number)


@function("file.get_uid", read_only=True)
def get_uid(ctx: Context, path: Path, follow_symlinks: bool = True) -> int:
    """The id of a path's owner."""
    return status_of(path, follow_symlinks).st_uid


@function("file.get_gid", read_only=True)
def get_gid(ctx: Context, path: Path, follow_symlinks: bool = True) -> int:
    """The id of a path's group."""
    return status_of(path, follow_symlinks).st_gid


@function("file.get_user", read_only=True)
def get_user(ctx: Context, path: Path, follow_symlinks: bool = True) -> str | int:
    """The name of a path's owner."""
    return user_name(get_uid(ctx, path, follow_symlinks))


@function("file.get_group", read_only=True)
def get_group(ctx: Context, path: Path, follow_symlinks: bool = True) -> str | int:
    """The name of a path's group."""
    return group_name(get_gid(ctx, path, follow_symlinks))


@function("file.get_mode", read_only=True)
def get_mode(ctx: Context, path: Path, follow_symlinks: bool = True) -> str:
    """A path's mode, as four octal digits."""
    return octal(stat.S_IMODE(status_of(path, follow_symlinks).st_mode))


@function("file.set_mode", exclusive=True)
def set_mode(ctx: Context, path: Path, mode: Mode) -> str:
    """Set a path's mode, and give it."""
    os.chmod(path, mode)
    return get_mode(ctx, path)


@function("file.chown", exclusive=True)
def chown(ctx: Context, path: Path, user: Account, group: Account) -> None:
    """Set a path's owner and group. An empty one is left as it is."""
    ctx.files.set_access(path, Access(user, group), follow=os.path.exists(path))


@function("file.lchown", exclusive=True)
def lchown(ctx: Context, path: Path, user: Account, group: Account) -> None:
    """Set the owner and group of a link itself."""
    ctx.files.set_access(path, Access(user, group), follow=False)


@function("file.chgrp", exclusive=True)
def chgrp(ctx: Context, path: Path, group: Account) -> None:
    """Set a path's group."""
    chown(ctx, path, None, group)


def result_of(ret: Any, name: str) -> dict[str, Any]:
    """The result that a custom state passes in to be updated, or a fresh one."""
    if ret and not isinstance(ret, dict):
        raise ArgumentError("'ret' must be a state's result, or None")
    return ret or {"name": name, "changes": {}, "comment": "", "result": True}


@function("file.check_perms", exclusive=True)
def check_perms(
    ctx: Context,
    name: Path,
    ret: Any,
    user: Account,
    group: Account,
    mode: Mode | None = None,
    attrs: str | None = None,
    follow_symlinks: bool = False,
    seuser: str | None = None,
    serole: str | None = None,
    setype: str | None = None,
    serange: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Set a path's owner and mode for a custom state. It gives the result `ret`, updated, and the old values."""
    from natron.builtin.file.keeping import label_change

    ret = result_of(ret, name)
    status = status_of(name, follow_symlinks)
    old_mode = stat.S_IMODE(status.st_mode)
    access = Access(user, group, None if stat.S_ISLNK(status.st_mode) else mode)
    drift = access.drift(status.st_uid, status.st_gid, old_mode)
    perms = {"luser": user_name(status.st_uid), "lgroup": group_name(status.st_gid), "lmode": octal(old_mode)}
    perms |= {f"c{key}": value for key, value in drift.items()}
    if drift and not ctx.test:
        ctx.files.set_access(name, access, follow_symlinks)
    if relabel := label_change(
        ctx, name, attrs, {"seuser": seuser, "serole": serole, "setype": setype, "serange": serange}
    ):
        drift |= (relabel.would if ctx.test else apply_change(ctx, relabel)).changes or {}
    ret.setdefault("changes", {}).update(drift)
    if drift and ctx.test:
        ret["result"] = None
    return ret, perms


@function("file.lsattr", read_only=True)
def lsattr(ctx: Context, path: Path) -> dict[str, list[str]]:
    """A path's `chattr` flags."""
    return {path: list(labels.read_flags(ctx.host.shell, path))}


@function("file.chattr")
def chattr(
    ctx: Context,
    *files: str,
    operator: Literal["add", "remove"],
    attributes: str,
    flags: str | None = None,
    version: int | None = None,
) -> bool:
    """Add or remove `chattr` flags. `flags` are the program's own, of R, V and f.

    Example: natron call file.chattr /etc/resolv.conf operator=add attributes=i
    """
    if set(flags or "") - set("RVf") or not attributes.isalpha():
        raise CommandError("'flags' may hold R, V and f, and 'attributes' only letters")
    options = [*([f"-{flags}"] if flags else []), *([] if version is None else ["-v", str(version)])]
    sign = "+" if operator == "add" else "-"
    ctx.run(["chattr", *options, sign + attributes, *(os.path.abspath(str(file)) for file in files)]).check()
    return True


@function("file.get_selinux_context", read_only=True)
def get_selinux_context(ctx: Context, path: Path) -> str:
    """A path's SELinux context."""
    context = labels.read_context(ctx.host.shell, path)
    return ":".join(context.values()) or f"No selinux context information is available for {path}"


@function("file.set_selinux_context")
def set_selinux_context(
    ctx: Context,
    path: Path,
    user: str | None = None,
    role: str | None = None,
    type_: str | None = None,
    range_: str | None = None,
    persist: bool = False,
) -> str | bool:
    """Set parts of a path's SELinux context, and give it. `persist` also adds it to the policy."""
    parts = {
        part: value for part, value in zip(labels.CONTEXT_PARTS, (user, role, type_, range_), strict=True) if value
    }
    if not parts:
        return False
    if persist:
        options = [
            f"--{'seuser' if part == 'user' else part}={value}" for part, value in parts.items() if part != "role"
        ]
        ctx.run(["semanage", "fcontext", "--add", *options, os.path.abspath(path)]).check(
            "add the context to the policy"
        )
    labels.set_context(ctx.host.shell, path, parts)
    return get_selinux_context(ctx, path)


@function("file.restorecon")
def restorecon(ctx: Context, path: Path, recursive: bool = False) -> bool:
    """Reset a path's SELinux context to the policy's."""
    return ctx.run(["restorecon", "-FR" if recursive else "-F", os.path.abspath(path)]).check().ok
