"""Make this host's Salt minion a native one, or take that back."""

from __future__ import annotations

import logging
import os

from natron.cli import flags
from natron.config.places import ETC
from natron.errors import NatronError
from natron.logs import setup_logging
from natron.minion.adoption import NATRON, SALT, Adoption

_ABOUT = """
    Run it as root, on a Salt minion whose master is Natron's. The host proves who it is with its Salt key, so
    nobody has to accept a key. Natron's minion takes up Salt's config, and Salt's files are left as they are.

    Examples:
      natron adopt
      natron adopt --back
      natron run manage.adopt 'web*'     (on the master, for many hosts)
"""
_FLAGS = [
    flags.Flag("--back", "back", help="Go back to Salt's minion"),
    flags.Flag("--test --dry-run", "test", help="Only check that it would work"),
    flags.Flag("--salt-config", "salt_config", "str", f"The folder of Salt's config (default: {ETC}/salt)"),
    flags.Flag("--keys-only", "keys_only", help="Start and stop no service"),
]


def main(argv: list[str]) -> int:
    line = flags.parse("adopt", argv, about=_ABOUT, extra=_FLAGS, groups=["config"])
    if line.words:
        raise line.misuse("This acts on the host that it runs on. For others, use natron run manage.adopt TARGET")
    opts = line.load_config("minion")
    salts = os.path.abspath(line["salt_config"] or opts.get("inherit") or f"{ETC}/salt")
    if salts != opts.paths.config:
        opts = line.load_config("minion", inherit=salts, handover=True)
    setup_logging(opts, log_file=opts.paths.log, lazy=True)
    adoption = Adoption(opts, has_services=not line["keys_only"])
    try:
        (adoption.go_back if line["back"] else adoption.go_native)(bool(line["test"]))
    except NatronError as error:  # `manage.adopt` runs this with nobody watching.
        logging.getLogger(__name__).error("natron adopt failed: %s", error, extra={"file_only": True})
        raise
    kind, old, new = ("Salt", NATRON, SALT) if line["back"] else ("native", SALT, NATRON)
    if line["test"]:
        print(f"{opts.id} can become a {kind} minion.")
    elif line["keys_only"]:
        print(f"The master now knows {opts.id} as a {kind} minion. Stop {old}, and start {new}.")
    else:
        print(f"{opts.id} is now a {kind} minion.")
    return 0
