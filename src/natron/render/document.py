"""One text on its way through a pipeline, and the way back from its data to its source lines."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any

from natron.data.yamlio import Outline, outline_yaml
from natron.errors import Position, RenderError

if TYPE_CHECKING:
    from natron.render.pipeline import Stage
    from natron.render.renderer import Renderer

_HEAD = 8192
Mark = tuple[str, int, bool]
"""Where a piece of output came from: the file, the line, and whether the piece is the template's own text."""


def decode(text: str | bytes, source: str) -> str:
    """The text of a UTF-8 file."""
    try:
        return text if isinstance(text, str) else text.decode()
    except UnicodeDecodeError as error:
        position = Position(source, error.object.count(b"\n", 0, error.start) + 1)
        raise RenderError(
            "The file is not UTF-8 text", position=position, hint="Save it as UTF-8", code="syntax"
        ) from None


def is_no_template(stream: IO[bytes], engine: str) -> bool:
    """Whether a file that is not UTF-8 is copied as it is: binary data, or text that has no tags to fill."""
    head = stream.read(_HEAD)
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head, final=len(head) < _HEAD)
    except UnicodeDecodeError:
        is_wide_text = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if not is_wide_text and any(byte < 7 or 13 < byte < 27 for byte in head):
            return True
        text = (head + stream.read()).replace(b"\0", b"")
        return engine == "jinja" and not any(start in text for start in (b"{{", b"{%", b"{#"))
    return False


class LineMap:
    """The template line behind each line of output. Rendering only notes the pieces; the map is built on demand."""

    def __init__(self, pieces: Sequence[str], marks: Sequence[Mark]) -> None:
        self.pieces = pieces
        self._marks = marks

    def position(self, line: int) -> Position:
        return self._positions[min(line, len(self._positions)) - 1]

    @cached_property
    def _positions(self) -> list[Position]:
        """A line belongs to whatever wrote its first visible character."""
        positions: list[Position] = []
        is_settled = False
        for piece, (file, first, is_literal) in zip(self.pieces, self._marks, strict=True):
            for index, part in enumerate(piece.split("\n")):
                here = Position(file, first + index if is_literal else first)
                if index or not positions:
                    positions.append(here)
                    is_settled = False
                if not is_settled and part.strip():
                    positions[-1], is_settled = here, True
        return positions


class Document:
    """What the stages of one pipeline share."""

    def __init__(
        self,
        renderer: Renderer,
        source: str,
        path: str | None,
        saltenv: str,
        variables: dict[str, Any],
        *,
        is_sls: bool = False,
        first_line: int = 1,
    ) -> None:
        self.renderer = renderer
        self.scope = renderer.scope
        self.source = source
        self.path = path
        self.saltenv = saltenv
        self.variables = variables
        self.is_sls = is_sls
        self.first_line = first_line
        """The line of the file on which the text starts: 2 after a shebang."""
        self.stage_names: list[str] = []
        self.line_maps: list[LineMap] = []
        self.lines_are_known = True
        self.parsed_text: str | None = None
        """The YAML or JSON that the data was read from."""
        self.written_ids: dict[Any, Any] = {}
        """For each state that a stage has renamed, its ID in that text."""

    def plan(self, stages: list[Stage]) -> list[Stage]:
        self.stage_names = [stage.name for stage in stages]
        return stages

    def position(self, line: int | None) -> Position:
        """The source of a line of the text as it now stands."""
        if line is None or not self.lines_are_known:
            return Position(self.source)
        for line_map in reversed(self.line_maps):
            found = line_map.position(line)
            if found.file != self.source or found.line is None:
                return found
            line = found.line
        return Position(self.source, line + self.first_line - 1)

    def position_of(self, keys: Sequence[Any]) -> Position:
        if keys and keys[0] in self.written_ids:
            keys = [self.written_ids[keys[0]], *keys[1:2]]
        return self.position(self._outline.line_of(keys) if self._outline else None)

    @cached_property
    def _outline(self) -> Outline | None:
        return None if self.parsed_text is None else outline_yaml(self.parsed_text)


class Rendered:
    """The result of a pipeline."""

    def __init__(self, data: Any, document: Document) -> None:
        self.data = data
        self.source = document.source
        self._document = document

    @property
    def parsed_text(self) -> str:
        """The YAML or JSON that the data was read from, if it was."""
        return self._document.parsed_text or ""

    def position(self, *keys: Any) -> Position:
        """Where a nested key or list index was written: `position("nginx", "pkg.installed", 0)`.

        A path that is not all there gives as much as is. The first call parses the text again; nothing is re-run.
        """
        return self._document.position_of(keys)
