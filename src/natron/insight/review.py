"""One compiled set of states under inspection, and the way to report on it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from natron.engine.chunk import Chunk
from natron.engine.keywords import GUARDS
from natron.errors import NatronError, Position
from natron.insight.faults import classify
from natron.insight.findings import Finding, Level, shown_file
from natron.insight.guard import GuardedContext
from natron.insight.unknown import MARK

_CONDITIONS = GUARDS | {"onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all", "prereq"}
_PREAMBLE = re.compile(r"^Rendering SLS '[^']*' failed: ")


def is_conditional(chunk: Chunk) -> bool:
    return any(chunk.low.get(key) is not None for key in _CONDITIONS)


def saltenv_of(chunk: Chunk) -> str:
    return str(chunk.low.get("saltenv") or chunk.low.get("__env__") or "base")


def is_known(value: Any) -> bool:
    """Whether a value is final: no stand-in, and no slot that only a run fills."""
    text = value if isinstance(value, str) else repr(value)
    return MARK not in text and "__slot__:" not in text


class Review:
    """`is_foreign` marks files that are not meant for this minion, whose grains and pillar may not suit them."""

    def __init__(self, ctx: GuardedContext, *, is_foreign: bool = False) -> None:
        self.ctx = ctx
        self.chunks: Sequence[Chunk] = ()
        self.is_foreign = is_foreign

    @cached_property
    def accumulators(self) -> dict[str, dict[str, list[Any]]]:
        """What `file.accumulated` states give the template of each file."""
        found: dict[str, dict[str, list[Any]]] = {}
        for low in (chunk.low for chunk in self.chunks if chunk.function == "file.accumulated"):
            lines = found.setdefault(str(low.get("filename")), {}).setdefault(str(low["name"]), [])
            lines += low["text"] if isinstance(low.get("text"), list) else [low.get("text")]
        return found

    @cached_property
    def alters_data(self) -> bool:
        """Whether a run would change grains or pillar before the templates of later states are rendered."""
        lows = (chunk.low for chunk in self.chunks)
        return any(low["state"] == "grains" or low.get("reload_grains") or low.get("reload_pillar") for low in lows)

    def is_unsure(self, *sources: str) -> bool:
        guard = self.ctx.guard
        return self.is_foreign or guard.lacks_data or not guard.unsure.isdisjoint(sources)

    def flag(
        self,
        rule: str,
        chunk: Chunk,
        message: str,
        *keys: Any,
        hint: str | None = None,
        level: Level = "error",
        by_value: bool = False,
    ) -> None:
        """Report a state, or one of its arguments. `by_value` says that other data might put the fault right."""
        sources = (origin.source.rendered.source for origin in chunk.origins if origin.source.rendered)
        if by_value and self.is_unsure(*sources):
            level = "warning"
        self._add(rule, level, message, chunk.position(*keys), saltenv_of(chunk), hint)

    def add_error(self, error: NatronError, default: str, *, is_unsure: bool = False, saltenv: str = "") -> None:
        sources = [place.file for place in (error.position, *error.chain) if place]
        rule, level = classify(error.message, is_unsure=is_unsure or self.is_unsure(*sources), default=default)
        message = _PREAMBLE.sub("", error.message)
        if level == "warning" and self.is_foreign:
            level, message = "note", f"With this minion's data, which the file is not meant for: {message}"
        self._add(rule, level, message, error.position, saltenv or self.ctx.saltenv, error.hint)

    def position(self, chunk: Chunk) -> Position:
        """Where a state is declared, as a report shows it."""
        position = chunk.position()
        if position is None:
            return Position(str(chunk.low.get("__sls__")))
        return position._replace(file=shown_file(self.ctx, position.file, saltenv_of(chunk)))

    def _add(
        self, rule: str, level: Level, message: str, position: Position | None, saltenv: str, hint: str | None
    ) -> None:
        file, line = (shown_file(self.ctx, position.file, saltenv), position.line) if position else (None, None)
        self.ctx.guard.findings.append(Finding(rule, level, message, file, line, hint))
