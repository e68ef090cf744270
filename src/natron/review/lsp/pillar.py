"""Every pillar key with its masked value and the lines that set it, also from files that are for other minions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from natron.data.lookup import ABSENT, traverse
from natron.data.merge import deep_copy
from natron.errors import Position
from natron.fileserver.roots import pillar_tree
from natron.node.pillar import pillar_settings
from natron.pillar.compiler import compile_pillar
from natron.pillar.layers import Layer
from natron.pillar.scope import PillarScope
from natron.pillar.secrets import mark_secret_keys
from natron.pillar.sls import SlsCompiler, combine
from natron.ports import CompiledPillar
from natron.review.explain.pillar import Masking
from natron.review.findings import local_file
from natron.review.guard import Guard, GuardedContext
from natron.review.lsp.trees import Trees
from natron.review.subject import Settled

Steps = tuple[str, ...]


class PillarKey(NamedTuple):
    value: Any
    """With its secrets masked."""
    places: list[Position]
    """The one that wins is first."""
    minion: str | None
    """Whose value this is. None if the minion in question does not have the key."""


def pillar_keys(trees: Trees) -> dict[Steps, PillarKey]:
    subject = trees.subjects()[0]
    opts = pillar_settings(subject.opts, subject.id, {"saltenv": subject.opts.saltenv})
    stored = None if subject.stored is None else deep_copy(dict(subject.stored))
    ctx = GuardedContext(Settled(opts, grains=stored, fileserver=subject.files), Guard())
    ctx.grains.update({**subject.given, "id": subject.id})
    scope = PillarScope(ctx, pillar_tree(opts), None, lambda kind, family: None)
    compiled, own = compile_pillar(scope, dict(subject.pillar))
    # A file that needs the grains of the minions that it is for fails, and is left out.
    layers = [*SlsCompiler(scope, []).for_any_minion(scope.fileserver.envs()), (opts.pillarenv or "base", own)]
    for _, layer in layers:  # What is secret in one file may stand under a plain name in another.
        mark_secret_keys(scope, layer.data)
        scope.secrets.learn(layer.data)
    places: dict[Steps, list[Position]] = {}
    for saltenv, layer in layers:
        for steps, place in _origins(layer, ()):
            if local := local_file(scope, place.file, saltenv):
                places.setdefault(steps, []).insert(0, place._replace(file=trees.on_disk(local)))
    keys: dict[Steps, PillarKey] = {}
    others = combine(opts, [layer for _, layer in layers[:-1]]).data
    for data, minion in ((others, None), (compiled.data, subject.id)):
        masking = Masking(opts, CompiledPillar(data, [], list(scope.secrets)))
        masked = masking.secrets.redact(masking.apply(data, []))
        for path in _paths(data):
            if (value := traverse(masked, path, ABSENT)) is not ABSENT:  # A key that is itself a secret is not there.
                steps = tuple(map(str, path))
                keys[steps] = PillarKey(value, list(dict.fromkeys(places.get(steps, []))), minion)
    return keys


def _origins(layer: Layer, lead: Steps) -> Iterator[tuple[Steps, Position]]:
    for part in layer.parts:
        yield from _origins(part, (*lead, *layer.under))
    if layer.locate:
        yield from (((*lead, *map(str, path)), layer.locate(*path)) for path in _paths(layer.data))


def _paths(data: Any) -> Iterator[list[Any]]:
    for key, value in data.items() if isinstance(data, dict) else ():
        yield [key]
        yield from ([key, *inner] for inner in _paths(value))
