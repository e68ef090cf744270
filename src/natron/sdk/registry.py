"""Finds a built-in plugin from its name alone, importing only the file that holds it."""

from __future__ import annotations

import contextlib
import importlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from natron.sdk.arguments import Signature
from natron.sdk.plan import Resource

if TYPE_CHECKING:
    from natron.sdk.context import ReadContext

    Manages = str | Resource | Sequence[str | Resource] | Callable[[ReadContext, Mapping[str, Any]], Iterable[Resource]]

F = TypeVar("F", bound=Callable[..., Any])
_PKG = "autoremove del_repo get_repo hold install list_pkgs list_repos list_upgrades mod_repo purge refresh_db remove"
ORDERED_BY_SYSTEM = frozenset({"user.add", *(f"pkg.{name}" for name in f"{_PKG} unhold upgrade".split())})
"""The functions whose order of arguments depends on the grain `os_family`. No other call needs to read that table."""
_BUILTIN = "natron.builtin"
_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "builtin")


class Plugin:
    """A named function that takes a context first."""

    exclusive = False
    """Whether it runs under the edit lock. For a state the engine takes that, from its plan to its last change."""
    manages: Manages | None = None

    def __init__(
        self, name: str, implementation: Callable[..., Any], out: str | None = None, read_only: bool = False
    ) -> None:
        self.name = name
        self.implementation = implementation
        self.out = out
        self.read_only = read_only

    @cached_property
    def signature(self) -> Signature:
        types, names = self.implementation.__annotations__, self.implementation.__globals__
        kinds = {key: names.get(text) for key, text in types.items() if isinstance(text, str) and key != "return"}
        if not (groups := {key: kind for key, kind in kinds.items() if hasattr(kind, "is_argument_group")}):
            return Signature(self.name, self.implementation)
        from natron.sdk.groups import GroupedSignature

        return GroupedSignature(self.name, self.implementation, groups)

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
        if args and self.name in ORDERED_BY_SYSTEM:
            from natron.sdk.salt_calls import as_on_system

            args, kwargs = as_on_system(self.name, str(ctx.grains.get("os_family")), args, kwargs)
        values, keywords = self.signature.bind(args, kwargs)
        if hasattr(self.signature, "call"):
            return self.signature.call(ctx, values, keywords)
        return self.implementation(ctx, *values, **keywords)


class _ExclusiveFunction(Plugin):
    def __call__(self, ctx: Any, /, *args: Any, **kwargs: Any) -> Any:
        from natron.host.editlock import one_edit

        with ctx.edit_lock.held(), one_edit():
            return super().__call__(ctx, *args, **kwargs)


class Registry:
    """The plugins of one kind.

    `builtin/index.tsv` gives each family's subject. The subject is one file, or a package with `functions`, `states` or
    `runners` in it. If those are packages too, the file named after the family or the function goes first.
    A subject in one file that is named after its family needs no row.
    """

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._plugins: dict[str, Plugin] = {}

    def register(
        self,
        *names: str,
        out: str | None = None,
        read_only: bool = False,
        exclusive: bool = False,
        manages: Manages | None = None,
    ) -> Callable[[F], F]:
        """Offer the decorated function under each of `names`.

        `out` is its default outputter. `read_only` promises that it changes nothing and runs no command of the
        caller's choosing, which lets `natron check` call it from a template. `exclusive` is for one that reads
        something, changes it and writes it back: no other such function or state runs meanwhile.

        `manages` is what a state manages, whether or not it has anything to change: the kind of the thing that its
        `name` names, a `Resource` or a list of them, or a function from the context and the arguments to its resources.
        """
        kind = _ExclusiveFunction if exclusive and self.kind != "states" else Plugin

        def decorate(implementation: F) -> F:
            for name in names:
                if name in self._plugins:
                    raise ValueError(f"{name} is already one of the {self.kind}")
                plugin = self._plugins[name] = kind(name, implementation, out, read_only)
                plugin.exclusive, plugin.manages = exclusive, manages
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
        for subject in _unlisted_subjects():
            importlib.import_module(f"{_BUILTIN}.{subject}")
        registered = (name.partition(".")[0] for name in self._plugins)
        return sorted({*_index(self.kind), *_advertised(self.kind), *registered})

    def names(self, family: str | None = None) -> list[str]:
        """Every name in one family, or in all of them."""
        for each in [family] if family else self.families():
            for module in self._modules(each):
                importlib.import_module(module)
        return sorted(name for name in self._plugins if not family or name.startswith(f"{family}."))

    def _modules(self, family: str, first: str = "") -> Iterator[str]:
        if not family.isidentifier() or family.startswith("_"):
            return
        if subject := _index(self.kind).get(family):
            part = os.path.join(subject, "functions" if self.kind == "modules" else self.kind)
            place = next(filter(_exists, (f"{part}/{family.removeprefix(f'{subject}_')}", part, subject)))
            yield (module := f"{_BUILTIN}.{place.replace('/', '.')}")
            for name in sorted(_module_names(place), key=lambda name: (name != first, name)):
                yield f"{module}.{name}"
        elif family in _unlisted_subjects():
            yield f"{_BUILTIN}.{family}"
        yield from _advertised(self.kind).get(family, ())


@cache
def _rows() -> list[list[str]]:
    with open(os.path.join(_FOLDER, "index.tsv"), encoding="utf-8") as file:
        return [line.rstrip("\n").split("\t") for line in file]


@cache
def _index(kind: str) -> dict[str, str]:
    """The subject of each family."""
    kinds, *rows = _rows()
    column = kinds.index(kind)
    return {family: row[0] for row in rows if len(row) > column for family in row[column].split()}


def _unlisted_subjects() -> set[str]:
    return set(_module_names("")) - {row[0] for row in _rows()}


def _exists(place: str) -> bool:
    return any(os.path.isfile(os.path.join(_FOLDER, place + ending)) for ending in (".py", "/__init__.py"))


def _advertised(kind: str) -> dict[str, list[str]]:
    from natron.sdk.entrypoints import advertised

    return advertised(kind)


def _module_names(place: str) -> list[str]:
    folder = os.path.join(_FOLDER, place)
    # A folder of old bytecode may lie beside a subject that has become one file.
    names = os.listdir(folder) if os.path.isfile(os.path.join(folder, "__init__.py")) else ()
    return [name.removesuffix(".py") for name in names if name[0] != "_" and "." not in name.removesuffix(".py")]


REGISTRIES = {kind: Registry(kind) for kind in ("modules", "states", "runners", "beacons", "returners")}

function = REGISTRIES["modules"].register
state = REGISTRIES["states"].register
runner = REGISTRIES["runners"].register
beacon = REGISTRIES["beacons"].register
returner = REGISTRIES["returners"].register


def resources_of(ctx: ReadContext, low: Mapping[str, Any]) -> list[Resource]:
    """What a state manages, from its low data alone. Paths are absolute and normal."""
    plugin = REGISTRIES["states"].find(f"{low['state']}.{low['fun']}")
    if plugin is None or (declared := plugin.manages) is None:
        # Nothing is known of it, so `clean` takes no risk.
        found = [Resource("path", str(low["name"]), "needs", drift="never")]
    else:
        given = {
            key: value for part in (plugin.signature.defaults, low) for key, value in part.items() if value is not None
        }
        found = list(declared(ctx, given) if callable(declared) else _filled(declared, given))
    named = [each._replace(name=_normal(each.name)) if each.is_path else each for each in found]
    return [each for each in named if each.name]


def _normal(path: str) -> str:
    from natron.host.files import normal

    return normal(path) if os.path.isabs(path := os.path.expanduser(path)) else ""


def _filled(declared: str | Resource | Sequence[str | Resource], given: Mapping[str, Any]) -> Iterator[Resource]:
    """A resource that is named by an argument which is not given is left out."""
    for each in [declared] if isinstance(declared, str | Resource) else declared:
        resource = Resource(each) if isinstance(each, str) else each
        with contextlib.suppress(KeyError):
            yield resource._replace(name=resource.name.format_map(given))
