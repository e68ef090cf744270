"""One compiled set of states under inspection, and the way to report on it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from natron.config.files import read_text
from natron.engine.chunk import Chunk
from natron.engine.keywords import GUARDS
from natron.errors import NatronError, Position
from natron.render.document import Rendered
from natron.review.faults import classify
from natron.review.findings import Finding, Level, local_file, shown_file
from natron.review.guard import GuardedContext
from natron.review.numbers import Misread, misread_numbers
from natron.review.unknown import MARK

_CONDITIONS = GUARDS | {"onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all", "prereq"}
_JINJA = re.compile(r"\{[{%]")


def is_conditional(chunk: Chunk) -> bool:
    return any(chunk.low.get(key) is not None for key in _CONDITIONS)


def saltenv_of(chunk: Chunk) -> str:
    return str(chunk.low.get("saltenv") or chunk.low.get("__env__") or "base")


def is_known(value: Any) -> bool:
    """Whether a value is final: no stand-in, and no slot that only a run fills."""
    text = value if isinstance(value, str) else repr(value)
    return MARK not in text.upper() and "__slot__:" not in text


class Review:
    """`is_foreign` marks files that are not meant for this minion, whose grains and pillar may not suit them.

    `doubt` is the level of a fault in a value or a template that other data might put right.
    """

    def __init__(self, ctx: GuardedContext, *, is_foreign: bool = False, doubt: Level = "warning") -> None:
        self._doubt = doubt
        self._misread: dict[Rendered, dict[Any, list[Misread]]] = {}
        self.ctx = ctx
        self.chunks: Sequence[Chunk] = ()
        self.is_foreign = is_foreign
        self.errors: list[tuple[NatronError, Finding]] = []
        """The findings that came from errors, each with its error."""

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
        is_own: bool = False,
    ) -> None:
        """Report a state, or one of its arguments.

        `by_value` says that other data might put the fault right, and `is_own` that it lies in that argument alone.
        """
        sources = (origin.source.rendered.source for origin in chunk.origins if origin.source.rendered)
        if by_value and self.is_unsure(*sources) and not (is_own and self._is_spelt_out(chunk, *keys)):
            level = self._doubt
        self.add(rule, level, message, chunk.position(*keys), saltenv_of(chunk), hint)

    def add_error(self, error: NatronError, default: str, *, is_unsure: bool = False, saltenv: str = "") -> None:
        sources = [place.file for place in (error.position, *error.chain) if place]
        rule, level = classify(error, is_unsure=is_unsure or self.is_unsure(*sources), default=default)
        message = error.message.removeprefix(error.preamble)
        if level == "warning" and error.code == "yaml" and self._is_plain(error.position, saltenv):
            level = "error"
        if level == "warning" and self.is_foreign:
            level, message = "note", f"With this minion's data, which the file is not meant for: {message}"
        if level == "warning" and rule == "render-error":
            level = self._doubt
        self.add(rule, level, message, error.position, saltenv or self.ctx.saltenv, error.hint)
        self.errors.append((error, self.ctx.guard.findings[-1]))

    def text_of(self, chunk: Chunk) -> str:
        """That of the file which declares a state."""
        return self._lines(chunk.position(), saltenv_of(chunk))[0]

    def misread_under(self, rendered: Rendered, keys: tuple[Any, ...]) -> list[Misread]:
        """The misread numbers in one declaration of a file."""
        if rendered not in self._misread:
            by_id = self._misread[rendered] = {}
            for each in misread_numbers(rendered.parsed_text):
                by_id.setdefault(each.keys[:1], []).append(each)
        written = tuple(map(str, keys))
        return [each for each in self._misread[rendered].get(written[:1], ()) if each.keys[: len(keys)] == written]

    def _is_spelt_out(self, chunk: Chunk, key: str) -> bool:
        """Whether an argument's value stands in the file as it is, so that no data went into it."""
        value, position = chunk.low[key], chunk.position(key)
        line = self._lines(position, saltenv_of(chunk))[1]
        return isinstance(value, str | int) and f"{key}:" in line and str(value) in line and "{" not in line

    def _is_plain(self, position: Position | None, saltenv: str) -> bool:
        """Whether a fault in YAML is there whatever the data: in a file with no Jinja, or a line that a tab indents."""
        text, line = self._lines(position, saltenv or self.ctx.saltenv)
        return bool(text) and (not _JINJA.search(text) or (line.startswith("\t") and not _JINJA.search(line)))

    def _lines(self, position: Position | None, saltenv: str) -> tuple[str, str]:
        """The text of a position's file, and of its line."""
        path = position and local_file(self.ctx, position.file, saltenv)
        text, number = (path and read_text(path)) or "", (position and position.line) or 0
        return text, "".join(text.split("\n")[number - 1 : number])

    def position(self, chunk: Chunk, argument: str | None = None) -> Position:
        """Where a state or one of its arguments is declared, as a report shows it."""
        position = chunk.position(argument)
        if position is None:
            return Position(str(chunk.low.get("__sls__")))
        return position._replace(file=shown_file(self.ctx, position.file, saltenv_of(chunk)))

    def add(
        self, rule: str, level: Level, message: str, position: Position | None, saltenv: str, hint: str | None
    ) -> None:
        file, line = (shown_file(self.ctx, position.file, saltenv), position.line) if position else (None, None)
        if MARK in message.upper():
            rule, level, message, hint = "not-run", "note", "This was not checked, as it needs what was not run", None
        self.ctx.guard.findings.append(Finding(rule, level, message, file, line, hint))
