"""Runs the `ext_pillar` list. Each source sees the pillar so far, and its data is merged over that."""

from __future__ import annotations

import importlib
import logging
from typing import Any

from natron.data.merge import deep_copy
from natron.errors import ConfigError, NatronError, PillarError, RefusedError, did_you_mean
from natron.pillar.layers import Layer
from natron.pillar.scope import PillarScope
from natron.pillar.sls import combine
from natron.pillar.sources import BUILT_IN

log = logging.getLogger(__name__)


def add_external(scope: PillarScope, layer: Layer, on_demand: Any, errors: list[NatronError]) -> Layer:
    """A source that fails is an error, since states must not run as if it had nothing to say."""
    opts = scope.opts
    if scope.inputs:
        scope.inputs.depends_on("an external pillar")
    for name, settings in [*_listed(opts.ext_pillar), *_requested(scope, on_demand)]:
        if name in (opts.exclude_ext_pillar or ()):
            continue
        scope.pillar.clear()
        scope.pillar.update(deep_copy(layer.data))
        try:
            added = _run(scope, name, settings, errors)
        except NatronError as error:
            message = f"Failed to load ext_pillar {name}: {error.message}"
            errors.append(PillarError(message, hint=error.hint, position=error.position, chain=error.chain))
        except Exception as error:  # A user's own code may raise anything.
            log.debug("ext_pillar %s raised", name, exc_info=True)
            errors.append(PillarError(f"Failed to load ext_pillar {name}: {type(error).__name__}: {error}"))
        else:
            # Some sources work by changing the pillar that they are handed.
            edited = {key: value for key, value in scope.pillar.items() if layer.data.get(key, errors) != value}
            kept = {key: value for key, value in layer.data.items() if key in scope.pillar}
            layer = Layer(kept | edited, parts=[layer, Layer.labelled(f"ext_pillar {name}", edited)])
            layer = combine(opts, [layer, added])
    return layer


def _run(scope: PillarScope, name: str, settings: Any, errors: list[NatronError]) -> Layer:
    args = [] if isinstance(settings, dict) else settings if isinstance(settings, list) else [settings]
    kwargs = settings if isinstance(settings, dict) else {}
    if users := scope.plugin("pillar", f"{name}.ext_pillar"):
        data = users(scope.opts.id, scope.pillar, *args, **kwargs)
    elif name == "git":
        from natron.pillar.sources.git import git

        return git(scope, settings, errors)
    elif name in BUILT_IN:
        data = getattr(importlib.import_module(f"natron.pillar.sources.{BUILT_IN[name]}"), name)(scope, *args, **kwargs)
    else:
        hint = did_you_mean(name, BUILT_IN) or f"Put {name}.py in the pillar folder of extension_modules"
        raise ConfigError(scope.why_missing("pillar", name) or "there is no such external pillar", hint=hint)
    if data and not isinstance(data, dict):
        raise PillarError(f"it gave a {type(data).__name__}, not a dictionary")
    return Layer.labelled(f"ext_pillar {name}", data or {})


def _listed(entries: Any) -> list[tuple[str, Any]]:
    if entries and not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise ConfigError("The ext_pillar setting is malformed", hint="Write a list of '- name: settings'")
    return [(str(name), settings) for entry in entries or () for name, settings in entry.items()]


def _requested(scope: PillarScope, on_demand: Any) -> list[tuple[str, Any]]:
    requested = _listed([on_demand] if on_demand else [])
    for name, _ in requested:
        if name not in scope.opts.on_demand_ext_pillar:
            raise RefusedError(f"The external pillar '{name}' may not be asked for: on_demand_ext_pillar omits it")
    return requested
