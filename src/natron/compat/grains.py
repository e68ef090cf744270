"""Collects the grains of users' `_grains` modules."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from natron.compat.dunders import ProxyFunctions
from natron.compat.plugins import UserFunction
from natron.errors import NatronError
from natron.sdk.context import Context

log = logging.getLogger(__name__)


def custom_grains(
    ctx: Context, names: Sequence[str], below: Mapping[str, Any]
) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each function's file and grains. One that fails costs only its own grains, and says why in `_errors`."""
    errors = []
    for name in names:
        plugin = ctx.catalog.get("grains", name)
        assert isinstance(plugin, UserFunction)
        arguments: dict[str, Any] = {}
        if "grains" in plugin.signature.parameters:
            arguments["grains"] = dict(below)
        if "proxy" in plugin.signature.parameters:
            arguments["proxy"] = ProxyFunctions("proxy") if ctx.device and ctx.device.has_logged_in else None
        try:
            with ctx.keeping_retcode():
                values = plugin(ctx, **arguments)
        except NatronError as error:
            errors.append(f"The grains of {name} are missing: {error}")
            log.error("%s", errors[-1])
            continue
        if isinstance(values, Mapping):
            yield plugin.source.shown_as, values
        elif values is not None:
            log.warning("%s: %s gave no grains, as it returned no dictionary", plugin.source.shown_as, name)
    if errors:
        yield "users' grain modules", {"_errors": ctx.secrets.redact(errors)}
