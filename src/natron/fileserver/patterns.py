"""White- and blacklists whose entries are names, globs or regular expressions."""

from __future__ import annotations

import fnmatch
import re
from typing import Any


def permitted(name: str, whitelist: Any, blacklist: Any) -> bool:
    return not _listed_in(name, blacklist) and (not whitelist or _listed_in(name, whitelist))


def _listed_in(name: str, patterns: Any) -> bool:
    patterns = patterns if isinstance(patterns, list | tuple) else [patterns] if patterns else []
    return any(_matches(name, str(pattern)) for pattern in patterns)


def _matches(name: str, pattern: str) -> bool:
    try:
        return fnmatch.fnmatchcase(name, pattern) or re.fullmatch(pattern, name) is not None
    except re.error:  # Many globs are not regular expressions.
        return False
