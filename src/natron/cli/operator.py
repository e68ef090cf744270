"""What the commands that talk to a master share."""

from __future__ import annotations

import os

from natron.cli.flags import CommandLine
from natron.config import Config
from natron.errors import UsageError
from natron.wire.fleet import Fleet, local_fleet


def open_fleet(line: CommandLine, opts: Config) -> Fleet:
    """The master, as whoever the command line says is calling."""
    if line["eauth"] or line["mktoken"] or line["username"] or line["password"]:
        raise UsageError("External authentication is not available", hint="Give the user a publisher_acl entry")
    return local_fleet(opts.paths.socket)


def owns_master(opts: Config) -> bool:
    """Whether this process may read the master's private files. It is the master that enforces anything."""
    return os.geteuid() == 0 or os.access(opts.paths.state, os.W_OK) or not os.path.exists(opts.paths.socket)
