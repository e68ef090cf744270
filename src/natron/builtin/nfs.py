"""The folders that a Linux NFS server exports."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, NamedTuple

from natron.host.filesteps import Write
from natron.host.lines import Line
from natron.sdk import (
    AbsPath,
    ArgumentError,
    CommandError,
    Context,
    Missing,
    Names,
    Plan,
    ReadContext,
    Report,
    Resource,
    Reversal,
    TextFile,
    function,
    state,
)
from natron.sdk.arguments import as_list
from natron.sdk.edits import FileChange

_WORD = re.compile(r'#.*|(?:"[^"]*"|[^\s"])+')
_EXPORT = [Resource("export"), Resource("file", "{exports}", role="shares")]


class Client(NamedTuple):
    hosts: str
    options: list[str]

    def __str__(self) -> str:
        return f"{self.hosts}({','.join(self.options)})" if self.options else self.hosts


class Entry(NamedTuple):
    """A line of the file, with those that continue it. A comment has no path."""

    lines: list[Line]
    path: str | None
    clients: list[Client]


def _split(options: str) -> list[str]:
    return [each for each in options.split(",") if each]


def _entry(lines: list[Line], words: list[str]) -> Entry:
    if not words:
        return Entry(lines, None, [])
    clients, defaults = [], list[str]()
    for word in words[1:]:
        if word.startswith("-"):
            defaults = _split(word[1:])
        else:
            hosts, _, options = word.rstrip(")").partition("(")
            clients.append(Client(hosts or "*", [*defaults, *_split(options)]))
    path = re.sub(r"\\([0-3][0-7]{2})", lambda found: chr(int(found[1], 8)), words[0].replace('"', ""))
    return Entry(lines, path.rstrip("/") or "/", clients or [Client("*", defaults)])


def parse(file: TextFile) -> Iterator[Entry]:
    lines, words = list[Line](), list[str]()
    for line in file.lines:
        lines.append(line)
        found = _WORD.findall(line.removesuffix("\\"))
        words += [word for word in found if word[0] != "#"]
        if not line.endswith("\\") or any(word[0] == "#" for word in found):
            yield _entry(lines, words)
            lines, words = [], []
    if lines:
        yield _entry(lines, words)


def _exported(file: TextFile) -> dict[str, list[dict[str, Any]]]:
    found: dict[str, list[dict[str, Any]]] = {}
    for entry in parse(file):
        if entry.path:
            found.setdefault(entry.path, []).extend(each._asdict() for each in entry.clients)
    return found


def edited(file: TextFile, path: str, clients: Sequence[Client]) -> bytes:
    """The file with one entry for the path, where its first one was, or with none if there are no clients."""
    escaped = re.sub(r'[\0- "#\\]', lambda found: f"\\{ord(found[0]):03o}", path)
    new, lines = [" ".join([escaped, *map(str, clients)])] if clients else [], list[str]()
    for entry in parse(file):
        lines += new if entry.path == path else entry.lines
        new = [] if entry.path == path else new
    if new and lines and lines[-1].endswith("\\"):
        lines.append("")  # Or the last entry would go on into the new one.
    return file.render([*lines, *new])


@function("nfs3.list_exports", read_only=True)
def list_exports(ctx: ReadContext, exports: AbsPath = "/etc/exports") -> dict[str, list[dict[str, Any]]]:
    """Give the `hosts` and `options` of each path in an exports file."""
    return _exported(TextFile(ctx.files.read_bytes(exports)))


@function("nfs3.reload_exports")
def reload_exports(ctx: Context) -> dict[str, Any]:
    """Have the server export what its files now say."""
    done = ctx.run(["exportfs", "-r"]).check("reload the exports")
    return {"stdout": done.stdout.rstrip(), "stderr": done.stderr.rstrip(), "result": True}


def _clients(given: Iterable[Any]) -> Iterator[Client]:
    for each in given:
        if not isinstance(each, dict) or not each.get("hosts") or each.keys() - {"hosts", "options"}:
            raise ArgumentError("Each of 'clients' must have 'hosts', and may have 'options'")
        options = [word.strip() for option in as_list(each.get("options") or []) for word in _split(str(option))]
        if not (names := " ".join(str(one) for one in as_list(each["hosts"]) if one is not None).split()):
            raise ArgumentError("'hosts' cannot be empty")
        for hosts in names:
            if hosts[0] == "-" or not re.fullmatch(r'[^\s()#"\\]+', "".join([hosts, *options])):
                raise ArgumentError(f"{hosts!r} with the options {options} cannot be written in an exports file")
            yield Client(hosts, options)


def _rewriting(
    ctx: ReadContext, exports: str, path: str, clients: Sequence[Client], would: Report, done: Report
) -> Plan:
    if not ctx.host.shell.which("exportfs"):
        raise Missing("The program exportfs is not installed")
    exports = ctx.files.resolve(exports)
    before = ctx.files.read_bytes(exports) or b""

    def reload(ctx: Context) -> None:
        try:
            reload_exports(ctx)
        except CommandError:
            if clients:  # Left in the file, it would pass for exported on the next run.
                ctx.files.write_atomically(exports, before)
                ctx.run(["exportfs", "-r"])
            raise

    write = Write(exports, edited(TextFile(before), path, clients), keep_links=True)
    undo = Reversal("Reload the exports", "nfs3.reload_exports", last=True)
    return Plan(FileChange(ctx, [write], would=would, done=done, after=reload, reversal=undo))


@state("nfs_export.present", manages=_EXPORT)
def present(
    ctx: ReadContext,
    name: AbsPath,
    clients: Annotated[list[Any], as_list] | None = None,
    hosts: Names | None = None,
    options: Names | None = None,
    exports: AbsPath = "/etc/exports",
) -> Plan:
    """Keep a folder exported to exactly these `clients`, or to `hosts` with `options`. Other lines stay as they are.

    Example:
        /srv/share:
          nfs_export.present:
            - clients:
                - {hosts: 10.0.2.0/24, options: [rw, no_subtree_check]}
                - {hosts: '*.example.com', options: [ro]}
    """
    if bool(clients) == bool(hosts) or (clients and options):
        raise ArgumentError("Give either 'clients', or 'hosts' with its 'options'")
    path, wanted = name.rstrip("/") or "/", list(_clients(clients or [{"hosts": hosts, "options": options}]))
    old, new = list_exports(ctx, exports).get(path), [each._asdict() for each in wanted]
    if old == new:
        return Plan(settled=f"Export {name} already configured")
    verb, changes = "changed" if old else "added", {"old": old, "new": new}
    would, done = Report(f"Export {name} would be {verb}", changes), Report(f"Export {name} {verb}", changes)
    return _rewriting(ctx, exports, path, wanted, would, done)


@state("nfs_export.absent", manages=_EXPORT)
def absent(ctx: ReadContext, name: AbsPath, exports: AbsPath = "/etc/exports") -> Plan:
    """Keep a folder from being exported."""
    path, folder = name.rstrip("/") or "/", f"{exports}.d"
    for other, _ in ctx.files.walk(folder, 0) if ctx.files.kind(folder) == "dir" else ():
        if other.endswith(".exports") and path in list_exports(ctx, other):
            raise CommandError(f"{other} exports {name}", hint="Give that file as 'exports' in a state that runs first")
    if not (old := list_exports(ctx, exports).get(path)):
        return Plan(settled=f"Export {name} already absent")
    would, done = Report(f"Export {name} would be removed", {name: old}), Report(f"Export {name} removed", {name: old})
    return _rewriting(ctx, exports, path, [], would, done)
