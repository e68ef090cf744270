"""What the built-in returners share. Each takes many records at once, and says which it will never take."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from natron.sdk import CommandError, Context
from natron.sdk.registry import returner

Record = dict[str, Any]
Verdicts = Iterable[str | None]
"""For each record in turn, None if it was taken, or why it never will be. A fault that may pass is raised.

They may end early, which leaves the other records for the next call.
"""
Send = Callable[[Context, list[Record]], Verdicts]

BULK: dict[Callable[..., Any], Send] = {}
"""The many-record form of each built-in `returner` and `event_return`."""


def offer(name: str, summary: str, returns: Send, events: Send) -> None:
    """Register `NAME.returner` and `NAME.event_return`, under the names by which users' code calls them."""

    def one_return(ctx: Context, ret: Any) -> None:
        _send_all(returns, ctx, [ret])

    def event_return(ctx: Context, events_: Any) -> None:
        _send_all(events, ctx, list(events_))

    for member, function, send in (("returner", one_return, returns), ("event_return", event_return, events)):
        function.__doc__ = summary
        BULK[returner(f"{name}.{member}")(function)] = send


def settings(ctx: Context, record: Record, *sections: str) -> dict[str, Any]:
    """A returner's settings, written `SECTION.key` or nested. A job's `ret_config` and `ret_kwargs` override them."""
    sources: list[Mapping[str, Any]] = [ctx.opts] if ctx.opts.role == "master" else [ctx.pillar, ctx.grains, ctx.opts]

    def under(*names: str) -> dict[str, Any]:
        return {key: value for name in names for source in sources for key, value in _section(source, name).items()}

    found = under(*sections)
    if alternative := record.get("ret_config"):
        if not (overrides := under(*(f"{alternative}.{name}" for name in sections))):
            raise CommandError(f"There are no settings {alternative}.{sections[-1]}, which the job's ret_config names")
        found |= overrides
    found = {key: ctx.call("sdb.get", each) if str(each).startswith("sdb://") else each for key, each in found.items()}
    return found | dict(record.get("ret_kwargs") or {})


def _section(source: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Any dot of a setting's name may be written as a level of nesting."""
    found: dict[str, Any] = {}
    for key in (each for each in source if isinstance(each, str)):
        if key.startswith(f"{name}."):
            found[key.removeprefix(f"{name}.")] = source[key]
        elif (key == name or name.startswith(f"{key}.")) and isinstance(nested := source[key], Mapping):
            found = (dict(nested) if key == name else _section(nested, name.removeprefix(f"{key}."))) | found
    return found


def public(record: Record) -> Record:
    """Without `ret_kwargs`, which may hold a password."""
    return {key: value for key, value in record.items() if key != "ret_kwargs"}


def plain(value: Any, text: Callable[[str], str] = str) -> Any:
    """A value that strict JSON can hold. `text` is applied to every string."""
    if isinstance(value, Mapping):
        return {str(plain(key, text)): plain(item, text) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, text) for item in value]
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raw = value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")
    return text(raw.decode(errors="backslashreplace"))


def as_json(value: Any) -> str:
    """One line of ASCII."""
    return json.dumps(plain(value))


def _send_all(send: Send, ctx: Context, records: list[Record]) -> None:
    verdicts: list[str | None] = []
    while len(verdicts) < len(records):
        verdicts += send(ctx, records[len(verdicts) :])
    if any(verdicts):
        raise CommandError("; ".join(dict.fromkeys(filter(None, verdicts))))
