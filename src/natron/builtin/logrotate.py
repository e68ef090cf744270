"""logrotate's configuration. An edit changes one directive, and leaves the other lines as they are."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from natron.engine.changes import apply_change
from natron.sdk import (
    AbsPath,
    ArgumentError,
    CommandError,
    Context,
    Missing,
    Plan,
    ReadContext,
    Report,
    Resource,
    Rewrite,
    TextFile,
    function,
    state,
)

_MAIN = "/etc/logrotate.conf"
_SCRIPTS = ("prerotate", "postrotate", "firstaction", "lastaction", "preremove")
_PERIODS = ("hourly", "daily", "weekly", "monthly", "yearly")
_IGNORED = re.compile(
    r"(,v|~|\.(bak|cfsaved|disabled|dpkg-\w+|new|old|orig|rpm(new|orig|save)|swp|ucf-\w+)|\.rhn-cfg-tmp-.*)$"
)
"""The endings of the files that `include` passes over."""


class Directive(NamedTuple):
    """It takes the lines from `start` to before `end` of the file `path`."""

    key: str
    value: Any
    path: str
    start: int
    end: int


@dataclass
class Section:
    """The global directives, or those of some logs. A new one goes before the line `end` of the file `path`."""

    path: str
    end: int
    logs: list[str] = field(default_factory=list)
    directives: list[Directive] = field(default_factory=list)

    @property
    def values(self) -> dict[str, Any]:
        return {each.key: each.value for each in self.directives}


def _value(text: str) -> Any:
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]*", text) else " ".join(text.split()) or True


class Configuration:
    """A file, with all that it includes."""

    def __init__(self, ctx: ReadContext, path: str) -> None:
        self._ctx = ctx
        self.files: dict[str, TextFile] = {}
        self.blocks: list[Section] = []
        if not ctx.files.kind(path):
            raise Missing(f"There is no file {path}")
        self.top = Section(path, len(TextFile(ctx.files.read_bytes(path)).lines))
        self._read(path)

    def _read(self, path: str) -> None:
        if path in self.files:
            return
        file = self.files[path] = TextFile(self._ctx.files.read_bytes(path))
        lines = enumerate(line.strip() for line in file.lines)
        block, logs = None, list[str]()
        for at, line in lines:
            if not line or line[0] == "#":
                continue
            found = re.fullmatch(r"([a-z]+)\b[ \t]*=?(.*)", line)
            if not block and path == self.top.path and (not found or found[1] == "include"):
                self.top.end = min(self.top.end, at)  # A global directive holds only for what follows it.
            if block and line[0] == "}":
                block.end, block = at, None
            elif found and not logs:
                key, value, end = found[1], _value(found[2].strip()), at
                if key in _SCRIPTS:
                    value, end = self._script(lines, f"{path}:{at + 1}")
                (block or self.top).directives.append(Directive(key, value, path, at, end + 1))
                if key == "include":
                    self._include(str(value))
            else:
                names, brace, rest = line.partition("{")
                if block or rest.strip()[:1] not in ("", "#") or names.count('"') % 2 or names.count("'") % 2:
                    raise CommandError(f"{path}:{at + 1}: cannot read the line {line!r}")
                logs += shlex.split(names.replace("\\", "\\\\"))
                if brace:
                    self.blocks.append(block := Section(path, at, logs))
                    logs = []
        if block or logs:
            raise CommandError(f"{path}: the block of {(block.logs if block else logs)[:1]} is not closed")

    @staticmethod
    def _script(lines: Iterator[tuple[int, str]], where: str) -> tuple[list[str], int]:
        script: list[str] = []
        for at, line in lines:
            if line == "endscript":
                return script, at
            script += [line] * bool(line)
        raise CommandError(f"{where}: the script has no endscript")

    def _include(self, place: str) -> None:
        files = self._ctx.files
        inner = [path for path, _ in files.walk(place, 0) if not _IGNORED.search(path)]
        for path in inner if files.kind(place) == "dir" else [place]:
            if files.kind(path) == "file":
                self._read(path)

    def block(self, log: str) -> Section | None:
        try:
            logs = shlex.split(log.replace("\\", "\\\\"))  # As a block's first line is read.
        except ValueError:
            raise ArgumentError(f"{log!r} has a quote that is not closed") from None
        spellings = (log, " ".join(logs))
        return next((each for each in self.blocks if {*each.logs, " ".join(each.logs)} & {*spellings}), None)


def _topic(key: str) -> str:
    """Directives on one topic override each other."""
    return "period" if key in _PERIODS else {"notifempty": "ifempty"}.get(key, key.removeprefix("no"))


def _wanted(key: str, value: Any) -> tuple[Any, list[str]]:
    """The value as it would be read back, and its lines."""
    if not re.fullmatch("[a-z]+", key):
        raise ArgumentError(f"{key!r} is not a directive of logrotate", hint="For a log's block, also give 'setting'")
    if value is False:
        return False, []
    if key in _SCRIPTS:
        script = "\n".join(map(str, value)) if isinstance(value, list) else str(value)
        if re.search(r"(?<!<)<<(?!<)", script):  # The lines are indented, so its end would not be found.
            raise ArgumentError(f"The script of {key} cannot hold a here-document", hint="Call a script in a file")
        lines = [line.strip() for line in script.split("\n") if line.strip()]
        return lines, [key, *(f"    {line}" for line in lines), "endscript"]
    if not isinstance(value, str | int) or re.search(r"[\r\n{}]", str(value)):
        raise ArgumentError(f"The value of {key} must be one line of text, a number, True or False")
    value = True if value is True else _value(str(value).strip())
    return value, [key if value is True else f"{key} {value}"]


def _setting(ctx: ReadContext, key: str, value: Any, setting: Any, conf_file: str) -> Plan:
    config = Configuration(ctx, conf_file)
    log, key, value = (None, key, value) if setting is None else (key, str(value), setting)
    value, new = _wanted(key, value)
    section = config.top if log is None else config.block(log)
    directives = section.directives if section else []
    rivals = [each for each in directives if (_topic(each.key) == _topic(key) if new else each.key == key)]
    if key == "include":  # There may be many.
        rivals = [each for each in rivals if each.value == value]
    old = rivals[-1].value if rivals and rivals[-1].key == key else False
    subject = f"Block '{log}' command '{key}'" if log else f"Command '{key}'"
    if (type(old), old) == (type(value), value):
        return Plan(settled=f"{subject} already has value: {value}")
    path = rivals[-1].path if rivals else (section or config.top).path
    file = config.files[path]
    lines: list[str] = list(file.lines)
    if rivals:
        indent = re.split(r"\S", lines[rivals[-1].start])[0]
        for each in reversed(rivals):
            if each.path == path:
                lines[each.start : each.end], new = [indent + line for line in new], []
    elif section:
        lines[section.end : section.end] = [f"    {line}" if log else line for line in new]
    elif re.fullmatch(r"[/~\"][^\r\n{}]*", str(log)):
        lines += [f"{log} {{", *(f"    {line}" for line in new), "}"]
    else:
        raise ArgumentError(f"{log!r} is not the path of a log")
    changes = {"old": old, "new": value}
    would = Report(f"{subject} will be set to value: {value}", changes)
    done = Report(f"Set {subject[0].lower()}{subject[1:]} value: {value}", changes)
    return Plan(Rewrite(ctx, path, file.render(lines), would=would, done=done))


@function("logrotate.show_conf", read_only=True)
def show_conf(ctx: Context, conf_file: AbsPath = _MAIN) -> dict[str, Any]:
    """The global directives, those of each log, and under `include files` the logs of each included file."""
    config = Configuration(ctx, conf_file)
    included = {
        os.path.basename(path): [log for block in config.blocks if block.path == path for log in block.logs]
        for path in config.files
        if path != conf_file
    }
    logs = {log: block.values for block in config.blocks for log in block.logs}
    return config.top.values | ({"include files": included} if included else {}) | logs


@function("logrotate.get", read_only=True)
def get(ctx: Context, key: str, value: str | None = None, conf_file: AbsPath = _MAIN) -> Any:
    """A global directive, a log's block, or the directive `value` of that block. False if there is none."""
    found = show_conf(ctx, conf_file).get(key, False)
    return found if not value else isinstance(found, dict) and found.get(value, False)


@function("logrotate.set", exclusive=True)
def set_directive(ctx: Context, key: str, value: Any, setting: Any = None, conf_file: AbsPath = _MAIN) -> bool:
    """Set a directive, as the state of this name does."""
    for change in _setting(ctx, key, value, setting, conf_file).changes:
        apply_change(ctx, change)
    return True


@state("logrotate.set", manages=["logrotate setting", Resource("file", "{conf_file}", "shares", drift="never")])
def keep_directive(
    ctx: ReadContext, name: str, key: str, value: Any, setting: Any = None, conf_file: AbsPath = _MAIN
) -> Plan:
    """Keep the global directive `key` at `value`, or the directive `value` of the log `key` at `setting`.

    True stands for a directive without a value, such as `compress`, and False removes one.
    """
    return _setting(ctx, key, value, setting, conf_file)
