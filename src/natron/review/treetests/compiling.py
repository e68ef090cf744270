"""Compiles a tree for one minion and renders its files, as `natron diff` does. Nothing is run or applied."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from natron.config import Config
from natron.data.merge import deep_copy
from natron.data.secrets import Secrets
from natron.engine.keywords import INTERNAL
from natron.errors import NatronError
from natron.fileserver.revisions import Revision
from natron.review.diff.sharing import Data, Gap, Results
from natron.review.diff.side import Fault, Side


class CompiledState(NamedTuple):
    id: str
    function: str
    name: Any
    sls: str
    arguments: dict[str, Any]
    """With its requisites."""


class Compiled(NamedTuple):
    """What a minion would get."""

    states: list[CompiledState]
    """In the order of the run."""
    files: dict[str, str | bytes]
    """The whole files that states would write, by path. One that is not UTF-8 is given as bytes."""
    pillar: dict[str, Any]
    gaps: list[str]
    """What could not be worked out without running something."""

    def state(self, state_id: str, function: str | None = None) -> CompiledState:
        """The one state with this ID. `function` chooses among several."""
        found = [each for each in self.states if each.id == state_id and function in (None, each.function)]
        if len(found) != 1:
            known = ", ".join(f"{each.id} ({each.function})" for each in found or self.states)
            raise LookupError(f"{len(found)} states match '{state_id}', among: {known}")
        return found[0]


class _NamedFiles(Side):
    names: Sequence[str] = ()

    def _matches(self) -> tuple[Any, list[Fault]]:
        return ({self.ctx.saltenv: dict.fromkeys(self.names, lambda: None)}, []) if self.names else super()._matches()


def compile_tree(
    opts: Config, names: Sequence[str], grains: Mapping[str, Any], pillar: Mapping[str, Any], allow_gaps: bool
) -> Compiled:
    """The named SLS files, or with none the highstate. Every fault is raised, as is an empty result."""
    revision = Revision("tree", opts, {}, {})
    side = _NamedFiles(revision.name, opts, [revision, revision], pillar, Results(), Secrets())
    side.names = names
    view = side.view(opts.id, Data(grains))
    faults, files = [*view.pillar.faults, *view.faults], dict[str, str | bytes]()
    for piece in view.highstate.pieces:
        if (content := view.content(piece)).error:
            faults.append(side.fault(content.error, piece.state.saltenv))
        elif piece.is_file:
            files[piece.name] = _decoded(content.read())
    if faults:
        raise NatronError("\n".join(map(_placed, faults)))
    gaps = [_placed(gap) for gap in view.gaps]
    if gaps and not allow_gaps:
        raise NatronError("\n".join(gaps), hint="allow_gaps=True goes on without these")
    if not view.highstate.states:
        raise NatronError(f"There are no states for {opts.id} in {', '.join(names) or 'the highstate'}")
    states = [_state(each.function, each.low) for each in view.highstate.states]
    return Compiled(states, files, deep_copy(dict(view.pillar.data.values)), gaps)


def _state(function: str, low: Mapping[str, Any]) -> CompiledState:
    arguments = {key: value for key, value in low.items() if key not in {*INTERNAL, "name", "order"}}
    return CompiledState(low["__id__"], function, low["name"], low["__sls__"], deep_copy(arguments))


def _placed(found: Fault | Gap) -> str:
    text, file, line = found
    return f"{file}:{line}: {text}" if file and line else f"{file}: {text}" if file else text


def _decoded(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data
