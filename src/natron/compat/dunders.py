"""`__salt__`, `__opts__` and their kin. Each looks up the current job on every use, so jobs never mix."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

from natron.compat.faults import as_salt_errors
from natron.compat.scope import current
from natron.engine import keywords
from natron.sdk.catalog import BoundFunctions
from natron.sdk.context import Context

ENGINE_KEYWORDS = keywords.INTERNAL | keywords.RELOADS | {"sfun", "failhard", "parallel", "fire_event", "retry"}
"""Keys of a state's low data that are not arguments of its function."""
STATE_KEYWORDS = keywords.INTERNAL | keywords.OPTIONS - {"test"}
"""Those that any state may be given."""


class Data(MutableMapping[Any, Any]):
    """A mapping of the current job."""

    def __init__(self, of: Callable[[Context], Any]) -> None:
        self._of = of

    def value(self) -> Any:
        return self._of(current())

    def __getitem__(self, key: Any) -> Any:
        return self.value()[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.value()[key] = value

    def __delitem__(self, key: Any) -> None:
        del self.value()[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __bool__(self) -> bool:
        return bool(self.value())

    def __repr__(self) -> str:
        return repr(self.copy())

    def __or__(self, other: Mapping[Any, Any]) -> dict[Any, Any]:
        return {**self, **other}

    def copy(self) -> dict[Any, Any]:
        return dict(self)

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[Any, Any]:
        return copy.deepcopy(self.copy(), memo)


class Options(Data):
    """`__opts__`, over the defaults that a module declares. As in Salt, it also holds the grains and the pillar."""

    def __init__(self, defaults: Mapping[str, Any] | None = None) -> None:
        super().__init__(lambda ctx: ctx.opts)
        self._defaults = defaults or {}

    def __getitem__(self, key: Any) -> Any:
        ctx = current()
        if key in ("grains", "pillar") and (ctx.opts.role != "master" or ctx.opts.get("minion_id")):
            # Modules take these for the real dictionaries that `__grains__` and `__pillar__` are not.
            return dict(ctx.grains) if key == "grains" else ctx.pillar
        if key == "test":
            return ctx.test
        return ctx.opts[key] if key in ctx.opts else self._defaults[key]

    def __iter__(self) -> Iterator[Any]:
        return iter({**self._defaults, **self.value(), "test": None})


class Functions(Mapping[str, Callable[..., Any]]):
    """The current job's plugins of one kind, as `__salt__['a.b']` or `__salt__.a.b`."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def value(self) -> Functions:
        return self

    def __getitem__(self, name: str) -> Callable[..., Any]:
        ctx = current()
        function = BoundFunctions(ctx, self._kind)[name]
        return exposed(functools.partial(run_state, ctx, name) if self._kind == "states" else function)

    def __getattr__(self, family: str) -> _Family:
        if family.startswith("_"):
            raise AttributeError(family)
        return _Family(self, family)

    def __contains__(self, name: object) -> bool:
        return name in BoundFunctions(current(), self._kind)

    def __iter__(self) -> Iterator[str]:
        return iter(BoundFunctions(current(), self._kind))

    def __len__(self) -> int:
        return len(BoundFunctions(current(), self._kind))

    def __bool__(self) -> bool:
        return True


class _Family:
    def __init__(self, functions: Functions, name: str) -> None:
        self._functions = functions
        self._name = name

    def __getattr__(self, member: str) -> Callable[..., Any]:
        try:
            return self._functions[f"{self._name}.{member}"]
        except KeyError as error:
            raise AttributeError(str(error)) from None


class ProxyFunctions(Functions):
    """`__proxy__`. The functions of the device's own type run on its session."""

    def __getitem__(self, name: str) -> Callable[..., Any]:
        with as_salt_errors():
            found = self._on_session(name)
        return exposed(found) if found else super().__getitem__(name)

    def __contains__(self, name: object) -> bool:
        return bool(self._on_session(str(name))) or super().__contains__(name)

    def _on_session(self, name: str) -> Callable[..., Any] | None:
        ctx = current()
        return ctx.device and ctx.device.function(ctx, name)


class _Serializers(Functions):
    """Users' own, then the built-in formats."""

    def __getitem__(self, name: str) -> Callable[..., Any]:
        from natron.data import serializers

        format, _, verb = name.partition(".")
        if name in self or verb not in ("serialize", "deserialize"):
            return super().__getitem__(name)
        return exposed(functools.partial(getattr(serializers, verb), format))


class _Utils(Functions):
    """Users' `_utils`, then the `salt.utils` modules that Natron provides."""

    def __getitem__(self, name: str) -> Callable[..., Any]:
        return super().__getitem__(name) if super().__contains__(name) else _provided(name) or super().__getitem__(name)

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or _provided(str(name)) is not None


class _JobEvents:
    """`__jid_event__`, through which a runner tells how it is getting on."""

    def fire_event(self, data: Any, tag: str) -> bool:
        ctx = current()
        exposed(ctx.fleet.request)("events.publish", tag=f"salt/run/{ctx.job.jid}/{tag}", data=data)
        return True


def _provided(name: str) -> Callable[..., Any] | None:
    import importlib

    module, _, member = name.partition(".")
    try:
        return getattr(importlib.import_module(f"salt.utils.{module}"), member, None)
    except ImportError:
        return None


def exposed(function: Callable[..., Any]) -> Callable[..., Any]:
    """One of Natron's functions as a user's module expects it: raising Salt's errors, and deaf to `__pub_` keywords."""

    def call(*args: Any, **kwargs: Any) -> Any:
        named = {key: plain(value) for key, value in kwargs.items() if not key.startswith("__pub_")}
        with as_salt_errors():
            return function(*map(plain, args), **named)

    return call


def run_state(ctx: Context, function: str, /, name: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
    from natron.engine import single
    from natron.sdk.salt_calls import by_name

    order = ctx.catalog.get("states", function).signature.by_position(is_state=True)
    kwargs = by_name(function, ["name", *order[1:]], [name, *args], kwargs)
    kwargs.pop("name", None)
    arguments = {key: value for key, value in kwargs.items() if key not in ENGINE_KEYWORDS and key[:2] != "__"}
    return single.run_state(ctx, function, name, **arguments)


def plain(value: Any, depth: int = 3) -> Any:
    """`value` with real dictionaries in place of dunders, which mean nothing once their job is over."""
    if isinstance(value, Data):
        return value.copy()
    if depth and type(value) is dict and any(plain(item, depth - 1) is not item for item in value.values()):
        return {key: plain(item, depth - 1) for key, item in value.items()}
    if depth and type(value) in (list, tuple) and any(plain(item, depth - 1) is not item for item in value):
        return type(value)(plain(item, depth - 1) for item in value)
    return value


def dunders(kind: str) -> dict[str, Any]:
    """The globals of a module of one kind."""
    return {
        "__salt__": Functions("runners" if kind == "runners" else "modules"),
        "__opts__": Options(),
        "__grains__": Data(lambda ctx: ctx.grains),
        "__pillar__": Data(lambda ctx: ctx.pillar),
        "__context__": Data(lambda ctx: ctx.device.memo if kind == "proxy" and ctx.device else ctx.memo),
        "__low__": Data(lambda ctx: ctx.state.low if ctx.state else {}),
        "__running__": Data(lambda ctx: ctx.state.results if ctx.state else {}),
        "__salt_system_encoding__": "utf-8",
        "__utils__": _Utils("utils"),
        "__states__": Functions("states"),
        "__runners__": Functions("runners"),
        "__runner__": Functions("runners"),
        "__ret__": Functions("returners"),
        "__proxy__": ProxyFunctions("proxy"),
        "__serializers__": _Serializers("serializers"),
        **({"__jid_event__": _JobEvents()} if kind == "runners" else {}),
    }


def __getattr__(name: str) -> Any:
    """Modules reach another's dunders as `sys.modules[__salt__["test.ping"].__module__].__context__`, which is here."""
    if name in (found := dunders("modules")):
        return found[name]
    raise AttributeError(name)
