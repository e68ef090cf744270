"""Arguments that several built-in plugins take, declared once."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from natron.errors import ArgumentError, did_you_mean
from natron.sdk.arguments import Signature

G = TypeVar("G", bound=type)
DEFAULTS: Any = None
"""For a group that follows a parameter with a default, where Python wants one. A plugin never gets it."""


def argument_group(kind: G) -> G:
    """Mark a class whose arguments are a NamedTuple's fields, or those of `__init__`.

    A plugin's parameter of this type stands for those arguments, in its place, and gets an instance. Those that are
    keyword-only come last. If the first is `ctx`, it is the plugin's context.
    """
    kind.is_argument_group = True  # type: ignore[attr-defined]
    return kind


class _Group(Signature):
    def __init__(self, name: str, kind: Any) -> None:
        super().__init__(name, kind.__new__ if issubclass(kind, tuple) else kind.__init__)
        self.kind = kind
        self.takes_context = bool(self._declared.pop("ctx", None))
        self.parameters, self.positional = list(self._declared), self.positional[self.takes_context :]

    def _annotation(self, parameter: str) -> Any:
        text: Any = self._implementation.__annotations__[parameter]  # A NamedTuple wraps it in a ForwardRef.
        return eval(getattr(text, "__forward_arg__", text), vars(sys.modules[self.kind.__module__]))


class GroupedSignature(Signature):
    """A signature as users see it, with the arguments of each group in place of the parameter that stands for it."""

    def __init__(self, name: str, implementation: Callable[..., Any], kinds: Mapping[str, Any]) -> None:
        super().__init__(name, implementation)
        self._groups = groups = {key: _Group(name, kind) for key, kind in kinds.items()}
        places = {key: each.positional if key in self.positional else each.parameters for key, each in groups.items()}
        self.positional, self.parameters = (
            [each for key in keys for each in places.get(key, [key])] for keys in (self.positional, self.parameters)
        )
        for key, group in groups.items():
            del self._declared[key]
            self.defaults.pop(key, None)
            self._declared |= group._declared
            self.defaults |= group.defaults
            self.parameters += [each for each in group.parameters if each not in self.parameters]
            self.takes_more_kwargs |= group.takes_more_kwargs
        self.required = [parameter for parameter in self.parameters if parameter not in self.defaults]

    @property
    def further(self) -> Collection[str]:
        taker = next((each for each in self._groups.values() if each.takes_more_kwargs), None)
        return taker.further if taker else super().further

    def _annotation(self, parameter: str) -> Any:
        owner = next((each for each in self._groups.values() if parameter in each._declared.values()), None)
        return owner._annotation(parameter) if owner else super()._annotation(parameter)

    def call(self, ctx: Any, values: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        """Call the plugin with what `bind` gave, each group being made from its own arguments."""
        leading, named = (values, ()) if self.takes_more_args else ((), values)  # Groups then follow the `*args`.
        given = {self._declared[key]: value for key, value in zip(self.positional, named, strict=False)} | {**keywords}
        others, made = [key for key in given if key not in self._declared.values()], {}
        for parameter, group in self._groups.items():
            keys = [*group._declared.values(), *(others if group.takes_more_kwargs else ())]
            own = {key: given.pop(key) for key in keys if key in given}
            made[parameter] = group.kind(ctx, **own) if group.takes_context else group.kind(**own)
        for key in made.keys() & given:
            raise ArgumentError(f"{self.name} has no argument '{key}'", hint=did_you_mean(key, self.parameters))
        return self._implementation(ctx, *leading, **given, **made)
