"""Puts a minion's pillar together: SLS files, external pillars, overrides and decryption."""

from __future__ import annotations

from typing import Any

from natron.data.merge import deep_copy
from natron.errors import NatronError
from natron.fileserver.roots import ANY_ENV
from natron.pillar.layers import Layer
from natron.pillar.scope import PillarScope
from natron.ports import CompiledPillar

ON_DEMAND = "__ext_pillar__"
"""The key under which an override carries one more external pillar, asked for by the minion."""
_UNSHARED_SETTINGS = ("pass", "token", "secret", "gitfs_remotes", "ext_pillar", "database", "store", "proxy", "nacl")


def compile_pillar(
    scope: PillarScope, override: dict[str, Any], errors: list[NatronError] | None = None
) -> tuple[CompiledPillar, Layer]:
    """The pillar, and its layers. It has its faults as text, and `errors` is given them whole."""
    opts, override = scope.opts, dict(override)
    ext = override.pop(ON_DEMAND, None)
    errors = [] if errors is None else errors
    envs = _top_envs(scope)
    top = (opts.state_top or "top.sls").removeprefix("salt://")
    has_top = any(scope.fileserver.local_path(top, saltenv) for saltenv in envs)
    if not (has_top or override or ext or opts.ext_pillar or opts.pillar_opts):
        return CompiledPillar({}, [], []), Layer({})

    from natron.pillar.secrets import decrypt_keys, mark_secret_keys
    from natron.pillar.sls import SlsCompiler, combine

    def with_external(layer: Layer) -> Layer:
        if not ext and not opts.ext_pillar:
            return layer
        from natron.pillar.external import add_external

        return add_external(scope, combine(opts, [layer, given]), ext, errors)

    def from_files(visible: Layer) -> Layer:
        scope.pillar.update(deep_copy(visible.data))
        return SlsCompiler(scope, errors).compile(envs, opts.pillarenv)

    given = Layer.labelled("the pillar argument", override)
    if opts.ext_pillar_first:
        external = with_external(Layer({}))
        layers = [external, from_files(combine(opts, [external, given]))]
    else:
        layers = [with_external(from_files(given))]
    if opts.pillar_opts:
        layers.append(Layer.labelled("pillar_opts", {"master": _without_credentials(opts)}))
    whole = combine(opts, [*layers, given])
    data = deep_copy(whole.data)
    decrypt_keys(scope, data, errors)
    mark_secret_keys(scope, data)
    scope.secrets.learn(data)
    messages = list(dict.fromkeys(scope.secrets.redact(str(error)) for error in errors))
    return CompiledPillar(data, messages, sorted(scope.secrets), _sources(whole)), whole


def _sources(whole: Layer) -> dict[str, dict[str, str]]:
    """Where each job and beacon was last written. The name "" stands for its whole section."""
    sources: dict[str, dict[str, str]] = {}
    for key in ("schedule", "beacons"):
        if section := whole.data.get(key):
            paths = {"": [key]} | {str(name): [key, name] for name in (section if isinstance(section, dict) else ())}
            found = {name: origin.position for name, path in paths.items() for origin in whole.origins(path)}
            sources[key] = {name: str(position) for name, position in found.items()}
    return sources


def merged_top(scope: PillarScope) -> tuple[dict[str, Any], list[str]]:
    """The top files of `pillar_roots` as they render for this minion, and their faults."""
    from natron.pillar.sls import SlsCompiler

    errors: list[NatronError] = []
    top = SlsCompiler(scope, errors).top(_top_envs(scope))
    return top.as_data(), [str(error) for error in errors]


def _without_credentials(settings: Any) -> Any:
    if isinstance(settings, list):
        return [_without_credentials(item) for item in settings]
    if not isinstance(settings, dict):
        return settings
    shared = (key for key in settings if not any(word in str(key) for word in _UNSHARED_SETTINGS))
    return {key: _without_credentials(settings[key]) for key in shared}


def _top_envs(scope: PillarScope) -> list[str]:
    """The environments whose top files are read."""
    opts = scope.opts
    if opts.pillarenv:
        return [opts.pillarenv]
    current = opts.saltenv or "base"
    if opts.pillar_source_merging_strategy == "none":
        return [current]
    dynamic = [current] if ANY_ENV in opts.pillar_roots else []
    return list(dict.fromkeys(["base", *scope.fileserver.envs(), *dynamic]))
