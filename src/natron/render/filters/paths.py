"""Filters that look at the files and users of the machine that renders."""

from __future__ import annotations

import codecs
import os
from typing import Any

from natron.render.filters import jinja_filter
from natron.render.filters.text import text_of


@jinja_filter("path_join")
def path_join(*parts: Any, use_posixpath: bool = True) -> str:
    """Join and normalise. A later part never restarts the path, even if it begins with a slash."""
    first, *rest = map(text_of, parts)
    return os.path.normpath(os.path.join(first, *(part.lstrip("/") for part in rest)))


@jinja_filter("which")
def which(exe: str) -> str | None:
    """Where a program is, or None."""
    from natron.host.shell import Shell

    return Shell().which(exe)


@jinja_filter("get_uid")
def get_uid(user: str | None = None) -> int | None:
    """A user's id, or None if there is no such user."""
    import pwd

    try:
        return os.geteuid() if user is None else pwd.getpwnam(user).pw_uid
    except KeyError:
        return None


@jinja_filter("list_files")
def list_files(directory: str) -> list[str]:
    """A folder and everything below it."""
    below = (os.path.join(parent, name) for parent, folders, files in os.walk(directory) for name in folders + files)
    return sorted([directory, *below])


@jinja_filter("is_empty")
def is_empty(filename: str) -> bool:
    """Whether a file exists and has nothing in it."""
    return os.path.exists(filename) and os.path.getsize(filename) == 0


@jinja_filter("is_text_file")
def is_text_file(fp_: str, blocksize: int = 512) -> bool:
    """Whether a file starts as UTF-8 with no NUL."""
    try:
        with open(fp_, "rb") as file:
            return "\0" not in codecs.getincrementaldecoder("utf-8")().decode(file.read(blocksize))
    except (OSError, UnicodeDecodeError):
        return False


@jinja_filter("is_bin_file")
def is_bin_file(path: str) -> bool:
    """Whether a file exists and is not text."""
    return os.path.isfile(path) and not is_text_file(path, 2048)
