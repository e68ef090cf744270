"""POSIX access control lists, through getfacl and setfacl."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

from natron.host.access import find_gid, find_uid
from natron.host.lines import decode, encode
from natron.sdk import (
    AbsPath,
    ArgumentError,
    CommandError,
    Context,
    Footprint,
    Missing,
    Names,
    Plan,
    ReadContext,
    Resource,
    Reversal,
    Thing,
    function,
    state,
)
from natron.sdk.onestep import one_step

_KINDS = {spelling: kind for kind in ("user", "group", "mask", "other") for spelling in (kind, kind[0])}
_BITS = {"r": 4, "w": 2, "x": 1}
_PATHS_AT_ONCE = 200
_MANAGED = Resource("access list", "{acl_type} of {name}")


class Tag(NamedTuple):
    """Whom an entry is for. With no `who`, that is the file's own user or group."""

    is_default: bool
    kind: str
    who: str = ""

    def __str__(self) -> str:
        return f"{'default:' * self.is_default}{self.kind}:{self.who}"


class FileAcl(NamedTuple):
    header: dict[str, str]
    entries: dict[Tag, int]

    @property
    def path(self) -> str:
        return self.header["file"]

    def grants(self, tag: Tag, perms: str) -> bool:
        """Whether the entry is exactly so, and the mask takes nothing from it."""
        bits = _bits(perms)
        if "X" in perms and (os.path.isdir(self.path) or os.stat(self.path).st_mode & 0o111):
            bits |= 1
        mask = self.entries.get(Tag(tag.is_default, "mask"), 7) if tag.who or tag.kind == "group" else 7
        return self.entries.get(tag) == bits == bits & mask


class Edit(NamedTuple):
    file: FileAcl
    options: tuple[str, ...]
    """Those of setfacl."""


def _as_type(value: Any) -> str:
    *prefix, kind = str(value).split(":")
    if kind not in _KINDS or prefix not in ([], ["d"], ["default"]):
        raise ValueError("user, group, mask or other, with or without default: before it")
    return "default:" * len(prefix) + _KINDS[kind]


def _as_perms(value: Any) -> str:
    if not re.fullmatch(r"[0-7]|[rwxX-]*", text := str(value)):
        raise ValueError("letters such as rwX, or one octal digit")
    return text or "-"


AclType = Annotated[str, _as_type]
Perms = Annotated[str, _as_perms]


def _bits(perms: str) -> int:
    return int(perms) if perms.isdecimal() else sum(bit for letter, bit in _BITS.items() if letter in perms)


def _letters(bits: int) -> str:
    return "".join(letter if bits & bit else "-" for letter, bit in _BITS.items())


def _tag(acl_type: str, who: str) -> Tag | None:
    """With the account as a number. None if there is no such account."""
    tag = Tag(acl_type.startswith("default:"), acl_type.removeprefix("default:"))
    if not who or tag.kind in ("mask", "other"):
        return tag
    number = who if who.isdecimal() else (find_uid if tag.kind == "user" else find_gid)(who)
    return None if number is None else tag._replace(who=str(number))


def _known_tag(acl_type: str, who: str) -> Tag:
    if (tag := _tag(acl_type, who)) is None:
        raise Missing(f"The {acl_type.removeprefix('default:')} {who} does not exist")
    return tag


def _unescaped(text: str) -> str:
    return decode(re.sub(rb"\\(\\|[0-7]{3})", lambda it: bytes([int(it[1], 8)]) if it[1][1:] else it[1], encode(text)))


def _read(ctx: ReadContext, paths: Sequence[str], *flags: str) -> list[FileAcl]:
    done = ctx.query(["getfacl", "--absolute-names", "--no-effective", *flags, "--", *paths])
    found: list[FileAcl] = []
    for line in filter(None, done.check("read the access lists").stdout.split("\n")):
        if line.startswith("# file: "):
            found.append(FileAcl({}, {}))
        if line.startswith("# "):
            key, _, value = line[2:].partition(": ")
            found[-1].header[key] = _unescaped(value)
        else:
            *prefix, kind, who, perms = line.split(":")
            found[-1].entries[Tag(bool(prefix), kind, _unescaped(who))] = _bits(perms)
    return found


def _setfacl(ctx: Context, options: Sequence[str], paths: Sequence[str], recursive: bool = False) -> bool:
    if not paths:
        raise ArgumentError("Name at least one file")
    for at in range(0, len(paths), _PATHS_AT_ONCE):
        argv = ["setfacl", *["--recursive"] * recursive, *options, "--", *paths[at : at + _PATHS_AT_ONCE]]
        ctx.run(argv).check("change the access list")
    return True


@function("acl.version", read_only=True)
def version(ctx: ReadContext) -> str:
    """The version of getfacl."""
    return ctx.query(["getfacl", "--version"]).check().stdout.split()[1]


@function("acl.getfacl", read_only=True)
def getfacl(ctx: ReadContext, *args: AbsPath, recursive: bool = False) -> dict[str, Any]:
    """The access lists of files, with a folder's defaults under `defaults`.

    Example: natron exec '*' acl.getfacl /srv/share
    """
    if not args:
        raise ArgumentError("Name at least one file")
    listed: dict[str, Any] = {}
    for file in _read(ctx, args, *["--recursive"] * recursive):
        shown = listed[file.path] = {"comment": file.header, "user": [], "group": []}
        own = {"user": file.header["owner"], "group": file.header["group"]}
        for tag, bits in file.entries.items():
            allowed = {word: bool(bits & bit) for word, bit in (("read", 4), ("write", 2), ("execute", 1))}
            section: Any = shown.setdefault("defaults", {}) if tag.is_default else shown
            entry = {tag.who or own.get(tag.kind, ""): {"permissions": allowed, "octal": bits}}
            section.setdefault(tag.kind, []).append(entry)
    return listed


@function("acl.modfacl")
def modfacl(
    ctx: Context,
    acl_type: AclType,
    acl_name: str = "",
    perms: Perms = "-",
    *args: AbsPath,
    recursive: bool = False,
    raise_err: bool = True,
) -> bool:
    """Add or change an entry in the access lists of files. A failure is an error, whatever `raise_err` says.

    Example: natron exec '*' acl.modfacl default:group ops rwX /srv/share recursive=True
    """
    return _setfacl(ctx, ["--modify", f"{_known_tag(acl_type, acl_name)}:{perms}"], args, recursive)


@function("acl.delfacl")
def delfacl(ctx: Context, acl_type: AclType, acl_name: str = "", *args: AbsPath, recursive: bool = False) -> bool:
    """Take an entry out of the access lists of files."""
    return _setfacl(ctx, ["--remove", str(_known_tag(acl_type, acl_name))], args, recursive)


@function("acl.wipefacls")
def wipefacls(ctx: Context, *args: AbsPath, recursive: bool = False) -> bool:
    """Remove the access lists of files, which leaves their owners and modes."""
    return _setfacl(ctx, ["--remove-all"], args, recursive)


@function("acl.restore")
def restore(ctx: Context, lists: Mapping[str, list[str]], changed: Names) -> bool:
    """Give files the entries that they had, for an undo. It stops if any have come or gone but those `changed`."""
    paths = [path for path in lists if os.path.exists(path) and os.path.realpath(path) == path]
    for at in range(0, len(paths), _PATHS_AT_ONCE):
        for file in _read(ctx, paths[at : at + _PATHS_AT_ONCE], "--numeric"):
            now = {f"{tag}:{bits}" for tag, bits in file.entries.items()}
            moved = {entry.rpartition(":")[0] for entry in now.symmetric_difference(lists[file.path])}
            if any(tag not in changed and not tag.endswith(":") for tag in moved):
                raise CommandError(f"The access list of {file.path} has been changed since")
    for entries in {tuple(lists[path]) for path in paths}:
        alike = [path for path in paths if tuple(lists[path]) == entries]
        _setfacl(ctx, ["--physical", "--remove-default", "--set", ",".join(entries)], alike)
    return True


def _files(ctx: ReadContext, name: str, acl_type: str, recurse: bool) -> list[FileAcl]:
    """The files that a state covers. Only folders have defaults, and links inside a folder are not followed."""
    if not os.path.exists(name):
        raise Missing(f"{name} does not exist")
    found = _read(ctx, [os.path.realpath(name)], "--numeric", *["--recursive"] * recurse)
    return [file for file in found if not acl_type.startswith("default:") or os.path.isdir(file.path)]


def _editing(edits: Sequence[Edit], tags: Iterable[Tag], would: str, done: str, changes: Mapping[str, Any]) -> Plan:
    """`tags` are the entries that are set or removed. The footprint is for the mode, which shows the mask."""

    def edit(ctx: Context) -> None:
        for options in {each.options for each in edits}:
            _setfacl(ctx, ["--physical", *options], [file.path for file, own in edits if own == options])

    old = {file.path: [f"{tag}:{bits}" for tag, bits in file.entries.items()] for file, _ in edits}
    undo = Reversal(f"Restore the access lists of {min(old)}", "acl.restore", [old, sorted(map(str, tags))])
    writes = [Thing("dir" if os.path.isdir(path) else "file", path) for path in old]
    return one_step(edit, would, done, changes, undo, Footprint(writes=writes, intact=set(old)))


@state("acl.list_present", manages=_MANAGED)
def list_present(
    ctx: ReadContext,
    name: AbsPath,
    acl_type: AclType,
    acl_names: Names | None = None,
    perms: Perms = "-",
    recurse: bool = False,
    force: bool = False,
) -> Plan:
    """Give several users or groups these permissions on a path. `force` removes the list's other named entries."""
    if not acl_names and acl_type.endswith(("user", "group")):  # The entry without a name is the file's owner's.
        if force:
            raise ArgumentError("'force' needs at least one of 'acl_names'", hint="acl.wipefacls removes every entry")
        return Plan(settled="No users or groups were named")
    names = acl_names or [""]
    files, tags = _files(ctx, name, acl_type, recurse), [_known_tag(acl_type, who) for who in names]
    if not files:
        raise ArgumentError(f"{name} is not a folder, so it cannot have a default access list")
    edits, old, touched = [], None, set(tags)
    for file in files:
        others = [tag for tag in file.entries if tag.who and tag.is_default == tags[0].is_default and tag not in tags]
        if (force and others) or not all(file.grants(tag, perms) for tag in tags):
            removal = ("--remove", ",".join(map(str, others))) if force and others else ()
            edits.append(Edit(file, (*removal, "--modify", ",".join(f"{tag}:{perms}" for tag in tags))))
            touched.update(others if force else ())
            old = file.entries.get(tags[0]) if old is None else old
    if not edits:
        return Plan(settled="Permissions are in the desired state")
    new = {"acl_name": ", ".join(names), "acl_type": acl_type, "perms": perms}
    changes = {"new": new} if old is None else {"new": new, "old": new | {"perms": _letters(old)}}
    subject = f"permissions for {new['acl_name'] or acl_type}"
    done = f"{'Applied new' if old is None else 'Updated'} {subject}"
    return _editing(edits, touched, f"The {subject} will be set to {perms}", done, changes)


@state("acl.present", manages=Resource("access list", "{acl_type}:{acl_name} of {name}"))
def present(
    ctx: ReadContext,
    name: AbsPath,
    acl_type: AclType,
    acl_name: str = "",
    perms: Perms = "-",
    recurse: bool = False,
    force: bool = False,
) -> Plan:
    """Give a user or a group these permissions on a path. `force` removes the list's other named entries.

    `acl_type` is `user`, `group`, `mask` or `other`. With `default:` before it, the entry is for new files in a folder.
    """
    return list_present(ctx, name, acl_type, [acl_name], perms, recurse, force)


@state("acl.list_absent", manages=_MANAGED)
def list_absent(
    ctx: ReadContext, name: AbsPath, acl_type: AclType, acl_names: Names | None = None, recurse: bool = False
) -> Plan:
    """Keep several users or groups out of a path's access list."""
    if "" in (names := acl_names or []):
        raise ArgumentError("Only the entry of a named user or group can be removed")
    tags = [tag for who in names if (tag := _tag(acl_type, who))]
    files = _files(ctx, name, acl_type, recurse)
    # The mask is kept, since working it out afresh could give the other entries more than they have now.
    options = ("--no-mask", "--remove", ",".join(map(str, tags)))
    if not (edits := [Edit(file, options) for file in files if file.entries.keys() & tags]):
        return Plan(settled="Permissions are in the desired state")
    changes = {"old": {"acl_name": ", ".join(names), "acl_type": acl_type}}
    return _editing(edits, tags, "The permissions will be removed", "Removed permissions", changes)


@state("acl.absent", manages=Resource("access list", "{acl_type}:{acl_name} of {name}"))
def absent(
    ctx: ReadContext, name: AbsPath, acl_type: AclType, acl_name: str = "", perms: Perms = "-", recurse: bool = False
) -> Plan:
    """Keep a user or a group out of a path's access list, whatever its `perms` are."""
    return list_absent(ctx, name, acl_type, [acl_name], recurse)
