"""file.find."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
import shlex
import stat
import time
from collections.abc import Callable, Iterator
from typing import Any

from natron.host.access import find_gid, find_uid, group_name, user_name
from natron.host.files import Blob, hash_content
from natron.host.lines import decode
from natron.host.textedits.patterns import compile_pattern
from natron.sdk import ArgumentError, Context, function
from natron.sdk.arguments import Path, as_names

Test = Callable[[str, os.stat_result], object]

_TYPES = {
    stat.S_IFBLK: "b",
    stat.S_IFCHR: "c",
    stat.S_IFDIR: "d",
    stat.S_IFIFO: "p",
    stat.S_IFREG: "f",
    stat.S_IFLNK: "l",
    stat.S_IFSOCK: "s",
}
_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1, "": 86400}
_FIELDS: dict[str, Test] = {
    "path": lambda path, _: path,
    "name": lambda path, _: os.path.basename(path),
    "size": lambda _, status: status.st_size,
    "type": lambda _, status: _TYPES.get(stat.S_IFMT(status.st_mode), "?"),
    "mode": lambda _, status: stat.S_IMODE(status.st_mode),
    "mtime": lambda _, status: int(status.st_mtime),
    "user": lambda _, status: user_name(status.st_uid),
    "group": lambda _, status: group_name(status.st_gid),
    "md5": lambda path, status: hash_content(Blob.of(path), "md5") if stat.S_ISREG(status.st_mode) else "",
}


@function("file.find")
def find(
    ctx: Context, path: Path, *args: str, mindepth: int = 0, maxdepth: int | None = None, **kwargs: Any
) -> list[Any]:
    """The sorted paths under `path`, which may be a glob, that pass every test.

    Tests: name and iname (globs), regex and iregex (on the name), type (of bcdpfls), owner, group, grep (a regular
    expression in the content), size ([+-]N[bkmgt]) and mtime ([+-]N[wdhms], where + is older and - newer).
    Actions: print (of path, name, size, type, mode, mtime, user, group, md5), delete (types, by default f), and exec
    (a command, with {} for the path).

    Example: natron call file.find /var/log name='*.gz' mtime=+30d print=path,size
    """
    given = {**{word: "f" if word == "delete" else "path" for word in args}, **kwargs}
    fields = as_names(given.pop("print", None) or "path")
    delete, command, dry_run = (given.pop(key, None) for key in ("delete", "exec", "test"))
    if unknown := set(fields) - set(_FIELDS):
        raise ArgumentError(f"file.find cannot print {', '.join(unknown)}", hint=f"Use {', '.join(_FIELDS)}")
    tests = [_test(key, str(given[key])) for key in sorted(given, key=lambda key: key == "grep")]
    if delete and "a" not in (types := "f" if delete is True else str(delete)):
        tests.append(_test("type", types))
    candidates = (found for top in glob.glob(path) or [path] for found in _walk(top, mindepth, maxdepth))
    matching = sorted(found for found in candidates if all(test(*found) for test in tests))
    results: list[Any] = []
    for found, status in matching:
        values = [_FIELDS[field](found, status) for field in fields]
        results.append(values[0] if len(values) == 1 else values)
        if command and not dry_run:
            words = [word.replace("{}", found) for word in shlex.split(command)]
            results[-1] = f"{shlex.join(words)}:\n{ctx.run(words).check().stdout}\n"
        if delete and not dry_run:
            ctx.call("file.remove", os.path.abspath(found))
    return (
        results if command else sorted(results, key=str if "user" in fields or "group" in fields else lambda item: item)
    )


def _walk(top: str, mindepth: int, maxdepth: int | None) -> Iterator[tuple[str, os.stat_result]]:
    pending = [(top, 0)]
    while pending:
        path, depth = pending.pop()
        try:
            status = os.stat(path, follow_symlinks=not depth)
            if depth >= mindepth:
                yield path, status
            if stat.S_ISDIR(status.st_mode) and (maxdepth is None or depth < maxdepth):
                pending += [(os.path.join(path, name), depth + 1) for name in os.listdir(path)]
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue


def _test(key: str, value: str) -> Test:
    if key in ("name", "iname", "regex", "iregex"):
        regex = fnmatch.translate(value) if key.endswith("name") else value
        pattern = compile_pattern(regex, re.IGNORECASE if key[0] == "i" else 0)
        return lambda path, _: pattern.match(os.path.basename(path))
    if key == "type" and not set(value) - {*_TYPES.values(), ",", " "}:
        return lambda _, status: _TYPES.get(stat.S_IFMT(status.st_mode), "?") in value
    if key in ("owner", "group"):
        ids = {(find_uid if key == "owner" else find_gid)(name) for name in value.replace(",", " ").split()}
        if None in ids:
            raise ArgumentError(f"file.find: no such {key} in '{value}'")
        return lambda _, status: (status.st_uid if key == "owner" else status.st_gid) in ids
    if key == "size" and (size := re.fullmatch(r"([+-]?)(\d+)([bkmgt]?)", value.lower())):
        unit = 1024 ** "bkmgt".index(size[3] or "b")
        least, most = int(size[2]) * unit, (int(size[2]) + 1) * unit - 1
        bounds = {"+": (least, float("inf")), "-": (0, least), "": (least, most)}[size[1]]
        return lambda _, status: bounds[0] <= status.st_size <= bounds[1]
    if key == "mtime" and re.fullmatch(r"[+-]?(\d+[wdhms] ?)*\d*", value) and re.search(r"\d", value):
        moment = time.time() - sum(
            int(number) * _SECONDS[unit] for number, unit in re.findall(r"(\d+)([wdhms]?)", value)
        )
        return lambda _, status: status.st_mtime >= moment if value[0] == "-" else status.st_mtime <= moment
    if key == "grep":
        wanted = compile_pattern(value)
        return lambda path, status: stat.S_ISREG(status.st_mode) and _holds(path, wanted)
    raise ArgumentError(f"file.find cannot use {key}={value}", hint="See sys.doc file.find")


def _holds(path: str, pattern: re.Pattern[str]) -> bool:
    with open(path, "rb") as file:
        return any(pattern.search(decode(line)) for line in file)
