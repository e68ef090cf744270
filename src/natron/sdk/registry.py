"""Finds a built-in plugin from its name alone, importing only the file that holds it."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, TypeVar

from natron.sdk.arguments import Signature

F = TypeVar("F", bound=Callable[..., Any])
_PACKAGE_ROOT = os.path.dirname(os.path.dirname(__file__))


class Plugin:
    """A named function that takes a context first."""

    exclusive = False
    """Whether it runs under the edit lock. For a state the engine takes that, from its plan to its last change."""

    def __init__(
        self, name: str, implementation: Callable[..., Any], out: str | None = None, read_only: bool = False
    ) -> None:
        self.name = name
        self.implementation = implementation
        self.out = out
        self.read_only = read_only

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.name, self.implementation)

    @property
    def has_mod_watch(self) -> bool:
        """Whether it is a user's state with Salt's hook for `watch`."""
        return False

    @property
    def source_text(self) -> str | None:
        """The code of a user's Salt-style module."""
        return None

    @property
    def doc(self) -> str:
        import inspect

        return inspect.getdoc(self.implementation) or ""

    def __call__(self, ctx: Any, /, *args: Any, **kwargs: Any) -> Any:
        values, keywords = self.signature.bind(args, kwargs)
        return self.implementation(ctx, *values, **keywords)


class _ExclusiveFunction(Plugin):
    def __call__(self, ctx: Any, /, *args: Any, **kwargs: Any) -> Any:
        from natron.system.editlock import one_edit

        with ctx.edit_lock.held(), one_edit():
            return super().__call__(ctx, *args, **kwargs)


class Registry:
    """The plugins of one kind.

    `pkg.install` lives in `natron/KIND/pkg.py` or, for a large family, in any file of `natron/KIND/pkg/`;
    there, a file named after the function is tried first.
    """

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._folder = os.path.join(_PACKAGE_ROOT, *kind.split("."))
        self._plugins: dict[str, Plugin] = {}

    def register(
        self, *names: str, out: str | None = None, read_only: bool = False, exclusive: bool = False
    ) -> Callable[[F], F]:
        """Offer the decorated function under each of `names`.

        `out` is its default outputter. `read_only` promises that it changes nothing and runs no command of the
        caller's choosing, which lets `natron check` call it from a template. `exclusive` is for one that reads
        something, changes it and writes it back: no other such function or state runs meanwhile.
        """
        kind = _ExclusiveFunction if exclusive and self.kind != "states" else Plugin

        def decorate(implementation: F) -> F:
            for name in names:
                if name in self._plugins:
                    raise ValueError(f"{name} is already one of the {self.kind}")
                plugin = self._plugins[name] = kind(name, implementation, out, read_only)
                plugin.exclusive = exclusive
            return implementation

        return decorate

    def find(self, name: str) -> Plugin | None:
        if name not in self._plugins:
            family, _, member = name.partition(".")
            for module in self._modules(family, first=member):
                importlib.import_module(module)
                if name in self._plugins:
                    break
        return self._plugins.get(name)

    def families(self) -> list[str]:
        registered = (name.partition(".")[0] for name in self._plugins)
        return sorted({*_module_names(self._folder), *_advertised(self.kind), *registered})

    def names(self, family: str | None = None) -> list[str]:
        """Every name in one family, or in all of them."""
        for each in [family] if family else self.families():
            for module in self._modules(each):
                importlib.import_module(module)
        return sorted(name for name in self._plugins if not family or name.startswith(f"{family}."))

    def _modules(self, family: str, first: str = "") -> Iterator[str]:
        if not family.isidentifier() or family.startswith("_"):
            return
        path, module = os.path.join(self._folder, family), f"natron.{self.kind}.{family}"
        if os.path.isfile(f"{path}.py"):
            yield module
        elif os.path.isdir(path):
            yield module
            for part in sorted(_module_names(path), key=lambda part: (part != first, part)):
                yield f"{module}.{part}"
        yield from _advertised(self.kind).get(family, ())


def _advertised(kind: str) -> dict[str, list[str]]:
    from natron.sdk.entrypoints import advertised

    return advertised(kind)


def _module_names(folder: str) -> list[str]:
    return [name.removesuffix(".py") for name in os.listdir(folder) if name[0] not in "_."]


REGISTRIES = {kind: Registry(kind) for kind in ("modules", "states", "runners", "beacons", "returners")}

function = REGISTRIES["modules"].register
state = REGISTRIES["states"].register
runner = REGISTRIES["runners"].register
beacon = REGISTRIES["beacons"].register
returner = REGISTRIES["returners"].register
