"""One of the two revisions, and what it gives each minion: a pillar, states and rendered files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from natron.config import Config
from natron.data.secrets import Secrets
from natron.engine.compiler import Compiler
from natron.engine.unmanaged import Managed, managed_by
from natron.errors import NatronError
from natron.fileserver.revisions import Revision
from natron.node.pillar import pillar_settings
from natron.pillar.compiler import compile_pillar
from natron.ports import RenderScope
from natron.review.diff.contents import Content, Contents, Piece, State
from natron.review.diff.context import RevisionContext
from natron.review.diff.sharing import Data, Gap, Inputs, Results
from natron.review.findings import shown_file


class Fault(NamedTuple):
    message: str
    file: str | None = None
    line: int | None = None

    @property
    def identity(self) -> tuple[str, str | None]:
        """A fault is the same one when an edit only moves it."""
        return re.sub(r"(?<=\w):\d+\b|\bline \d+", "", self.message), self.file

    def as_gap(self) -> Gap:
        return Gap(f"Both revisions fail here: {self.message}", self.file, self.line)


class Pillar(NamedTuple):
    data: Data
    faults: list[Fault]


class Highstate:
    """The states of a top file's matches, in the order that they run. Many minions may share one."""

    def __init__(self, ctx: RevisionContext, states: list[State], pieces: list[Piece], faults: list[Fault]) -> None:
        self._ctx = ctx
        self.states = states
        self.pieces = pieces
        self.faults = faults
        self.to_render = [piece for piece in pieces if piece.must_render]

    def managed(self, states: Iterable[State]) -> list[Managed]:
        return managed_by(self._ctx, (state.low for state in states))


class View(NamedTuple):
    """One minion at one revision."""

    side: Side
    inputs: Inputs
    of_pillar: Inputs
    pillar: Pillar
    highstate: Highstate
    faults: list[Fault]
    """Those of the top file and the SLS files."""
    rendered: dict[int, Content]
    """By the `id` of the piece."""

    @property
    def reads_the_edit(self) -> bool:
        return self.inputs.reads_the_edit or self.of_pillar.reads_the_edit

    @property
    def gaps(self) -> list[Gap]:
        return [*self.of_pillar.gaps, *self.inputs.gaps]

    def faults_as_gaps(self) -> list[Gap]:
        """For a minion to which both revisions are the same."""
        return [fault.as_gap() for fault in (*self.pillar.faults, *self.faults)]

    def content(self, piece: Piece) -> Content:
        if id(piece) not in self.rendered:
            self.side.ctx.enter(self.inputs)
            self.rendered[id(piece)] = self.side.contents.of(piece)
        return self.rendered[id(piece)]


class Side:
    """`revisions` are this one and then the other. Both sides share `results`, and gather `secrets` together."""

    def __init__(
        self,
        name: str,
        opts: Config,
        revisions: Sequence[Revision],
        override: Mapping[str, Any],
        results: Results,
        secrets: Secrets,
    ) -> None:
        self._name = name
        self._override = dict(override)
        self._results = results
        self._secrets = secrets
        own, other = (each.opts for each in revisions)
        for_pillar = pillar_settings(opts, "", {"saltenv": opts.saltenv})
        for_pillar.role = "master"  # Which does not fetch a git remote for each pillar.
        if opts.ext_pillar:  # These read their files unwatched, from where the settings say.
            for_pillar.update(ext_pillar=own.ext_pillar, pillar_roots=own.pillar_roots)
        self._has_own_external = any(for_pillar[key] != other[key] for key in ("ext_pillar", "pillar_roots"))
        self._has_own_external &= bool(opts.ext_pillar)
        self._for_pillar = RevisionContext(for_pillar, revisions, secrets)
        self.ctx = RevisionContext(opts, revisions, secrets)
        self.contents = Contents(self.ctx)

    @property
    def edits_read(self) -> set[tuple[str, str]]:
        """Each edited file that some minion has read, as its tree and its path."""
        contexts = (self.ctx, self._for_pillar)
        trees = [pair for ctx in contexts for pair in (("states", ctx.fileserver), ("pillar", ctx.pillar_tree))]
        return {(kind, path) for kind, tree in trees for path in tree.edits_read}

    def view(self, minion: str, grains: Data) -> View:
        self._for_pillar.enter(of_pillar := Inputs(self._results, self._name, minion, grains=grains))
        pillar = of_pillar.shared("pillar", self._pillar)
        view = self._view(of_pillar, grains, pillar, renders_all=False)
        # What a template does to the data is seen by the later ones only, so then each needs its turn.
        return self._view(of_pillar, grains, pillar, renders_all=True) if view.inputs.is_altered else view

    def fault(self, error: NatronError, saltenv: str = "", scope: RenderScope | None = None) -> Fault:
        ctx, place = self._for_pillar if scope else self.ctx, error.position
        file = place and ctx.shown(shown_file(scope or ctx, place.file, saltenv or ctx.saltenv))
        return Fault(ctx.revision.original(error.message), file, place and place.line)

    def _view(self, of_pillar: Inputs, grains: Data, pillar: Pillar, *, renders_all: bool) -> View:
        inputs = Inputs(self._results, self._name, of_pillar.minion, grains=grains, pillar=pillar.data)
        self.ctx.enter(inputs)
        matches, faults = inputs.shared("top", self._matches)
        key = "highstate", tuple((saltenv, *names) for saltenv, names in matches.items())
        highstate = inputs.shared(key, lambda: self._highstate(matches))
        due = highstate.pieces if renders_all else highstate.to_render
        rendered = {id(piece): self.contents.of(piece) for piece in due}
        return View(self, inputs, of_pillar, pillar, highstate, [*faults, *highstate.faults], rendered)

    def _pillar(self) -> Pillar:
        ctx = self._for_pillar
        errors: list[NatronError] = []
        if self._has_own_external:
            ctx.note_edit()
        scope = ctx.pillar_scope
        scope.secrets = ctx.secrets = Secrets()  # A compile lists all that it knows, which must not be the fleet's.
        try:
            data = compile_pillar(scope, self._override, errors)[0].data
        except NatronError as error:
            data, errors = {}, [error]
        self._secrets.add(*ctx.secrets)
        return Pillar(Data(data), [self.fault(error, ctx.opts.pillarenv or "base", scope) for error in errors])

    def _matches(self) -> tuple[Any, list[Fault]]:
        compiler = Compiler(self.ctx)
        return compiler.match_top(), [self.fault(error) for error in compiler.faults]

    def _highstate(self, matches: Any) -> Highstate:
        compiler = Compiler(self.ctx)
        compiler.add_matches(matches)
        states = [State(chunk) for chunk in compiler.compile()]
        return Highstate(self.ctx, states, self.contents.pieces(states), [self.fault(each) for each in compiler.faults])
