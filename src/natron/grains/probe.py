"""Ways to ask the machine a question. One that cannot be answered gives nothing, and its grain is left out."""

from __future__ import annotations

import os
from typing import Any

Facts = dict[str, Any]
PROGRAM_TIMEOUT = 10


def is_linux() -> bool:
    return os.uname().sysname == "Linux"


def read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="replace").strip("\0 \t\r\n")
    except OSError:
        return ""


def entries(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def pairs(text: str, separator: str) -> dict[str, str]:
    """Lines of `name SEPARATOR value`."""
    split = (line.partition(separator) for line in text.splitlines() if not line.lstrip().startswith("#"))
    return {name.strip(): value.strip() for name, found, value in split if found}


def output(*argv: str) -> str:
    from natron.errors import CommandError
    from natron.host.shell import Shell

    try:
        done = Shell().run(argv, timeout=PROGRAM_TIMEOUT)
    except CommandError:
        return ""
    return done.stdout.strip() if done.ok else ""


def sysctl(name: str) -> str:
    return output("sysctl", "-n", name)
