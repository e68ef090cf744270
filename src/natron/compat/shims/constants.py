"""The constants of `salt.defaults`, `salt.state`, `salt.syspaths` and `salt.version`."""

from __future__ import annotations

import enum

import natron
from natron.compat.dunders import STATE_KEYWORDS
from natron.engine import keywords


class _Unset(enum.Enum):
    NOT_SET = "NOT_SET"

    def __bool__(self) -> bool:
        return False


NOT_SET = _Unset.NOT_SET
DEFAULT_TARGET_DELIM = ":"
EX_OK, EX_GENERIC, EX_STATE_FAILURE, EX_PILLAR_FAILURE, EX_AGGREGATE = 0, 1, 2, 5, 20
STATE_INTERNAL_KEYWORDS = STATE_KEYWORDS
STATE_REQUISITE_KEYWORDS = keywords.DIRECT
STATE_REQUISITE_IN_KEYWORDS = frozenset(keywords.INVERSE) - {"use_in"}
VERSION = natron.SALT_VERSION
VERSION_INFO = natron.SALT_VERSION_INFO
ROOT_DIR, SRV_ROOT_DIR, BASE_FILE_ROOTS_DIR, BASE_PILLAR_ROOTS_DIR = "/", "/srv", "/srv/salt", "/srv/pillar"
CONFIG_DIR, CACHE_DIR, LOGS_DIR = "/etc/salt", "/var/cache/salt", "/var/log/salt"
PIDFILE_DIR, SOCK_DIR = "/var/run", "/var/run/salt"
