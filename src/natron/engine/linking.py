"""Resolves requisites, in every spelling, to the chunks that they mean."""

from __future__ import annotations

import bisect
import fnmatch
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

from natron.engine.chunk import Astray, Chunk
from natron.engine.keywords import DIRECT, IDENTITY, INVERSE, REQUISITES
from natron.engine.tree import is_glob
from natron.errors import NatronError, closest
from natron.sdk.arguments import as_list

_NOT_INHERITED = IDENTITY | REQUISITES | {"name"}
_CONDITIONS = {kind for kind in DIRECT if kind.startswith(("onchanges", "onfail", "prereq"))}
_MOST_HINTS = 20
"""Each suggestion reads every ID, so only the first faults get one."""


class Linker:
    """Fills in `needs` and `listens`. An `_in` form or a `use` may name one of `excluded`; other requisites may not."""

    def __init__(
        self,
        chunks: Sequence[Chunk],
        sls_names: Mapping[str, str],
        faults: list[NatronError],
        excluded: Sequence[Chunk] = (),
    ) -> None:
        self._chunks = chunks
        self._sls_names = sls_names
        self._faults = faults
        self._excluded = set(excluded)
        self._all = [*chunks, *excluded]
        self._indexes: dict[str, dict[str, list[Chunk]]] = {}
        self._sorted: dict[str, list[tuple[str, int]]] = {}
        self._globbed: dict[tuple[str, str], list[Chunk]] = {}

    def link(self, kinds: Set[str] = REQUISITES) -> None:
        inverse: list[tuple[Chunk, str, Chunk]] = []
        astray: list[tuple[Chunk, str, Chunk]] = []
        uses: list[tuple[Chunk, dict[str, Any]]] = []
        for chunk in self._chunks:
            for key in [key for key in chunk.low if key in kinds]:
                if key in _CONDITIONS and chunk.low[key]:
                    chunk.needs.setdefault(key, [])  # Unmet, not absent, when all that it names is an empty SLS.
                for target in self._targets(chunk, key):
                    if key in ("require", "watch") and isinstance(chunk.low[key], Astray):
                        astray.append((chunk, key, target))
                    elif key in DIRECT:
                        _connect(chunk, key, target)
                    elif key in ("use", "use_in"):
                        user, model = (chunk, target) if key == "use" else (target, chunk)
                        uses.append((user, {k: v for k, v in model.low.items() if k not in _NOT_INHERITED}))
                    elif target not in self._excluded:
                        inverse.append((target, INVERSE[key], chunk))
        # Applied only now, so that neither kind is inherited in turn.
        shown: dict[tuple[Chunk, str], dict[tuple[str, str], None]] = {}
        for chunk, kind, target in inverse:
            _connect(chunk, kind, target)
            shown.setdefault((chunk, kind), {})[target.low["state"], target.low["__id__"]] = None
        for (chunk, kind), added in shown.items():
            chunk.low[kind] = [*as_list(chunk.low.get(kind)), *({module: name} for module, name in added)]
        for chunk, kind, target in astray:
            if _comes_after(target, chunk):
                chunk.warnings += (
                    f"The {kind} of '{target}' is indented too little and makes a cycle, so is ignored.",
                )
            else:
                _connect(chunk, kind, target)
        for user, arguments in reversed(uses):
            for key, value in arguments.items():
                user.low.setdefault(key, value)

    def _targets(self, chunk: Chunk, key: str) -> Iterator[Chunk]:
        for index, entry in enumerate(as_list(chunk.low[key])):
            for module, name in entry.items() if isinstance(entry, dict) else [("id", entry)]:
                if not isinstance(name, (str, int, float)):
                    message = f"Illegal requisite in the {key} of state '{chunk.low['__id__']}'"
                    self._faults.append(chunk.fault(message, key, index, hint="Write '- module: ID', or '- ID'"))
                    continue
                module, name = str(module), str(name)
                found = self._find(module, name)
                if self._excluded and key in DIRECT:
                    found = [target for target in found if target not in self._excluded]
                if key in INVERSE and len(found) > 1:  # An ID goes before the names of other states.
                    found = [target for target in found if target.low["__id__"] == name] or found
                if not found:
                    self._report_missing(chunk, key, index, module, name)
                elif len(found) > 1 or module == "sls" or is_glob(name):
                    yield from (target for target in found if target is not chunk)
                else:
                    yield found[0]

    def _find(self, module: str, name: str) -> list[Chunk]:
        index = self._index(module)
        exact = index.get(self._sls_names.get(name, name) if module == "sls" else name)
        if (exact and "*" not in name) or not is_glob(name):
            return exact or []
        if (module, name) not in self._globbed:
            matched = (chunk for key in fnmatch.filter(self._starting_like(module, name), name) for chunk in index[key])
            self._globbed[module, name] = list(dict.fromkeys([*(exact or ()), *matched]))
        return self._globbed[module, name]

    def _starting_like(self, module: str, glob: str) -> list[str]:
        """The keys that begin with a glob's literal start, in the order that they were declared."""
        if module not in self._sorted:
            self._sorted[module] = sorted((key, number) for number, key in enumerate(self._index(module)))
        keys, start = self._sorted[module], re.split(r"[*?\[]", glob, maxsplit=1)[0]
        first = bisect.bisect_left(keys, start, key=lambda item: item[0])
        end = bisect.bisect_right(keys, start, key=lambda item: item[0][: len(start)])
        return [key for key, _ in sorted(keys[first:end], key=lambda item: item[1])]

    def _index(self, module: str) -> dict[str, list[Chunk]]:
        if (index := self._indexes.get(module)) is None:
            index = self._indexes[module] = {}
            for chunk in [each for each in self._all if module in ("id", "sls", each.low["state"])]:
                low = chunk.low
                if module == "sls":
                    keys = {str(low.get("__sls__")), *low.get("__sls_included_from__", ())}
                else:
                    keys = {low["__id__"], str(low["name"])}
                for key in keys:
                    index.setdefault(key, []).append(chunk)
        return index

    def _report_missing(self, chunk: Chunk, key: str, index: int, module: str, name: str) -> None:
        if module == "sls" and name in self._sls_names and not self._find(module, name):
            return  # An SLS that renders to no states is met.
        namesakes = self._index("id").get(name, [])
        if key in ("use", "use_in") or (key in INVERSE and (module == "sls" or is_glob(name))):
            chunk.unmatched += (f"{key} names '{module}: {name}', which matches no state, so it has no effect.",)
            return
        hint, meant = "Include the SLS that declares it", None
        if self._find(module, name):
            hint = "It is excluded from this run"
        elif "." in module:
            hint = f"Name the module without its function: '{module.partition('.')[0]}: {name}'"
        elif namesakes and module != "sls":
            meant = f"{namesakes[0].low['state']}: {name}"
        elif len(self._faults) < _MOST_HINTS:
            meant = closest(name, self._index(module))
        hint = f"Did you mean '{meant}'?" if meant else hint
        requisite = f"[{key}: ({module}: {name})] in state [{chunk.low['__id__']}]"
        message = f"Referenced state does not exist for requisite {requisite}"
        self._faults.append(chunk.fault(message, key, index, hint=hint, code="misspelt-id" if meant else "dangling"))


def _comes_after(chunk: Chunk, other: Chunk) -> bool:
    reached, seen = [chunk], {chunk}
    for each in reached:
        reached += (new := {*each.waits_for()} - seen)
        seen |= new
    return other in seen


def _connect(chunk: Chunk, kind: str, target: Chunk) -> None:
    if kind == "listen":
        chunk.listens += (target,)
        return
    chunk.needs.setdefault(kind, []).append(target)
    if kind == "prereq":
        target.needs.setdefault("prerequired", []).append(chunk)
