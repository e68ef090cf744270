"""Answers `import salt.*`, once a user's module is about to run. No package named salt exists on disk."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from natron.compat.provided import ALIASES, FORMATS, PROVIDED
from natron.compat.scope import current, serving
from natron.sdk.context import Context
from natron.sdk.registry import REGISTRIES

LOADED = "salt.loaded.ext"
"""The prefix of users' modules, as in Salt, since logging settings name it."""
_FAMILIES = ("salt.modules", "salt.states")
_FILE_NAMES = {"cmdmod": "cmd", "aptpkg": "pkg", "yumpkg": "pkg", "sysmod": "sys", "logmod": "log", "useradd": "user"}
_PACKAGES = {name.rsplit(".", cut)[0] for name in (*PROVIDED, *ALIASES, LOADED) for cut in range(4)} | {*_FAMILIES}
_SEE = "docs/how-to/plugins.md lists what is"


def install() -> None:
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


@contextlib.contextmanager
def salt_library(ctx: Context) -> Iterator[None]:
    """Inside, code that is not a module, such as a Python SLS, may import `salt.*`."""
    install()
    with serving(ctx):
        yield


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "salt" or (name.startswith(f"{LOADED}.") and path):
            return None
        if not _is_provided(name):
            raise ModuleNotFoundError(f"{name} is not provided by Natron; {_SEE}", name=name)
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if target := _alias(module.__name__):
            sys.modules[module.__name__] = importlib.import_module(target)
            return
        names = PROVIDED.get(module.__name__, ("", ""))[1].split()
        module.__dict__.update(
            __getattr__=partial(_attribute, module), __all__=[name.partition("=")[0] for name in names]
        )


_FINDER = _Finder()


def _alias(name: str) -> str | None:
    for prefix, library in ALIASES.items():
        if name == prefix or name.startswith(f"{prefix}."):
            return library + name.removeprefix(prefix)
    return None


def _is_provided(name: str) -> bool:
    parent, _, last = name.rpartition(".")
    if parent in _FAMILIES:
        kind, family = parent.removeprefix("salt."), _FILE_NAMES.get(last, last)
        return family in REGISTRIES[kind].families() or any(
            each.startswith(f"{family}.") for each in current().catalog.names(kind)
        )
    return name in _PACKAGES or bool(_alias(name)) or (parent == "salt.serializers" and last in FORMATS)


def _attribute(module: ModuleType, name: str) -> Any:
    parent, _, last = module.__name__.rpartition(".")
    shim, names = PROVIDED.get(module.__name__, ("", ""))
    for entry in names.split():
        if entry.partition("=")[0] == name:
            value = getattr(importlib.import_module(f".{shim}", "natron.compat.shims"), entry.rpartition("=")[2])
            setattr(module, name, value)
            return value
    if not name.startswith("__"):
        from natron.compat.shims import runtime

        if parent in _FAMILIES:
            family = _FILE_NAMES.get(last, last)
            if function := runtime.built_in(parent.removeprefix("salt."), f"{family}.{name.removesuffix('_')}"):
                return function
        elif parent == "salt.serializers" and name in ("serialize", "deserialize", "available"):
            return runtime.serializer(last, name)
        elif _is_provided(f"{module.__name__}.{name}"):
            # Salt has imported most of itself by the time it runs a module, and modules rely on that.
            return importlib.import_module(f"{module.__name__}.{name}")
    raise AttributeError(f"{module.__name__}.{name} is not provided by Natron; {_SEE}")
