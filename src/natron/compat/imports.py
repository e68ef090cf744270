"""Answers `import salt.*`, once a user's module is about to run. No package named salt exists on disk."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from natron.compat.logger import install_logger
from natron.compat.missing import Missing, can_wait, complaint, forget_stand_ins
from natron.compat.provided import FAMILIES, Origin, alias_of, family_of, packages, plugin_name, provided
from natron.compat.scope import current, serving
from natron.sdk.context import Context
from natron.sdk.registry import REGISTRIES

LOADED = "salt.loaded.ext"
"""The prefix of users' modules, as in Salt, since logging settings name it."""


def install() -> None:
    """Call before each file of a user's runs."""
    forget_stand_ins()
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
        install_logger()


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
        is_provided = _is_provided(name)
        if not is_provided and not can_wait(sys._getframe(1)):
            raise ModuleNotFoundError(complaint(name), name=name)
        return ModuleSpec(name, self, loader_state=is_provided, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> Missing | None:
        return None if spec.loader_state else Missing(spec.name)

    def exec_module(self, module: ModuleType | Missing) -> None:
        if isinstance(module, Missing):
            return
        if target := alias_of(module.__name__):
            sys.modules[module.__name__] = importlib.import_module(target)
        else:
            module.__dict__["__getattr__"] = partial(_attribute, module)


_FINDER = _Finder()


def _is_provided(name: str) -> bool:
    parent, _, last = name.rpartition(".")
    if parent in FAMILIES:
        kind, family = parent.removeprefix("salt."), family_of(last)
        return family in REGISTRIES[kind].families() or bool(current().catalog.own_names(kind, family))
    if library := alias_of(name):
        try:
            return library in sys.modules or importlib.util.find_spec(library) is not None
        except ImportError:
            return False
    return name in packages() or f"{LOADED}.".startswith(f"{name}.")


def _attribute(module: ModuleType, name: str) -> Any:
    full_name, names = f"{module.__name__}.{name}", provided().get(module.__name__, {})
    if name in names:
        setattr(module, name, value := _value(name, names[name]))
        return value
    parent, _, last = module.__name__.rpartition(".")
    if parent in FAMILIES:
        if (found := _of_a_family(parent.removeprefix("salt."), last, name)) is not None:
            return found
    elif name == "__all__":
        return list(names)
    elif not name.startswith("__") and _is_provided(full_name):
        # Salt has imported most of itself by the time it runs a module, and modules rely on that.
        return importlib.import_module(full_name)
    if not name.startswith("__") and can_wait(sys._getframe(1)):
        return Missing(full_name)
    raise AttributeError(complaint(full_name))


def _of_a_family(kind: str, file: str, name: str) -> Any:
    from natron.compat.shims import runtime

    if name == "__all__":
        return [each.partition(".")[2] for each in current().catalog.names(kind, family_of(file))]
    if name == "__virtual__":
        return lambda: family_of(file)
    return runtime.built_in(kind, plugin_name(file, name)) if name == "__validate__" or name[:2] != "__" else None


def _value(name: str, origin: Origin) -> Any:
    from natron.compat.dunders import exposed

    source, _, within = origin.source.partition(":")
    if source == "python":
        return getattr(importlib.import_module(within), origin.name)
    if source == "modules":
        return _shim("runtime").calling(f"{within}.{origin.name}")
    if source == "serializers":
        return _shim("runtime").serializer(origin.name, name)
    if source == "renderers":
        return _shim("templates").renderer(origin.name)
    if source == "filters":
        from natron.render.jinja.library import FILTERS  # type: ignore[attr-defined]

        return exposed(FILTERS[origin.name])
    return getattr(_shim(source), origin.name)


def _shim(name: str) -> ModuleType:
    return importlib.import_module(f".{name}", "natron.compat.shims")
