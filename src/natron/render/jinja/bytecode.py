"""Compiles each template once: the code is kept in memory, and on disk for the next process."""

from __future__ import annotations

import contextlib
import hashlib
import marshal
import os
import sys
from types import CodeType
from typing import TYPE_CHECKING

import jinja2

import natron

if TYPE_CHECKING:
    from natron.render.jinja.environment import Environment

FORMAT = 2
MAX_IN_MEMORY = 2048
MAX_ON_DISK = 8192
_VERSIONS = f"{FORMAT} {natron.__version__} {jinja2.__version__} {sys.implementation.cache_tag}"
_in_memory: dict[tuple[str, str, str], CodeType] = {}


def compiled(environment: Environment, text: str, name: str) -> CodeType:
    key = f"{environment.flavour} {environment.needs_lines(name)}", name, text
    if (code := _in_memory.get(key)) is None:
        digest = hashlib.sha256("\0".join((_VERSIONS, *key)).encode(errors="surrogatepass")).hexdigest()
        path = os.path.join(environment.scope.opts.paths.cache, "jinja", digest)
        # A name in angle brackets is inline text, which may hold a rendered secret: it stays off the disk.
        is_file = not name.startswith("<")
        if (code := _read(path) if is_file else None) is None:
            code = environment.compile(text, name, name)
            if is_file:
                _write(path, code)
        if len(_in_memory) >= MAX_IN_MEMORY:
            _in_memory.clear()
        _in_memory[key] = code
    return code


def _read(path: str) -> CodeType | None:
    try:
        with open(path, "rb") as file:
            checksum, content = file.read(32), file.read()
    except OSError:
        return None
    return marshal.loads(content) if hashlib.sha256(content).digest() == checksum else None


def _write(path: str, code: CodeType) -> None:
    """The checksum stands in for an atomic write. A cache that cannot be written only costs time."""
    content = marshal.dumps(code)
    folder = os.path.dirname(path)
    with contextlib.suppress(OSError):
        os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
        os.makedirs(folder, mode=0o700, exist_ok=True)
        if path.endswith("00"):  # One write in 256 looks at the bound.
            _prune(folder)
        with open(path, "wb") as file:
            file.write(hashlib.sha256(content).digest() + content)


def _prune(folder: str) -> None:
    with os.scandir(folder) as entries:
        newest_first = sorted(entries, key=lambda entry: -entry.stat().st_mtime)
    for entry in newest_first[MAX_ON_DISK:]:
        os.unlink(entry.path)
