"""What the built-in beacons share. Each reads its settings with one function, which is also its `validate`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from natron.errors import did_you_mean
from natron.sdk import ArgumentError, Context
from natron.sdk.registry import beacon

T = TypeVar("T")
Event = dict[str, Any]
Poll = Callable[[Context, T], list[Event]]


def offer(name: str, read: Callable[[dict[str, Any]], T]) -> Callable[[Poll[T]], Poll[T]]:
    """Register `NAME.beacon` and `NAME.validate`. `read` raises ValueError. State between polls is in `ctx.memo`."""

    def settings(config: Any) -> T:
        from natron.builtin.beacons.settings import own_settings

        try:
            return read(own_settings(config))
        except ValueError as error:
            raise ArgumentError(str(error)) from None

    def decorate(poll: Poll[T]) -> Poll[T]:
        @beacon(f"{name}.validate")
        def validate(ctx: Context, config: Any) -> tuple[bool, str]:
            """Check the beacon's settings."""
            try:
                settings(config)
            except ArgumentError as error:
                return False, error.message
            return True, "Valid beacon configuration"

        @beacon(f"{name}.beacon")
        def look(ctx: Context, config: Any) -> list[Event]:
            return poll(ctx, settings(config))

        look.__doc__ = poll.__doc__
        return poll

    return decorate


def only(given: Mapping[str, Any], *known: str) -> None:
    for key in given:
        if key not in known:
            hint = did_you_mean(str(key), known) or f"It takes {', '.join(known)}"
            raise ValueError(f"'{key}' is not one of its settings. {hint}")


def mapping(given: Mapping[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(value := given.get(key), Mapping) or not value:
        raise ValueError(f"It needs '{key}', as a mapping")
    return {str(name): each for name, each in value.items()}


def options_of(name: str, value: Any, *known: str) -> dict[str, Any]:
    if not isinstance(value or {}, Mapping):
        raise ValueError(f"The options of {name} must be a mapping")
    only(value or {}, *known)
    return dict(value or {})


def number(value: Any, what: str) -> float:
    """A number of 0 or more, with or without a percent sign."""
    try:
        if 0 <= (found := float(str(value).strip().removesuffix("%"))) < 1e9:
            return found
    except ValueError:
        pass
    raise ValueError(f"{what} must be a number, not {value!r}")


def percent(given: dict[str, Any]) -> float:
    """The settings of a beacon that has only a threshold."""
    only(given, "percent")
    return number(given.get("percent"), "percent")
