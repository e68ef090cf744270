"""The labels that SELinux's policy gives to files and ports."""

from __future__ import annotations

import re
from typing import Any, Literal, NamedTuple

from natron.sdk import ArgumentError, ReadContext
from natron.sdk.groups import argument_group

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


def semanage(ctx: ReadContext, kind: str, action: str, name: str, **options: str | None) -> dict[str, Any]:
    flags = [f"--{key}={value}" for key, value in options.items() if value]
    done = ctx.host.shell.run(["semanage", kind, action, *flags, "--", name]).check()
    return {"pid": done.pid, "retcode": 0, "stdout": done.stdout, "stderr": done.stderr}


def _listing(ctx: ReadContext, kind: str, local: bool) -> str:
    return ctx.query(["semanage", kind, "--list", *["--locallist"] * local]).check().stdout


def file_rule(ctx: ReadContext, name: str, filetype: str | None, *, local: bool = False) -> dict[str, str] | None:
    """The last rule for exactly this expression, since local ones are listed last and win."""
    for spec, kind, context in reversed(_RULE.findall(_listing(ctx, "fcontext", local))):
        if spec == name and (not filetype or kind == FILE_TYPES[filetype]):
            fields = context.split(":", 3) if ":" in context else ["", "", "<<none>>"]
            return {"filespec": spec, "filetype": kind, **dict(zip(_CONTEXT, [*fields, ""], strict=False))}
    return None


@argument_group
class Label(NamedTuple):
    """The fields of a context that a user may give."""

    sel_type: str | None = None
    sel_user: str | None = None
    sel_level: str | None = None

    def fits(self, rule: dict[str, str]) -> bool:
        return all(value in (None, rule[key]) for key, value in self._asdict().items())


def relabel(ctx: ReadContext, path: str, recursive: bool, *, dry: bool) -> tuple[str, dict[str, Any]]:
    """restorecon's output, and the fields that differ for each file."""
    output = ctx.host.shell.run(["restorecon", "-v", "-F", *["-n"] * dry, *["-R"] * recursive, path]).check().stdout
    changes = {}
    for file, *labels in _RELABEL.findall(output):
        old, new = (dict(zip(_CONTEXT, label.split(":", 3), strict=False)) for label in labels)
        keys = [key for key in _CONTEXT if old.get(key) != new.get(key)]
        changes[file] = {"old": {key: old.get(key) for key in keys}, "new": {key: new.get(key) for key in keys}}
    return output.strip(), changes


class Port(NamedTuple):
    protocol: str
    port: str

    @classmethod
    def parse(cls, name: str, protocol: str | None, port: str | None) -> Port:
        given = f"{protocol}/{port}" if protocol and port else name
        if not (match := re.fullmatch(r"(tcp|udp|sctp|dccp)/(\d+(?:-\d+)?)", given)):
            raise ArgumentError(f"{given!r} is not a protocol and a port, such as tcp/8080")
        return cls(match[1], match[2])

    def types(self, ctx: ReadContext, *, local: bool = False) -> list[str]:
        rows = (line.replace(",", " ").split() for line in _listing(ctx, "port", local).splitlines())
        return [row[0] for row in rows if row[1:2] == [self.protocol] and self.port in row[2:]]

    def rule(self, types: list[str], sel_type: str | None = None) -> dict[str, str] | None:
        """The first of its `types`, or the one that is `sel_type`, as Salt describes a rule."""
        return next(({"sel_type": each, **self._asdict()} for each in types if sel_type in (None, each)), None)
