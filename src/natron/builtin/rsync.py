"""Folders that are copied with rsync."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Sequence
from typing import Any, NamedTuple

from natron.host.shell import Done
from natron.sdk import (
    AbsPath,
    Action,
    ArgumentError,
    Context,
    Footprint,
    Irreversible,
    Missing,
    Plan,
    ReadContext,
    Report,
    Resource,
    TextFile,
    Thing,
    function,
    state,
)
from natron.sdk.arguments import as_list
from natron.sdk.groups import DEFAULTS, argument_group

_ITEM = re.compile(r"^item\|(.{9,12}?)\|(.*)$", re.M)
_SHORT = re.compile(r"(-(?:(?![efBMT])\w)*)(.*)", re.S)
"""A cluster of one-letter options, and the rest from the first that takes a value."""
_BEYOND = ("--remove-s", "--backup", "--log-file", "--write-batch", "--only-write-batch", "--partial-dir")


class Item(NamedTuple):
    """A line of rsync's itemised output."""

    flags: str
    name: str

    @property
    def is_deleted(self) -> bool:
        return self.flags.startswith("*deleting")


@argument_group
class Choices(NamedTuple):
    delete: bool = False
    force: bool = False
    update: bool = False
    passwordfile: str | None = None
    exclude: Any = None
    excludefrom: str | None = None

    def options(self, more: Any) -> list[str]:
        switches = [f"--{key}" for key in ("delete", "force", "update") if getattr(self, key)]
        values = [("password-file", self.passwordfile), ("exclude-from", self.excludefrom)]
        values += [("exclude", each) for each in as_list(self.exclude)]
        settings = [f"--{key}={value}" for key, value in values if value]
        return ["-avz", *switches, *settings, *map(str, as_list(more or None))]


def _has(options: Sequence[str], letter: str, *long: str) -> bool:
    return any(each.startswith(long) or ((found := _SHORT.match(each)) and letter in found[1]) for each in options)


def _audible(options: Sequence[str]) -> list[str]:
    """`--quiet` would hide what changes."""
    louder = [found[1].replace("q", "v") + found[2] if (found := _SHORT.match(each)) else each for each in options]
    return [each for each in louder if each != "--quiet"]


def _run(ctx: ReadContext, options: Sequence[str], source: str, target: str) -> Done:
    if not source or not target:  # rsync may take that for the working folder.
        raise ArgumentError("The source and the destination cannot be empty")
    if source.startswith("salt://"):
        raise ArgumentError("rsync cannot read from the file server", hint="Use file.recurse")
    return ctx.query(["rsync", *options, "--", source, target]).check(f"copy {source} to {target}")


def _items(ctx: ReadContext, options: Sequence[str], source: str, target: str) -> list[Item]:
    text = _run(ctx, [*_audible(options), "--out-format=item|%i|%n"], source, target).stdout
    return [
        Item(flags, _unescaped(name)) for flags, name in _ITEM.findall(text) if flags[2:].strip() or flags[0] != "."
    ]


def _unescaped(name: str) -> str:
    return os.fsdecode(re.sub(rb"\\#([0-7]{3})", lambda found: bytes([int(found[1], 8)]), os.fsencode(name)))


@function("rsync.rsync")
def rsync(
    ctx: Context,
    src: str,
    dst: str,
    choices: Choices = DEFAULTS,
    dryrun: bool = False,
    rsh: str | None = None,
    additional_opts: Any = None,
) -> dict[str, Any]:
    """Run `rsync -avz`. A `src` that ends in a slash stands for what the folder holds."""
    options = choices.options(additional_opts)
    done = _run(ctx, [*options, *["--dry-run"] * dryrun, *([f"--rsh={rsh}"] if rsh else [])], src, dst)
    return {"pid": done.pid, "retcode": 0, "stdout": done.stdout.rstrip(), "stderr": done.stderr.rstrip()}


@function("rsync.version", read_only=True)
def version(ctx: Context) -> str:
    """The version of rsync."""
    return ctx.query(["rsync", "--version"]).check().stdout.split()[2].removeprefix("v")


@function("rsync.config")
def config(ctx: Context, conf_path: AbsPath = "/etc/rsyncd.conf") -> str:
    """The text of the daemon's configuration."""
    if (data := ctx.files.read_bytes(conf_path)) is None:
        raise Missing(f"{conf_path} does not exist")
    return TextFile(data).text


def _is_remote(place: str) -> bool:
    return ":" in place.partition("/")[0]


def _report(items: Sequence[Item], tense: str) -> Report:
    names = {
        key: sorted(each.name for each in items if each.is_deleted == (key == "deleted"))
        for key in ("copied", "deleted")
    }
    changes = {key: "\n".join(each) or "N/A" for key, each in names.items()} if items else None
    return Report(f"{len(names['copied'])} paths {tense} copied, and {len(names['deleted'])} deleted", changes)


def _footprint(ctx: ReadContext, name: str, items: Sequence[Item], is_file: bool) -> Footprint:
    folders = ctx.files.missing_folders(os.path.dirname(name) if is_file else name)
    top = name if is_file else ctx.files.real(name)
    writes, intact = [Thing("dir", path) for path in folders], set()
    for item in items:
        path = top if is_file else os.path.normpath(os.path.join(top, item.name))
        writes.append(Thing("dir" if item.name.endswith("/") else "file", path))
        if item.flags[0] == ".":
            intact.add(path)
    return Footprint(writes=list(dict.fromkeys(writes)), intact=intact)


@state("rsync.synchronized", manages=Resource("path", role="fills"))
def synchronized(
    ctx: ReadContext,
    name: str,
    source: str,
    choices: Choices = DEFAULTS,
    prepare: bool = False,
    dryrun: bool = False,
    additional_opts: Any = None,
) -> Plan:
    """Keep a copy of `source` in the folder `name`, which `prepare` makes. `dryrun` only says what differs."""
    options = choices.options(additional_opts)
    is_local = not _is_remote(name)
    is_new = is_local and not os.path.exists(name)
    if is_new and not (prepare or choices.force or ctx.files.kind(name)):
        raise Missing(f"Destination directory {name} was not found.", hint="Set prepare: True")
    if not _is_remote(source) and not os.path.lexists(source):
        raise Missing(f"The source {source} does not exist")
    with tempfile.TemporaryDirectory(prefix="natron-") as empty:
        items = _items(ctx, [*options, "--dry-run"], source, empty if is_new else name)
    if dryrun or _has(options, "n", "--dry-run"):
        return Plan(settled=f"Only a trial: {_report(items, 'would be').comment}")
    if not items and not is_new:
        return Plan(settled=f"{name} is in step with {source}")

    def copy(ctx: Context) -> Report:
        if is_new and prepare:
            os.makedirs(name, exist_ok=True)
        return _report(_items(ctx, options, source, name) or [Item("cd", "./")] * is_new, "were")

    would = _report(items, "would be")
    if not is_local or _has(options, "b", *_BEYOND):
        return Plan(Action(copy, would=would, reversal=Irreversible("rsync changes more than a local destination")))
    is_one_file = len(items) == 1 and not items[0].name.endswith("/") and not source.endswith("/")
    is_file = os.path.isfile(name) or (is_new and is_one_file and not prepare and not name.endswith("/"))
    return Plan(Action(copy, would=would, footprint=_footprint(ctx, os.path.abspath(name), items, is_file)))
