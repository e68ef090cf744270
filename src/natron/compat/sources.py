"""Finds the files of users' modules, and runs each once for as long as it stays unchanged."""

from __future__ import annotations

import os
import re
import sys
import types
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple

from natron.compat import userpaths
from natron.compat.kinds import KINDS
from natron.compat.userpaths import version_of
from natron.config import Config, places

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
    shared = [*opts.module_dirs, *(opts.get("extension_modules_dirs") or ())]
    below = [os.path.join(parent, name) for parent in shared for name in (kind, f"_{kind}")]
    synced = Folder(salts_copy(opts, kind) or os.path.join(opts.paths.extmods, kind), f"salt://_{kind}")
    return [*(Folder(path, path) for path in listed), synced, *(Folder(path, path) for path in below)]


def salts_copy(opts: Config, kind: str) -> str | None:
    """With `inherit`, what Salt has synced serves until Natron's own first sync of that kind."""
    if not opts.inherit or os.path.isdir(os.path.join(opts.paths.extmods, kind)):
        return None
    folder = os.path.join(places.salts_cache(opts, opts.role), "extmods", kind)
    return folder if os.path.isdir(folder) else None


def sources_in(folder: Folder, kind: str) -> Iterator[Source]:
    for name in sorted(os.listdir(folder.path)) if os.path.isdir(folder.path) else ():
        if name.startswith(("_", ".")):
            continue
        if name.endswith(".py"):
            yield Source(kind, name.removesuffix(".py"), folder, name)
        elif os.path.isfile(os.path.join(folder.path, name, "__init__.py")):
            yield Source(kind, name, folder, f"{name}/__init__.py")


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


_modules: dict[tuple[str, str, str], tuple[Hashable, types.ModuleType]] = {}


def prepare_imports(opts: Config) -> None:
    """Let modules import from the `_utils` folders. All are run again if what they imported has changed."""
    folders = [folder.path for folder in own_folders(opts, "utils") if os.path.isdir(folder.path)]
    if userpaths.offer_libraries(_instance(opts), folders):
        _modules.clear()


def prepare_siblings(folder: Folder) -> None:
    """The same for a module's neighbours, which it may import as well."""
    if not folder.package and userpaths.refresh(folder.path):
        for key in [key for key, (_, module) in list(_modules.items()) if str(module.__file__).startswith(folder.path)]:
            _modules.pop(key, None)


def _instance(opts: Config) -> str:
    """Each proxy minion gets its own instance of a module, since proxy modules keep their session in a global."""
    return opts.id if opts.role == "proxy" else ""


def module_of(source: Source, opts: Config) -> types.ModuleType:
    key = (source.kind, source.shown_as, _instance(opts))
    version = source.path, version_of(os.path.dirname(source.path) if source.is_package else source.path)
    with userpaths.lock:
        if key not in _modules or _modules[key][0] != version:
            _modules[key] = version, _execute(source)
        return _modules[key][1]


def _package_of(source: Source) -> str:
    """What `from . import other` starts from. A user's own folder is made into a package for that."""
    from natron.compat.dunders import dunders
    from natron.compat.imports import LOADED

    if source.folder.package:
        return source.folder.package
    name = f"{LOADED}.folder{hash(source.folder.path):x}"
    package = sys.modules.setdefault(name, types.ModuleType(name))
    package.__dict__.update(__path__=[source.folder.path], __dunders__=dunders(source.kind))
    return name


def _execute(source: Source) -> types.ModuleType:
    from natron.compat.dunders import Options, dunders
    from natron.compat.imports import LOADED, install

    install()
    module = types.ModuleType(f"{LOADED}.{source.kind}.{source.stem}")
    module.__dict__.update(dunders(source.kind), __file__=source.path, __package__=_package_of(source))
    if source.is_package:
        module.__path__ = [os.path.dirname(source.path)]
        module.__package__ = module.__name__
        userpaths.forget(module.__path__[0])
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
