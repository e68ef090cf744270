"""From SLS files to an ordered list of chunks. It changes nothing, and gathers every fault instead of stopping.

compiler = Compiler(ctx)
compiler.add_sls(["web"], "base")
for chunk in compiler.compile():
    print(chunk.position(), chunk.function)
print(*compiler.faults)
"""

from __future__ import annotations

import contextlib
import fnmatch
import gc
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from natron.engine.chunk import Chunk, Low, Source
from natron.engine.high import High
from natron.engine.keywords import DIRECT, INVERSE, REACTING, REQUISITES
from natron.engine.linking import Linker
from natron.engine.lowering import lower
from natron.engine.ordering import order
from natron.engine.tree import Tree
from natron.errors import NatronError

if TYPE_CHECKING:
    from natron.engine.top import Matches
    from natron.render.renderer import Rendered
    from natron.sdk.context import Context

_WATCHES = {"watch": "require", "watch_any": "require_any"}


@contextlib.contextmanager
def paused_collector() -> Iterator[None]:
    """Compiling makes a great many objects and no garbage, so collecting would only rescan them."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class Compiler:
    """Add sources, then compile. With any `faults`, the chunks are incomplete and must not be run."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self.faults: list[NatronError] = []
        self.high = High(self.faults, auto_order=ctx.opts.state_auto_order)
        self.tree = Tree(ctx, self.high)

    def match_top(self, top_file: str | None = None) -> Matches:
        """What the top files and master tops assign to this minion."""
        from natron.engine.top import match_tops

        return match_tops(self._ctx, self.tree, self.faults, top_file)

    def add_matches(self, matches: Matches) -> None:
        with paused_collector():
            for saltenv, names in matches.items():
                self.tree.announce(names, saltenv)
                for name, where in names.items():
                    self.tree.add(name, saltenv, (where,))

    def add_sls(self, names: Sequence[str], saltenv: str) -> None:
        self.add_matches({saltenv: dict.fromkeys(names, lambda: None)})

    def add_rendered(self, rendered: Rendered, saltenv: str) -> None:
        """Add a text that is not part of the tree."""
        self.tree.add_rendered(rendered, rendered.source, saltenv, Source(rendered))

    def add_data(self, data: dict[Any, Any], saltenv: str) -> None:
        """Add high data."""
        self.high.add(data, Source(), {"__sls__": None, "__env__": saltenv})

    def exclude(self, entries: Any) -> None:
        """Leave out SLS files, given as comma-separated names, or a list of `sls:` and `id:` entries."""
        if entries:
            names = [name.strip() for name in entries.split(",")] if isinstance(entries, str) else entries
            self.high.exclude([names] if isinstance(names, dict) else names, Source())

    def compile(self) -> list[Chunk]:
        """The chunks in the order that they run."""
        with paused_collector():
            # What did not render would make every reference to it a fault too, and bury the cause.
            follow_on = [] if self.faults else self.faults
            self.high.faults = follow_on
            kept, excluded = self._split(lower(self.high.extended(self._is_excluded).values(), self.faults))
            off = set(self._ctx.opts.disabled_requisites)
            kinds = {kind for kind in REQUISITES - off if INVERSE.get(kind) not in off}
            Linker(kept, self.high.sls_names, follow_on, excluded).link(kinds)
            self._mark_unreacting(kept)
            ordered = [step.chunk for step in order(kept, self.faults) if not step.preview]
            return ordered if len(ordered) == len(kept) else kept

    def as_written(self) -> list[Low]:
        """Salt's view for `show_low_sls`: low data before `extend`, `exclude`, `use` and the `_in` requisites."""
        chunks = lower(self.high.listed(), self.faults)
        Linker(chunks, self.high.sls_names, [] if self.faults else self.faults).link(DIRECT - {"listen"})
        self._mark_unreacting(chunks)
        for chunk in chunks:
            for kind, stand_in in () if chunk.reacts else _WATCHES.items():
                if kind in chunk.low:
                    chunk.low[stand_in] = [*chunk.low.get(stand_in, ()), *chunk.low.pop(kind)]
            if "prereq" in chunk.needs:
                chunk.low["__prerequiring__"] = True
            if "prerequired" in chunk.needs:
                chunk.low["__prereq__"] = True
        return [step.chunk.low for step in order(chunks, self.faults)]

    def _mark_unreacting(self, chunks: list[Chunk]) -> None:
        reacts = dict.fromkeys(REACTING, True)
        for chunk in chunks:
            if not _WATCHES.keys().isdisjoint(chunk.low):
                if (family := chunk.low["state"]) not in reacts:
                    plugin = self._ctx.catalog.find("states", chunk.function)
                    reacts[family] = bool(plugin and plugin.has_mod_watch)
                chunk.reacts = reacts[family]

    def _is_excluded(self, sls: object) -> bool:
        return any(fnmatch.fnmatch(str(sls), str(entry["sls"])) for entry in self.high.excludes if "sls" in entry)

    def _split(self, chunks: list[Chunk]) -> tuple[list[Chunk], list[Chunk]]:
        if not self.high.excludes:
            return chunks, []
        ids = {str(entry["id"]) for entry in self.high.excludes if "id" in entry}
        files = set(filter(self._is_excluded, {chunk.low.get("__sls__") for chunk in chunks}))
        kept: list[Chunk] = []
        excluded: list[Chunk] = []
        for chunk in chunks:
            (excluded if chunk.low["__id__"] in ids or chunk.low.get("__sls__") in files else kept).append(chunk)
        return kept, excluded
