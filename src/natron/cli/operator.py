"""What the commands that talk to a master share."""

from __future__ import annotations

import os

from natron.cli.flags import CommandLine
from natron.config import Config
from natron.config.files import read_layer
from natron.config.load import DEFAULT_FOLDER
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


def is_masters_machine(line: CommandLine) -> bool:
    """Whether a master belongs here, running or not.

    Its config file does not tell: one may run with none, and the Debian package gives every minion a blank one.
    """
    has_file = line.is_configured("master")
    if has_file and not line.is_configured("minion"):
        return True
    opts = line.load_config("master")
    if not has_file and opts.paths.config != DEFAULT_FOLDER:
        return False
    has_run = any(map(os.path.exists, (opts.paths.socket, opts.paths.state)))
    return has_run or bool(read_layer(opts["conf_file"], ["master.d/*.conf"]).values)


def owns_master(opts: Config) -> bool:
    """Whether this process may read the master's private files. It is the master that enforces anything."""
    return os.geteuid() == 0 or os.access(opts.paths.state, os.W_OK) or not os.path.exists(opts.paths.socket)
