"""Every pillar key with its masked value and the lines that set it, also from files that are for other minions."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from natron.data.lookup import ABSENT, traverse
from natron.data.merge import deep_copy
from natron.errors import NatronError, Position
from natron.fileserver.roots import pillar_tree
from natron.fileserver.urls import sls_names
from natron.node.pillar import pillar_settings
from natron.pillar.compiler import compile_pillar
from natron.pillar.layers import Layer
from natron.pillar.scope import PillarScope
from natron.pillar.secrets import mark_secret_keys
from natron.pillar.sls import combine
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
    layers = [*_unassigned(trees, scope, {trees.on_disk(file) for file in ctx.guard.files}), (own, opts.pillarenv)]
    for layer, _ in layers:  # What is secret in one file may stand under a plain name in another.
        mark_secret_keys(scope, layer.data)
        scope.secrets.learn(layer.data)
    places: dict[Steps, list[Position]] = {}
    for layer, saltenv in layers:
        for steps, place in _origins(layer, ()):
            if local := local_file(scope, place.file, saltenv or "base"):
                places.setdefault(steps, []).insert(0, place._replace(file=trees.on_disk(local)))
    keys: dict[Steps, PillarKey] = {}
    others = combine(opts, [layer for layer, _ in layers[:-1]]).data
    for data, minion in ((others, None), (compiled.data, subject.id)):
        masking = Masking(opts, CompiledPillar(data, [], list(scope.secrets)))
        masked = masking.secrets.redact(masking.apply(data, []))
        for path in _paths(data):
            if (value := traverse(masked, path, ABSENT)) is not ABSENT:  # A key that is itself a secret is not there.
                steps = tuple(map(str, path))
                keys[steps] = PillarKey(value, list(dict.fromkeys(places.get(steps, []))), minion)
    return keys


def _unassigned(trees: Trees, scope: PillarScope, read: set[str]) -> Iterator[tuple[Layer, str | None]]:
    tree, renderer = scope.fileserver, scope.make_renderer(scope)
    for saltenv in tree.envs():
        for path in tree.list_files(saltenv):
            names = [] if path == trees.top_file else sls_names([path])
            if names and trees.on_disk(tree.local_path(path, saltenv) or "") not in read:
                with contextlib.suppress(NatronError):  # It may need the grains of the minions that it is for.
                    rendered = renderer.render_sls(path, saltenv, sls=names[0])
                    if isinstance(rendered.data, dict):
                        data = {key: value for key, value in rendered.data.items() if key != "include"}
                        yield Layer(data, rendered.position), saltenv


def _origins(layer: Layer, lead: Steps) -> Iterator[tuple[Steps, Position]]:
    for part in layer.parts:
        yield from _origins(part, (*lead, *layer.under))
    if layer.locate:
        yield from (((*lead, *map(str, path)), layer.locate(*path)) for path in _paths(layer.data))


def _paths(data: Any) -> Iterator[list[Any]]:
    for key, value in data.items() if isinstance(data, dict) else ():
        yield [key]
        yield from ([key, *inner] for inner in _paths(value))
