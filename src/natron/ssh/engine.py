"""The archive that a host gets: Natron and its libraries as they are installed here."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import io
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from natron.data.replacing import replacing

_PURE = ("natron", "jinja2", "markupsafe", "yaml", "jmespath", "dateutil", "six", "packaging", "tomli_w", "tomlkit")
_OPTIONAL = ("mako",)
_FOR_HTTP = ("httpx", "httpcore", "h11", "anyio", "idna", "certifi", "typing_extensions")
_NATIVE = ("msgspec", "psutil")
_LEFT_OUT = {"__pycache__", "tests"}


class Engine(NamedTuple):
    archive: bytes
    sha256: str


def current_engine(cache: str) -> Engine:
    """Packed again only when a file has changed."""
    files = sorted([*_files(_PURE + _FOR_HTTP + _OPTIONAL, ""), *_files(_NATIVE, "native/")])
    versions = [(name, (status := os.stat(path)).st_size, status.st_mtime_ns) for name, path in files]
    packed = os.path.join(cache, f"engine-{hashlib.sha256(repr(versions).encode()).hexdigest()[:32]}.zip")
    try:
        with open(packed, "rb") as file:
            checksum, archive = file.read(32), file.read()
    except FileNotFoundError:
        checksum = archive = b""
    if hashlib.sha256(archive).digest() != checksum:
        checksum = hashlib.sha256(archive := zipped(files)).digest()
        with replacing(packed) as new:
            new.write(checksum + archive)
        for older in os.scandir(cache):
            if older.name.startswith("engine-") and older.path != packed:
                with contextlib.suppress(FileNotFoundError):  # Another run may be tidying too.
                    os.unlink(older.path)
    return Engine(archive, checksum.hex())


def zipped(files: Iterable[tuple[str, str]]) -> bytes:
    """With no times in it, the same files give the same bytes on every controller."""
    import zipfile

    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, path in files:
            with open(path, "rb") as file:
                archive.writestr(zipfile.ZipInfo(name), file.read(), zipfile.ZIP_DEFLATED, 3)
    return buffer.getvalue()


def _files(modules: Iterable[str], prefix: str) -> Iterator[tuple[str, str]]:
    for module in modules:
        if (spec := importlib.util.find_spec(module)) is None or spec.origin is None:
            continue
        if not spec.submodule_search_locations:
            yield f"{prefix}{module}.py", spec.origin
            continue
        top = os.path.dirname(spec.origin)
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = [name for name in subfolders if name not in _LEFT_OUT]
            yield from ((f"{prefix}{module}{folder[len(top) :]}/{name}", f"{folder}/{name}") for name in names)
