"""The labels that SELinux's policy gives to files and ports."""

from __future__ import annotations

import re
from typing import Any, Literal

from natron.sdk import AbsPath, ArgumentError, Context, ReadContext, function

FileType = Literal["a", "f", "d", "c", "b", "s", "l", "p"]
FILE_TYPES = {
    "a": "all files",
    "f": "regular file",
    "d": "directory",
    "c": "character device",
    "b": "block device",
    "s": "socket",
    "l": "symbolic link",
    "p": "named pipe",
}
_CONTEXT = ("sel_user", "sel_role", "sel_type", "sel_level")
_RULE = re.compile(rf"^(\S.*?) +({'|'.join(FILE_TYPES.values())}) +(\S+) *$", re.MULTILINE)
_RELABEL = re.compile(
    r"^(?:Would relabel|Relabeled|restorecon reset) (.*) (?:from|context) (\S+?)(?: to |->)(\S+)$", re.MULTILINE
)


def _semanage(ctx: ReadContext, *arguments: str) -> dict[str, Any]:
    done = ctx.host.shell.run(["semanage", *arguments]).check()
    return {"pid": done.pid, "retcode": 0, "stdout": done.stdout, "stderr": done.stderr}


def _flags(**values: str | None) -> list[str]:
    return [f"--{key}={value}" for key, value in values.items() if value]


def file_rule(ctx: ReadContext, name: str, filetype: str | None, *, local: bool = False) -> dict[str, str] | None:
    """The last rule for exactly this expression, since local ones are listed last and win."""
    listing = _semanage(ctx, "fcontext", "--list", *["--locallist"] * local)["stdout"]
    for spec, kind, context in reversed(_RULE.findall(listing)):
        if spec == name and (not filetype or kind == FILE_TYPES[filetype]):
            fields = context.split(":", 3) if ":" in context else ["", "", "<<none>>"]
            return {"filespec": spec, "filetype": kind, **dict(zip(_CONTEXT, [*fields, ""], strict=False))}
    return None


def fits(rule: dict[str, str], **wanted: str | None) -> bool:
    return all(value in (None, rule[key]) for key, value in wanted.items())


@function("selinux.fcontext_get_policy", read_only=True)
def fcontext_get_policy(
    ctx: Context,
    name: str,
    filetype: FileType | None = None,
    sel_type: str | None = None,
    sel_user: str | None = None,
    sel_level: str | None = None,
) -> dict[str, str] | None:
    """The rule for the path expression `name`, if it has the fields that are given."""
    rule = file_rule(ctx, name, filetype)
    return rule if rule and fits(rule, sel_type=sel_type, sel_user=sel_user, sel_level=sel_level) else None


@function("selinux.fcontext_add_policy")
def fcontext_add_policy(
    ctx: Context,
    name: str,
    filetype: FileType = "a",
    sel_type: str | None = None,
    sel_user: str | None = None,
    sel_level: str | None = None,
) -> dict[str, Any]:
    """Add or change the rule for a path expression. No file is relabelled."""
    action = "--modify" if file_rule(ctx, name, filetype) else "--add"
    return _semanage(
        ctx, "fcontext", action, *_flags(ftype=filetype, type=sel_type, seuser=sel_user, range=sel_level), "--", name
    )


@function("selinux.fcontext_delete_policy")
def fcontext_delete_policy(
    ctx: Context,
    name: str,
    filetype: FileType = "a",
    sel_type: str | None = None,  # The expression and file type identify a rule.
    sel_user: str | None = None,  # Likewise.
    sel_level: str | None = None,  # Likewise.
) -> dict[str, Any]:
    """Remove the local rule for a path expression."""
    return _semanage(ctx, "fcontext", "--delete", f"--ftype={filetype}", "--", name)


def relabel(ctx: ReadContext, path: str, recursive: bool, *, dry: bool) -> tuple[str, dict[str, Any]]:
    """restorecon's output, and the fields that differ for each file."""
    output = ctx.host.shell.run(["restorecon", "-v", "-F", *["-n"] * dry, *["-R"] * recursive, path]).check().stdout
    changes = {}
    for file, *labels in _RELABEL.findall(output):
        old, new = (dict(zip(_CONTEXT, label.split(":", 3), strict=False)) for label in labels)
        keys = [key for key in _CONTEXT if old.get(key) != new.get(key)]
        changes[file] = {"old": {key: old.get(key) for key in keys}, "new": {key: new.get(key) for key in keys}}
    return output.strip(), changes


@function("selinux.fcontext_policy_is_applied", read_only=True)
def fcontext_policy_is_applied(ctx: Context, name: AbsPath, recursive: bool = False) -> str:
    """The relabelling that a path needs; empty if it needs none."""
    return relabel(ctx, name, recursive, dry=True)[0]


@function("selinux.fcontext_apply_policy")
def fcontext_apply_policy(ctx: Context, name: AbsPath, recursive: bool = False) -> dict[str, Any]:
    """Give a path the labels that the policy says."""
    output, changes = relabel(ctx, name, recursive, dry=False)
    return {"retcode": 0, "stdout": output, "stderr": "", "changes": changes}


def protocol_and_port(name: str, protocol: str | None, port: str | None) -> tuple[str, str]:
    given = f"{protocol}/{port}" if protocol and port else name
    if not (match := re.fullmatch(r"(tcp|udp|sctp|dccp)/(\d+(?:-\d+)?)", given)):
        raise ArgumentError(f"{given!r} is not a protocol and a port, such as tcp/8080")
    return match[1], match[2]


def port_types(ctx: ReadContext, protocol: str, port: str, *, local: bool = False) -> list[str]:
    rows = (
        line.replace(",", " ").split()
        for line in _semanage(ctx, "port", "--list", *["--locallist"] * local)["stdout"].splitlines()
    )
    return [row[0] for row in rows if row[1:2] == [protocol] and port in row[2:]]


@function("selinux.port_get_policy", read_only=True)
def port_get_policy(
    ctx: ReadContext, name: str, sel_type: str | None = None, protocol: str | None = None, port: str | None = None
) -> dict[str, str] | None:
    """The rule for a port such as `tcp/8080`, if it has `sel_type` or none is given."""
    protocol, port = protocol_and_port(name, protocol, port)
    types = port_types(ctx, protocol, port, local=True) or port_types(ctx, protocol, port)
    return next(
        ({"sel_type": each, "protocol": protocol, "port": port} for each in types if sel_type in (None, each)), None
    )


@function("selinux.port_add_policy")
def port_add_policy(
    ctx: Context,
    name: str,
    sel_type: str,
    protocol: str | None = None,
    port: str | None = None,
    sel_range: str | None = None,
) -> dict[str, Any]:
    """Add or change the rule for a port."""
    protocol, port = protocol_and_port(name, protocol, port)
    action = "--modify" if port_types(ctx, protocol, port) else "--add"
    return _semanage(ctx, "port", action, *_flags(type=sel_type, proto=protocol, range=sel_range), port)


@function("selinux.port_delete_policy")
def port_delete_policy(ctx: Context, name: str, protocol: str | None = None, port: str | None = None) -> dict[str, Any]:
    """Remove the local rule for a port."""
    protocol, port = protocol_and_port(name, protocol, port)
    return _semanage(ctx, "port", "--delete", f"--proto={protocol}", port)
