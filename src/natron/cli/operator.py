"""What the commands that talk to a master share."""

from __future__ import annotations

import os

from natron.cli.flags import CommandLine
from natron.config import Config
from natron.wire.fleet import Fleet, local_fleet

SAVED_TOKENS = "~/.natron_tokens"


def open_fleet(line: CommandLine, opts: Config) -> Fleet:
    """The master, as whoever the command line says is calling."""
    saved = os.path.expanduser(SAVED_TOKENS)
    if any(line[flag] for flag in ("eauth", "mktoken", "username", "password")) or os.path.exists(saved):
        from natron.cli.logins import logged_in_fleet

        if fleet := logged_in_fleet(line, opts.paths.socket, saved):
            return fleet
    return local_fleet(opts.paths.socket)


def owns_master(opts: Config) -> bool:
    """Whether this process may read the master's private files. It is the master that enforces anything."""
    return os.geteuid() == 0 or os.access(opts.paths.state, os.W_OK) or not os.path.exists(opts.paths.socket)
