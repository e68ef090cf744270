"""The constants of `salt.defaults`, `salt.state` and `salt.version`."""

from __future__ import annotations

import enum

import natron
from natron.compat.dunders import STATE_KEYWORDS


class _Unset(enum.Enum):
    NOT_SET = "NOT_SET"

    def __bool__(self) -> bool:
        return False


NOT_SET = _Unset.NOT_SET
DEFAULT_TARGET_DELIM = ":"
EX_OK, EX_GENERIC, EX_STATE_FAILURE = 0, 1, 2
STATE_INTERNAL_KEYWORDS = STATE_KEYWORDS
VERSION = natron.SALT_VERSION
VERSION_INFO = natron.SALT_VERSION_INFO
