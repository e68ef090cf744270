"""The file that an x509 state keeps."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from natron.builtin.file import Keeping, locate
from natron.builtin.x509.inputs import NOT_MADE_YET, other_blocks, read
from natron.engine.changes import apply_change
from natron.host.access import Access
from natron.sdk import Change, Context, Footprint, Plan, ReadContext, Report
from natron.sdk.arguments import as_bool, as_mode, converting
from natron.sdk.keywords import known_only

FILE_KEYWORDS = ("user", "group", "mode", "makedirs", "dir_mode", "backup", "follow_symlinks", "show_changes")


@dataclass
class _Making(Change):
    """A write whose content is not known until it is made. `stand_in` is the same write of other content."""

    write: Callable[[Context], None]
    would: Report
    done: Report
    stand_in: Change
    is_foreseen: bool

    def footprint(self) -> Footprint | None:
        return self.stand_in.footprint()

    def preview(self, ctx: ReadContext) -> Report:
        if self.is_foreseen:
            self.stand_in.preview(ctx)
        return self.would

    def apply(self, ctx: Context) -> Report:
        self.write(ctx)
        return self.done


class Output:
    """A path with its wanted access, and the `data` that it holds now. `details` are the state's other keywords."""

    def __init__(
        self,
        ctx: ReadContext,
        name: str,
        keywords: Mapping[str, Any],
        known: Collection[str] = (),
        private: bool = False,
    ) -> None:
        given = known_only(ctx, keywords, [*FILE_KEYWORDS, *known])
        self.details = {key: value for key, value in given.items() if key not in FILE_KEYWORDS}
        with converting(f"A file argument of {name}"):
            mode, dir_mode = (as_mode(given[key]) if key in given else None for key in ("mode", "dir_mode"))
            makedirs, follow = as_bool(given.get("makedirs", False)), as_bool(given.get("follow_symlinks", True))
        access = Access(given.get("user"), given.get("group"), mode)
        parents = access.for_parents(dir_mode) if makedirs else None
        if private and mode is None:
            access = access._replace(mode=0o400)
        self._keeping = Keeping(access, parents, given.get("backup"), show_changes=False)
        self._ctx, self._name = ctx, name
        self._path, self._have = locate(ctx, name, follow)
        self.data = read(ctx, self._path) if self._have else None

    def plan(
        self,
        kind: str,
        drift: Mapping[str, Any],
        make: Callable[[Context], bytes],
        encoding: str | None,
        foreseen: bytes | None = None,
    ) -> Plan:
        """Write what `make` gives if the file is absent or has drifted. Otherwise only mend its owner and mode.

        With no `encoding` that is the whole file. `foreseen` is what the later states of a dry run find in it.
        """
        place = (self._name, self._path, self._have)
        if self._have and not drift:
            change = self._keeping.change(self._ctx, *place, None)
            return Plan(change) if change else Plan(settled=f"The {kind} is in the correct state")

        others = other_blocks(self.data, self._name, kind == "private key", encoding == "pem") if encoding else b""
        foreseen = foreseen if self._have else foreseen or NOT_MADE_YET

        def write(ctx: Context) -> None:
            if change := self._keeping.change(ctx, *place, make(ctx) + others):
                apply_change(ctx, change)

        rehearsed = self._keeping.change(self._ctx, *place, foreseen or NOT_MADE_YET)
        changes, verb = (drift, "recreated") if self._have else ({"created": self._name}, "created")
        would, done = (Report(f"The {kind} {tense} been {verb}", changes) for tense in ("would have", "has"))
        assert rehearsed
        return Plan(_Making(write, would, done, rehearsed, bool(foreseen)))
