"""What a state says: the resources that it manages, and the changes that would bring them into line."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from natron.sdk.context import Context, ReadContext


class Resource(NamedTuple):
    """Something that a state manages. Drift, `check`, `clean` and `explain path` know a state by these alone."""

    kind: str
    """`file`, `dir`, `link` or, for any of those, `path`. Otherwise a noun, such as `user` or `firewall rule`."""
    name: str = "{name}"
    """Where the resource is given straight to `manages`, the state's arguments fill the braces."""
    role: Literal["keeps", "edits", "shares", "fills", "removes", "needs", "visits"] = "keeps"
    """What the state does with a path. It `edits` a part of a file, has an entry in one that it `shares`, or `fills` a
    folder with things that it does not name. `clean` spares what a state `needs`, and what a required one `visits`."""
    content: Any = None
    """The arguments that set a file's whole content, or True if they cannot be compared. For a link, its target."""
    members: Callable[[], Iterable[Resource] | None] | None = None
    """Lists what the state puts in a folder, or gives None if that is not known yet."""
    cleans: bool = False
    """Whether the state deletes whatever else is in the folder."""
    drift: Literal["plan", "snapshot", "never"] | Mapping[str, Mapping[str, Any]] = "plan"
    """How drift is found: by planning the state again, or by comparing a path or a service with how the run left it.
    A mapping gives execution functions, with their keywords, whose answers for the name are compared in that way."""

    @property
    def is_path(self) -> bool:
        return self.kind in ("file", "dir", "link", "path")


class Thing(NamedTuple):
    """Something on the system that a change needs or writes."""

    kind: Literal["file", "dir", "user", "group", "package", "service", "program"]
    name: str


class Footprint(NamedTuple):
    """What must exist before a change, and what it touches. Files and folders in `writes` are journalled first."""

    needs: Sequence[Thing] = ()
    writes: Sequence[Thing] = ()
    intact: Collection[str] = ()
    """The paths in `writes` that get only a new owner or mode, so that their content need not be saved."""
    moves: Sequence[tuple[str, str]] = ()
    """Each path that is moved, and where to, in order. Both are in `writes`. Undo moves it back, whatever its size."""


class Reversal(NamedTuple):
    """The execution function call that safely takes a change back. Its arguments are stored, so must be plain data."""

    description: str
    function: str
    args: Sequence[Any] = ()
    kwargs: Mapping[str, Any] | None = None
    last: bool = False
    """Call it once everything else is back, as for a restart that takes up restored files."""


class Irreversible(NamedTuple):
    """Why a change cannot be taken back. A plan shows the reason, and so does an undo that has to leave the change."""

    reason: str


class Report(NamedTuple):
    """What a change did or would do. `changes` is Salt's dict.

    Leave `result` as None for the usual outcome: pending in a dry run, success in a real one.
    `extra` adds keys to the state's result, such as `warnings`.
    """

    comment: str = ""
    changes: Mapping[str, Any] | None = None
    result: bool | None = None
    extra: Mapping[str, Any] | None = None


class Change(ABC):
    """One step of a plan. The engine calls `preview` in a dry run and `apply` in a real one."""

    exclusive = False
    """Whether it writes what was read while planning. It is then planned again if another job edited meanwhile."""

    def footprint(self) -> Footprint | None:
        """None means unknown, as for a command: it cannot be undone, and cached listings may be stale after it."""
        return None

    def reversal(self) -> Reversal | Irreversible | None:
        """How to undo what the journal cannot restore from saved files, or why that cannot be done."""
        return None

    @abstractmethod
    def preview(self, ctx: ReadContext) -> Report: ...

    @abstractmethod
    def apply(self, ctx: Context) -> Report: ...


class Action(Change):
    """A change that is one call, with both reports known beforehand. `do` may return a `Report` to replace `done`."""

    def __init__(
        self,
        do: Callable[[Context], object],
        *,
        would: Report,
        done: Report | None = None,
        footprint: Footprint | None = None,
        reversal: Reversal | Irreversible | None = None,
    ) -> None:
        self._do = do
        self._would = would
        self._done = done or Report()
        self._footprint = footprint
        self._reversal = reversal

    def footprint(self) -> Footprint | None:
        return self._footprint

    def reversal(self) -> Reversal | Irreversible | None:
        return self._reversal

    def preview(self, ctx: ReadContext) -> Report:
        return self._would

    def apply(self, ctx: Context) -> Report:
        outcome = self._do(ctx)
        return outcome if isinstance(outcome, Report) else self._done


class Plan:
    """The changes to make, in order.

    With none, the state succeeds with the comment `settled` (`settled_in_test` where a dry run words it differently).
    `on_watch` is made when a watched state changed and this one did not.
    `leaves` is what the later states of a dry run find in `ctx.files.foreseen`, once these changes are pending.
    """

    __slots__ = ("changes", "leaves", "on_watch", "settled", "settled_in_test")

    def __init__(
        self,
        *changes: Change,
        settled: str = "",
        settled_in_test: str | None = None,
        on_watch: Change | None = None,
        leaves: Mapping[tuple[str, str], Any] | None = None,
    ) -> None:
        self.changes = changes
        self.settled = settled
        self.settled_in_test = settled_in_test
        self.on_watch = on_watch
        self.leaves = leaves or {}
