"""One state of a run, and where it was written."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.errors import Code, CompileError, Position

if TYPE_CHECKING:
    from natron.render.renderer import Rendered

Low = dict[str, Any]
Where = Callable[[], Position | None]
"""A position that is worked out only if it is needed."""


class Astray(list[Any]):
    """The targets of a requisite that is indented like the function. Salt used to ignore those."""


class Source(NamedTuple):
    """A rendered file, with the includes that led to it, innermost first."""

    rendered: Rendered | None = None
    includers: tuple[Where, ...] = ()

    def position(self, *keys: Any) -> Position | None:
        return self.rendered.position(*keys) if self.rendered else None

    def chain(self) -> list[Position]:
        return [position for where in self.includers if (position := where())]

    def fault(self, message: str, *keys: Any, hint: str | None = None, code: Code = "") -> CompileError:
        return CompileError(message, hint=hint, position=self.position(*keys), chain=self.chain(), code=code)

    def misshapen(self, message: str, *keys: Any, hint: str) -> CompileError:
        return self.fault(message, *keys, hint=hint, code="wrong-shape")


class Origin(NamedTuple):
    """A declaration as written: the keys that lead to it in its file, and its list of arguments."""

    source: Source
    keys: tuple[Any, ...]
    arguments: list[Any]


class Chunk:
    """One call of one state function. `low` is Salt's low data."""

    __slots__ = ("listens", "low", "needs", "origins", "pull", "reacts", "tag", "unmatched", "warnings")

    def __init__(self, low: Low, origins: tuple[Origin, ...] = ()) -> None:
        self.low = low
        self.origins = origins
        """Its declaration, then each `extend` of it."""
        self.tag = f"{low['state']}_|-{low['__id__']}_|-{low['name']}_|-{low['fun']}"
        self.needs: dict[str, list[Chunk]] = {}
        """The states behind each requisite. The target of a `prereq` has the inverse, `prerequired`."""
        self.pull: float = 0
        """The order that it draws its requisites forward to."""
        self.reacts = True
        """Whether a `watch` means more to it than a `require`. Only the order depends on this."""
        self.listens: tuple[Chunk, ...] = ()
        self.warnings: tuple[str, ...] = ()
        self.unmatched: tuple[str, ...] = ()
        """Warnings of requisites that name no state."""

    def __repr__(self) -> str:
        return f"{self.low['state']}: {self.low['__id__']}"

    @property
    def function(self) -> str:
        return f"{self.low['state']}.{self.low['fun']}"

    def waits_for(self) -> Iterator[Chunk]:
        """The states that run before this one."""
        for kind, targets in self.needs.items():
            if kind != "prereq":
                yield from targets

    def position(self, argument: str | None = None, *inner: Any) -> Position | None:
        """Where the state was declared, or where one argument (and an index or key within it) was last set."""
        source, keys = self._locate(argument, inner)
        return source.position(*keys)

    def fault(
        self, message: str, argument: str | None = None, *inner: Any, hint: str | None = None, code: Code = ""
    ) -> CompileError:
        source, keys = self._locate(argument, inner)
        return source.fault(message, *keys, hint=hint, code=code)

    def _locate(self, argument: str | None, inner: tuple[Any, ...]) -> tuple[Source, tuple[Any, ...]]:
        for source, keys, arguments in reversed(self.origins):
            for index, item in enumerate(arguments):
                if isinstance(item, dict) and argument in item:
                    return source, (*keys, index, argument, *inner)
        return self.origins[0][:2] if self.origins else (Source(), ())
