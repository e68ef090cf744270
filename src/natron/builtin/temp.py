"""Temporary files and folders. Only their owner can read them, and nothing removes them."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator

from natron.sdk import AbsPath, CommandError, Context, function


@contextlib.contextmanager
def _making(parent: str | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CommandError(f"Cannot make anything in {parent or tempfile.gettempdir()}: {error.strerror}") from None


@function("temp.dir")
def folder(ctx: Context, suffix: str = "", prefix: str = "tmp", parent: AbsPath | None = None) -> str:
    """Make an empty folder with a new name, and give its path."""
    with _making(parent):
        return tempfile.mkdtemp(suffix, prefix, parent)


@function("temp.file")
def file(ctx: Context, suffix: str = "", prefix: str = "tmp", parent: AbsPath | None = None) -> str:
    """Make an empty file with a new name, and give its path.

    Example: natron call temp.file suffix=.pem
    """
    with _making(parent):
        descriptor, path = tempfile.mkstemp(suffix, prefix, parent)
    os.close(descriptor)
    return path
