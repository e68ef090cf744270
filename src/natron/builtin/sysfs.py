"""The kernel's attributes under /sys. A key is a path, with or without `/sys/` before it."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Any

from natron.sdk import (
    ArgumentError,
    CommandError,
    Context,
    Footprint,
    Missing,
    Plan,
    ReadContext,
    Reversal,
    function,
    state,
)
from natron.sdk.onestep import one_step


def _path(key: str) -> str:
    path = os.path.normpath(key if f"{key}/".startswith("/sys/") else f"/sys/{key}")
    if not f"{path}/".startswith("/sys/"):
        raise ArgumentError(f"{key} is not under /sys")
    return path


def _text(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read().strip()


def _written(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def _chosen(text: str) -> str:
    """An attribute that lists its choices has the current one in brackets."""
    return found[1] if (found := re.search(r"\[(\S+)\]", text)) else text


def _holds(text: str, value: object) -> bool:
    have, want = _chosen(text), _written(value)
    if have in ("Y", "N") and want.lower() in ("0", "1", "y", "n"):  # A module's switch takes all of these.
        return (have == "Y") == (want.lower() in ("1", "y"))
    if have.startswith("0x"):
        with contextlib.suppress(ValueError):
            return int(have, 16) == int(want, 0)
    return have.split() == want.split()


def _files(folder: str) -> list[str]:
    paths = (os.path.join(inner, name) for inner, _, names in os.walk(folder) for name in names)
    return sorted(os.path.relpath(path, folder) for path in paths if not os.path.islink(path))


@function("sysfs.read", read_only=True)
def read(ctx: ReadContext, key: Any, root: str = "") -> Any:
    """An attribute, a folder of them as a dictionary, or each key in a list. One that cannot be read gives False.

    Example: natron exec '*' sysfs.read class/net/eth0/statistics
    """
    if isinstance(key, list):
        return {each: value for each in key if (value := read(ctx, each, root)) is not False}
    path = _path(os.path.join(root, str(key)))
    if os.path.isdir(path):
        tree: dict[str, Any] = {}
        for name, value in read(ctx, _files(path), path).items():
            *folders, last = name.split("/")
            branch = tree
            for folder in folders:
                branch = branch.setdefault(folder, {})
            branch[last] = value
        return tree
    try:
        text = _text(path)
    except OSError:
        return False
    return int(text) if re.fullmatch(r"-?\d+", text) else float(text) if re.fullmatch(r"-?\d+\.\d+", text) else text


@function("sysfs.write")
def write(ctx: Context, key: str, value: Any) -> bool:
    """Set an attribute."""
    try:
        with open(os.open(_path(key), os.O_WRONLY | os.O_TRUNC), "wb", buffering=0) as file:
            file.write(f"{_written(value)}\n".encode())
    except OSError as error:
        raise CommandError(f"Cannot set {_path(key)} to {value}: {error.strerror}") from None
    return True


@function("sysfs.attr")
def attr(ctx: Context, key: str, value: Any = None) -> Any:
    """Read an attribute, or with `value` set it. A link to a folder gives that folder."""
    if value is not None:
        return write(ctx, key, value)
    return target(ctx, key) if os.path.isdir(_path(key)) else read(ctx, key)


@function("sysfs.target", read_only=True)
def target(ctx: ReadContext, key: str, full: bool = True) -> str | bool:
    """Where a key leads, or without `full` only the last part of that. False if it leads nowhere."""
    path = os.path.realpath(_path(key))
    return os.path.exists(path) and (path if full else os.path.basename(path))


@function("sysfs.interfaces", read_only=True)
def interfaces(ctx: ReadContext, root: str) -> dict[str, list[str]] | bool:
    """The attributes in a folder, by whether they can be read (`r`), written (`w`) or both (`rw`)."""
    if not os.path.isdir(folder := _path(root)):
        return False
    found: dict[str, list[str]] = {"r": [], "w": [], "rw": []}
    for name in _files(folder):
        mode = os.stat(os.path.join(folder, name)).st_mode
        if access := "r" * bool(mode & 0o400) + "w" * bool(mode & 0o200):
            found[access].append(name)
    return found


@state("sysfs.present", manages="sysfs attribute")
def present(ctx: ReadContext, name: str, value: Any, config: str | None = None) -> Plan:
    """Keep an attribute at a value, until the next boot. `config` has no effect, as in Salt."""
    if not os.path.isfile(path := _path(name)):
        raise Missing(f"SysFS attribute {name} doesn't exist.")
    if _holds(old := _text(path), value):
        return Plan(settled=f"SysFS attribute {name} is already set.")

    def change(ctx: Context) -> None:
        write(ctx, name, value)
        if not _holds(now := _text(path), value):
            raise CommandError(f"{path} was set to {value}, but reads {now}", hint="Give the value as it reads")

    would, done = f"SysFS attribute {name} set to be changed.", f"Updated SysFS attribute {name} to {value}"
    undo = Reversal(f"Set {path} to {_chosen(old)}", "sysfs.write", [name, _chosen(old)])
    return one_step(change, would, done, {name: value}, undo, Footprint())
