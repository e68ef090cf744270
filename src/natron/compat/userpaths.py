"""Lets users' modules import their own helpers, always as the files are now.

Python's bytecode cache judges a file by its size and whole seconds, so it would outlast a quick edit.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Hashable, Sequence
from importlib import machinery
from types import CodeType, ModuleType

lock = threading.RLock()
_versions: dict[str, Hashable] = {}
_libraries: dict[str, Sequence[str]] = {}


class _SourceLoader(machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        """A module that its neighbour imports with a leading dot has the dunders too."""
        package = sys.modules.get(module.__name__.rpartition(".")[0])
        module.__dict__.update(getattr(package, "__dunders__", {}))
        super().exec_module(module)

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def _finder_for(path: str) -> machinery.FileFinder:
    if not any(_is_within(path, folder) for folder in _versions):
        raise ImportError("not a folder of users' modules")
    loaders = (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES), (_SourceLoader, [".py"])
    return machinery.FileFinder(path, *loaders)


def version_of(path: str) -> Hashable:
    """Changes with a file, or with any Python file under a folder."""
    if os.path.isdir(path):
        found = (os.path.join(parent, name) for parent, _, names in os.walk(path) for name in names)
        return frozenset((file, version_of(file)) for file in found if file.endswith(".py"))
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def refresh(folder: str) -> bool:
    """Forget what was imported from a folder if it has changed, and say whether anything was."""
    with lock:
        if _finder_for not in sys.path_hooks:
            sys.path_hooks.insert(0, _finder_for)
        version = version_of(folder)
        if _versions.get(folder) == version:
            return False
        _versions[folder] = version
        return forget(folder)


def offer_libraries(minion: str, folders: Sequence[str]) -> bool:
    """Offer a minion's `_utils` folders in place of those that it had. Say whether an import was forgotten."""
    with lock:
        withdrawn = [folder for folder in _libraries.get(minion, ()) if folder not in folders]
        kept = [path for path in sys.path if path not in withdrawn]
        sys.path[:] = [*kept, *(folder for folder in folders if folder not in kept)]
        _libraries[minion] = folders
        return any([*map(forget, withdrawn), *map(refresh, folders)])


def forget(folder: str) -> bool:
    """Say whether anything besides the plugins themselves had been imported from it."""
    for path in [path for path in list(sys.path_importer_cache) if _is_within(path, folder)]:
        del sys.path_importer_cache[path]
    imported = [name for name, module in list(sys.modules.items()) if _comes_from(module, folder)]
    for name in imported:
        module, (parent, _, last) = sys.modules.pop(name), name.rpartition(".")
        if parent in sys.modules and vars(sys.modules[parent]).get(last) is module:
            delattr(sys.modules[parent], last)
    return bool(imported)


def _comes_from(module: object, folder: str) -> bool:
    spec = getattr(module, "__dict__", {}).get("__spec__")
    return spec is not None and _is_within(str(spec.origin), folder)


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + os.sep)
