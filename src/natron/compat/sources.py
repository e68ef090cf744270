"""Finds the files of users' modules, and runs each once for as long as it stays unchanged."""

from __future__ import annotations

import os
import re
import sys
import threading
import types
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple

from natron.compat.kinds import KINDS
from natron.config import Config

_CLAIM = re.compile(rb"^(?:__virtualname__|__virtual_aliases__)\b.*|^def __virtual__\b.*(?:\n(?:[\s#].*)?)*", re.M)
_QUOTED_NAME = re.compile(rb"""["'](\w+)["']""")


class Folder(NamedTuple):
    path: str
    shown_as: str
    package: str = ""
    """Its import name, if it is part of an extension."""


class Source(NamedTuple):
    """One module: `NAME.py` or `NAME/__init__.py`."""

    kind: str
    stem: str
    folder: Folder
    relative: str

    @property
    def path(self) -> str:
        return os.path.join(self.folder.path, self.relative)

    @property
    def shown_as(self) -> str:
        return f"{self.folder.shown_as}/{self.relative}"

    @property
    def is_package(self) -> bool:
        return "/" in self.relative

    def claims(self) -> frozenset[str] | None:
        """The names that it may load under, judged without running it; None if it can only be its file's."""
        return _claims(self.path, version_of(self.path))


def own_folders(opts: Config, kind: str) -> list[Folder]:
    """Where the user's own modules of a kind are, first choice first."""
    if kind not in KINDS:
        return []
    listed = list(opts.get(KINDS[kind].setting) or ())
    shared = [*(opts.get("module_dirs") or ()), *(opts.get("extension_modules_dirs") or ())]
    below = [os.path.join(parent, name) for parent in shared for name in (kind, f"_{kind}")]
    synced = Folder(os.path.join(opts.paths.extmods, kind), f"salt://_{kind}")
    return [*(Folder(path, path) for path in listed), synced, *(Folder(path, path) for path in below)]


def sources_in(folder: Folder, kind: str) -> Iterator[Source]:
    for name in sorted(os.listdir(folder.path)) if os.path.isdir(folder.path) else ():
        if name.startswith(("_", ".")):
            continue
        if name.endswith(".py"):
            yield Source(kind, name.removesuffix(".py"), folder, name)
        elif os.path.isfile(os.path.join(folder.path, name, "__init__.py")):
            yield Source(kind, name, folder, f"{name}/__init__.py")


def version_of(path: str) -> Hashable:
    """Changes with a file, or with any Python file under a folder."""
    if os.path.isdir(path):
        found = (os.path.join(parent, name) for parent, _, names in os.walk(path) for name in names)
        return frozenset((file, version_of(file)) for file in found if file.endswith(".py"))
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


@lru_cache(maxsize=4096)
def _claims(path: str, version: Hashable) -> frozenset[str] | None:
    try:
        with open(path, "rb") as file:
            text = file.read().removeprefix(b"\xef\xbb\xbf")
    except OSError:
        return None
    if not (claims := _CLAIM.findall(text)):
        return None
    return frozenset(name.decode() for name in _QUOTED_NAME.findall(b"\n".join(claims)))


_lock = threading.RLock()
_modules: dict[tuple[str, str, str], tuple[Hashable, types.ModuleType]] = {}
_library_versions: dict[str, Hashable] = {}


def offer_library(folder: str) -> None:
    """Let modules import from a `_utils` folder, and forget what they imported if it has changed."""
    with _lock:
        if folder not in sys.path:
            sys.path.append(folder)
        version = version_of(folder)
        if _library_versions.setdefault(folder, version) != version:
            _library_versions[folder] = version
            _forget_imports(folder)
            _modules.clear()


def _forget_imports(folder: str) -> None:
    sys.path_importer_cache.pop(folder, None)
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(folder + os.sep):
            del sys.modules[name]


def module_of(source: Source, opts: Config) -> types.ModuleType:
    """Each proxy minion gets its own instance, since proxy modules keep their session in a global."""
    key = (source.kind, source.path, opts["id"] if opts.role == "proxy" else "")
    version = version_of(os.path.dirname(source.path) if source.is_package else source.path)
    with _lock:
        if key not in _modules or _modules[key][0] != version:
            _modules[key] = version, _execute(source)
        return _modules[key][1]


def _execute(source: Source) -> types.ModuleType:
    from natron.compat.dunders import Options, dunders
    from natron.compat.imports import LOADED, install

    install()
    module = types.ModuleType(f"{LOADED}.{source.kind}.{source.stem}")
    module.__dict__.update(dunders(source.kind), __file__=source.path, __package__=source.folder.package)
    if source.is_package:
        module.__path__ = [os.path.dirname(source.path)]
        module.__package__ = module.__name__
        _forget_imports(module.__path__[0])
    with open(source.path, "rb") as file:
        # No bytecode cache: its timestamps miss an edit made within a second.
        code = compile(file.read(), source.path, "exec", dont_inherit=True)
    sys.modules[module.__name__] = module
    siblings = [] if source.folder.package else [source.folder.path]
    sys.path.extend(siblings)
    try:
        exec(code, module.__dict__)
    finally:
        for folder in siblings:
            sys.path.remove(folder)
    if isinstance(defaults := module.__dict__["__opts__"], dict):
        module.__dict__["__opts__"] = Options(defaults)
    return module
