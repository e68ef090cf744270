"""`natron store`: back up or restore a master's store, or copy it into PostgreSQL."""

from __future__ import annotations

import os
import tempfile

from natron.cli import flags
from natron.cli.account import become, find_account
from natron.config import Config
from natron.errors import CommandError
from natron.master.core import store_location
from natron.master.daemon import sole_use
from natron.output import check_outputter, display
from natron.store.copying import copy_store

_USAGE = "backup FILE | restore FILE | copy postgresql://USER@HOST/DATABASE"
_ABOUT = (
    "The store holds the authority, keys, jobs, events, grains, the mine and tokens. A backup is a private SQLite file,"
    " and can be made while the master runs. To restore or copy, stop the master. Nothing is ever overwritten."
)


def main(argv: list[str]) -> int:
    line = flags.parse("store", argv, _USAGE, about=_ABOUT, groups=["output"])
    actions = {"backup": _back_up, "restore": _restore, "copy": _copy}
    if len(line.words) != 2 or line.words[0] not in actions:
        raise line.misuse(f"Give one of: {_USAGE}")
    opts = line.load_config("master")
    check_outputter(opts)
    become(find_account(opts.user))
    display({"rows": actions[line.words[0]](opts, line.words[1])}, opts)
    return 0


def _existing(location: str) -> str:
    if "://" not in location and not os.path.isfile(location):
        raise CommandError(f"There is no store at {location}")
    return location


def _back_up(opts: Config, file: str) -> dict[str, int]:
    if os.path.lexists(file):
        raise CommandError(f"{file} already exists", hint="Delete it, or choose another name")
    if not os.path.isdir(folder := os.path.dirname(os.path.abspath(file))):
        raise CommandError(f"There is no folder {folder}")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        counts = copy_store(_existing(store_location(opts)), unfinished := os.path.join(scratch, "backup"))
        os.rename(unfinished, file)
    return counts


def _restore(opts: Config, file: str) -> dict[str, int]:
    with sole_use(opts):
        return copy_store(_existing(file), store_location(opts))


def _copy(opts: Config, destination: str) -> dict[str, int]:
    with sole_use(opts):
        return copy_store(_existing(store_location(opts)), destination)
