"""What a file has besides its owner and mode: `chattr` flags and an SELinux context."""

from __future__ import annotations

import os
from collections.abc import Mapping

from natron.errors import ArgumentError
from natron.host.shell import Shell

SETTABLE_FLAGS = "aAcCdDijPsStTu"
CONTEXT_PARTS = ("user", "role", "type", "range")


def read_flags(shell: Shell, path: str) -> str:
    listing = shell.run(["lsattr", "-d", "--", path]).check(f"read the attributes of {path}").stdout
    return listing.split()[0].replace("-", "")


def change_flags(shell: Shell, path: str, add: str = "", remove: str = "") -> None:
    if unknown := set(add + remove) - set(SETTABLE_FLAGS + "e"):
        raise ArgumentError(f"Unknown file attributes: {''.join(sorted(unknown))}")
    if changes := [sign + flags for sign, flags in (("+", add), ("-", remove)) if flags]:
        shell.run(["chattr", *changes, os.path.abspath(path)]).check(f"set the attributes of {path}")


def read_context(shell: Shell, path: str) -> dict[str, str]:
    """The parts of a file's SELinux context; empty if it has none."""
    done = shell.run(["stat", "-c", "%C", "--", path])
    parts = done.stdout.strip().split(":", 3)
    return dict(zip(CONTEXT_PARTS, parts, strict=False)) if done.ok and len(parts) > 2 else {}


def set_context(shell: Shell, path: str, parts: Mapping[str, str]) -> None:
    options = [f"--{part}={value}" for part, value in parts.items()]
    shell.run(["chcon", *options, "--", path]).check(f"set the SELinux context of {path}")
