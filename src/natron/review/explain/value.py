"""Follows a variable of a `map.jinja` to the file and line, or the pillar key, that gave it its value."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from natron.data.lookup import ABSENT, traverse
from natron.errors import NatronError, Position, RenderError, UsageError, did_you_mean
from natron.fileserver.urls import SCHEME
from natron.output.phrases import some_of
from natron.ports import CompiledPillar
from natron.review.explain.pillar import Masking, explain_pillar, typed_keys
from natron.review.explain.tracing import PILLAR, Keys, Place, Tracer, leaves
from natron.review.findings import shown_file
from natron.review.guard import GuardedContext
from natron.review.kinds import text_of
from natron.review.review import is_known
from natron.review.subject import Subject, closest_key, guarded_context

_PROBE = "natronprobe"
_MOST_VALUES, _MOST_LAYERS, _MOST_TRIES = 20, 10, 60


class _Source(NamedTuple):
    place: Place
    position: Position
    value: Any
    effect: str


def explain_value(subject: Subject, key: str, file: str | None = None) -> dict[str, Any]:
    """`key` is a variable and the keys below it, as in `nginx:server:port`."""
    tracer = Tracer()
    ctx = guarded_context(subject, tracer)
    path = _named_map(ctx, file) if file else _find_map(ctx, re.split(r"[:.]", key)[0])
    try:
        variables = tracer.exported(ctx, path, {}, is_noted=False)
    except RenderError as error:  # It may still render for other minions.
        error.chain = error.chain[:-1]
        return {"failure": ctx.secrets.redact(str(error))}
    is_complete = not (tracer.unsure or tracer.lacks_data)
    if traverse(variables, key, ABSENT) is ABSENT and ":" not in key:
        key = key.replace(".", ":")  # As a template writes it.
    keys = typed_keys(variables, key)
    is_set = traverse(variables, key, ABSENT) is not ABSENT
    found = list(leaves(traverse(variables, keys), tuple(keys))) if is_set else []
    ctx.secrets.learn(variables)
    masking = Masking(ctx.opts, CompiledPillar(variables, [], list(ctx.secrets)))
    values = []
    for inner, value in found[:_MOST_VALUES]:
        sources = list(_Search(ctx, tracer, path, inner).sources()) if is_known(value) else []
        values.append(
            {
                "key": ":".join(map(str, inner)),
                "value": masking.apply(value, inner),
                "sources": [line for each in reversed(sources) for line in _shown(subject, ctx, each, masking, inner)],
                "doubt": None if sources else "worked out" if is_known(value) else "not run",
            }
        )
    return {
        "is_set": is_set,
        "file": shown_file(ctx, path, ctx.saltenv),
        "values": values,
        "left_out": len(found) - len(values),
        "is_complete": is_complete,
        "hint": None if is_set else ctx.secrets.redact(closest_key(variables, key)),
    }


class _Search:
    """Finds the place that won, and then, with that taken away, each one that it overrode."""

    def __init__(self, ctx: GuardedContext, tracer: Tracer, path: str, keys: Keys) -> None:
        self._ctx, self._tracer, self._path, self._keys = ctx, tracer, path, keys
        self._removed: dict[Place, Any] = {}

    def sources(self) -> Iterator[_Source]:
        told: set[Place] = set()
        for layer in range(_MOST_LAYERS):
            if (value := self._result({}, is_noted=True)) is ABSENT:
                return
            effects = {each: effect for each in self._candidates(value) if (effect := self._effect(each, value))}
            # Data that passes through several places came in at the first. Lists may be joined from several.
            is_joined = "merged" in effects.values()
            own = [each for each in effects if each not in told and (not is_joined or effects[each] == "merged")]
            if not (own := own if is_joined else own[:1]):
                return
            data = dict(self._tracer.places())
            own.sort(key=lambda place: place.inlet == PILLAR)  # It is there from the start, but is merged last.
            for place in reversed(own):
                effect = "overridden" if layer else effects[place]
                yield _Source(place, self._tracer.position(place), data[place], effect)
            if is_joined or not own[0].keys:
                return
            told.update(effects)
            self._removed[own[0]] = ABSENT

    def _candidates(self, value: Any) -> list[Place]:
        """Those that hold the value, or a part of a list. Of very many, those under the same key are tried."""
        places = [place for place, held in self._tracer.places() if _is_part(held, value)]
        likely = {*islice(sorted(places, key=lambda place: place.keys[-1:] != self._keys[-1:]), _MOST_TRIES)}
        return [place for place in places if place in likely]

    def _effect(self, place: Place, value: Any) -> str | None:
        probe = [_PROBE] if isinstance(value, list) else {_PROBE: 0} if isinstance(value, dict) else _PROBE
        result = self._result({place: probe})
        if isinstance(result, list) and _PROBE in result and len(result) > 1:
            return "merged"
        return "wins" if result == probe else None

    def _result(self, edits: dict[Place, Any], *, is_noted: bool = False) -> Any:
        try:
            variables = self._tracer.exported(self._ctx, self._path, self._removed | edits, is_noted=is_noted)
        except NatronError:  # The file needs what was changed, for something else.
            return ABSENT
        return traverse(variables, self._keys, ABSENT)


def _is_part(held: Any, value: Any) -> bool:
    if isinstance(held, list) and isinstance(value, list):
        return held == value or (bool(held) and all(item in value for item in held))
    # A template that prints a value into YAML may change its type.
    return isinstance(held, str | int | float | dict | None) and str(held) == str(value)


def _shown(subject: Subject, ctx: GuardedContext, source: _Source, masking: Masking, keys: Keys) -> list[Any]:
    """A pillar key has sources of its own."""
    line = {"effect": source.effect, "value": masking.apply(source.value, keys)}
    if source.place.inlet != PILLAR:
        return [{"file": shown_file(ctx, source.position.file, ctx.saltenv), "line": source.position.line} | line]
    key = ":".join(map(str, source.place.keys))
    *earlier, last = explain_pillar(subject, key)["sources"] or [{"file": "the pillar", "line": None}]
    return [each | {"pillar": key} for each in (*earlier, line | last | {"effect": source.effect})]


def _named_map(ctx: GuardedContext, file: str) -> str:
    """A file of the tree or its folder, by its place in the tree or on this disk."""
    roots = (root for roots in ctx.opts.file_roots.values() for root in roots)
    below = (os.path.relpath(file, root) for root in roots if os.path.exists(file))
    for name in (file.removeprefix(SCHEME), *below):
        for path in map(os.path.normpath, (name, os.path.join(name, "map.jinja"))):
            if not path.startswith(("/", "..")) and ctx.fileserver.local_path(path, ctx.saltenv):
                return path
    hint = did_you_mean(file, ctx.fileserver.list_files(ctx.saltenv))
    raise UsageError(f"There is no file '{file}' in environment '{ctx.saltenv}'", hint=hint)


def _find_map(ctx: GuardedContext, variable: str) -> str:
    sets = re.compile(rf"\b(?:set|as)\s+{re.escape(variable)}\b")
    maps = [path for path in ctx.fileserver.list_files(ctx.saltenv) if path.endswith("map.jinja")]
    maps = [path for path in maps if sets.search(text_of(ctx.fileserver, path, ctx.saltenv))]
    if (own := f"{variable}/map.jinja") in maps or len(maps) == 1:
        return own if own in maps else maps[0]
    message = f"Several files set '{variable}': {some_of(maps)}" if maps else f"No map.jinja sets '{variable}'"
    raise UsageError(message, hint="Name the file after the key")
