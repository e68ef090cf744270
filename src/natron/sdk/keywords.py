"""For plugins that take a shared set of keywords, such as a login, through `**kwargs`."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from natron.errors import did_you_mean
from natron.sdk import ArgumentError, ReadContext
from natron.sdk.context import Context, with_full_context
from natron.sdk.registry import REGISTRIES


def known_only(ctx: ReadContext, given: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """The known keywords that have a value. Any other is an unknown argument, as it would be to a plain signature."""
    for key in given:
        if key in known or key.startswith("__"):
            continue
        if ctx.state is None:
            raise ArgumentError(f"There is no argument '{key}'", hint=did_you_mean(key, known))
        ctx.state.unknown_argument(key, list(known))
    return {key: value for key, value in given.items() if key in known and value is not None}


@with_full_context
def setting(ctx: Context, key: str) -> Any:
    """A value from the config, grains or pillar, or None. An `sdb://` one may come from a user's module."""
    value = REGISTRIES["modules"].find("config.option")(ctx, key)  # type: ignore[misc]
    return None if value == "" else value
