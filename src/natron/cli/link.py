"""Write launchers named salt, salt-call and so on into a folder."""

from __future__ import annotations

import os
import shlex
import sys

from natron.cli import flags
from natron.cli.main import LAUNCHERS
from natron.data.replacing import replacing
from natron.errors import CommandError

_MARK = "# Written by natron link."
_PROGRAM = "from natron.cli.main import main; raise SystemExit(main())"
_LONGEST_SHEBANG = 127


def main(argv: list[str]) -> int:
    line = flags.parse(
        "link",
        argv,
        "FOLDER",
        about="Write launchers with the names of Salt's commands. They take Salt's flags and run Natron.",
        extra=[flags.Flag("-f --force", "force", help="Replace files that natron link did not write")],
    )
    if len(line.words) != 1:
        raise line.misuse("Name one folder for the launchers")
    folder = line.words[0]
    paths = [os.path.join(folder, name) for name in LAUNCHERS]
    if not line["force"] and (foreign := [path for path in paths if _is_foreign(path)]):
        raise CommandError(
            f"{foreign[0]} exists and is not one of Natron's launchers, so nothing was written",
            hint="Choose another folder, or replace it with --force",
        )
    os.makedirs(folder, exist_ok=True)
    for path in paths:
        with replacing(path) as file:
            file.write(_launcher(sys.executable).encode())
            os.fchmod(file.fileno(), 0o755)
    print(f"Wrote {', '.join(LAUNCHERS)} to {folder}")
    return 0


def _launcher(python: str) -> str:
    shebang = f"#!{python} -P"
    if len(shebang.split()) > 2 or len(os.fsencode(shebang)) > _LONGEST_SHEBANG:
        # The kernel cannot follow such a line. The shell runs this one, and Python reads it as a string.
        shebang = f"#!/bin/sh\n'''exec' {shlex.quote(python)} -P \"$0\" \"$@\"\n'''"
    return f"{shebang}\n{_MARK}\n{_PROGRAM}\n"


def _is_foreign(path: str) -> bool:
    if not os.path.isfile(path):
        return os.path.lexists(path)
    with open(path, "rb") as file:
        return _MARK.encode() not in file.read(8192)
