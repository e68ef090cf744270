"""PillarStack: a template lists YAML files, and each of those sees what the earlier ones have built up."""

from __future__ import annotations

import glob
import os
from typing import Any

from natron.data.lookup import traverse
from natron.data.yamlio import load_yaml
from natron.errors import ConfigError, NatronError, PillarError, Position
from natron.fileserver.roots import ANY_ENV, Roots
from natron.pillar.scope import PillarScope

_STRATEGY = "__"
_STRATEGIES = ("merge-last", "merge-first", "remove", "overwrite")


def stack(scope: PillarScope, *configs: str, **chosen: Any) -> dict[str, Any]:
    """`chosen` maps `pillar:KEY`, `grains:KEY` or `opts:KEY` to config files by that key's value."""
    sources = {"pillar": scope.pillar, "grains": scope.grains, "opts": scope.opts}
    paths = list(configs)
    for selector, by_value in chosen.items():
        kind, _, key = selector.partition(":")
        if kind not in sources or not isinstance(by_value, dict):
            raise ConfigError(f"'{selector}' must start with pillar:, grains: or opts:, and map values to config files")
        value = traverse(sources[kind], key)
        selected: Any = next((files for option, files in by_value.items() if option == value), [])
        paths += selected if isinstance(selected, list) else [selected]
    saltenv = scope.opts.pillarenv or scope.opts.saltenv or "base"
    data: dict[str, Any] = {}
    for path in paths:
        config = path.replace(ANY_ENV, saltenv)
        if os.path.isfile(config):
            data = _apply_config(scope, config, data)
        elif config == path:
            raise ConfigError(f"There is no config file {config}")
    return data


def _apply_config(scope: PillarScope, config: str, data: dict[str, Any]) -> dict[str, Any]:
    folder = os.path.dirname(os.path.abspath(config))
    renderer = scope.make_renderer(scope.over(Roots({"base": [folder]})))
    names = {
        "__opts__": scope.opts,
        "__salt__": scope.functions,
        "__grains__": scope.grains,
        "__stack__": {"traverse": traverse, "cfg_path": config},
        "minion_id": scope.opts.id,
    }

    def rendered(path: str, **variables: Any) -> str:
        with open(path, "rb") as file:
            content = file.read().removeprefix(b"\xef\xbb\xbf")
        variables = {**names, "stack": data, **variables}
        relative = os.path.relpath(path, folder)
        return renderer.render_template(content, source=path, path=relative, local_path=path, variables=variables)

    for pattern in _patterns(rendered(os.path.abspath(config))):
        if ".." in pattern.split("/"):
            raise PillarError(f"'{pattern}' leads out of the stack's folder", position=Position(config))
        for path in sorted(glob.glob(os.path.join(glob.escape(folder), pattern))):
            layer = load_yaml(rendered(path, ymlpath=os.path.dirname(os.path.relpath(path, folder))), path)
            try:
                if layer is not None and not isinstance(layer, dict):
                    raise PillarError("It does not render to a dictionary")
                data = merge_layer(data, layer or {})
            except NatronError as error:
                error.position = Position(path)
                raise
    return data


def _patterns(text: str) -> list[str]:
    """A config is a YAML list, or one path to a line."""
    lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]
    if lines and lines[0].startswith(("- ", "[", "---")):
        return [str(item) for item in load_yaml(text) or () if item]
    return lines


def merge_layer(below: Any, layer: Any) -> Any:
    """`layer` over `below`, by the strategy that its `__` key, or its first item's, names."""
    strategy, own = _split(layer)
    same_kind = any(isinstance(below, kind) and isinstance(own, kind) for kind in (dict, list))
    if strategy == "overwrite" or not same_kind:
        return _plain(layer)
    if isinstance(own, list):
        if strategy == "remove":
            return [item for item in below if item not in own]
        return own + below if strategy == "merge-first" else below + own
    if strategy == "remove":
        return {key: value for key, value in below.items() if key not in own}
    merged = dict(below)
    for key, value in own.items():
        if key not in merged:
            merged[key] = _plain(value)
        elif strategy == "merge-first":
            merged[key] = merge_layer(_plain(value), merged[key])
        else:
            merged[key] = merge_layer(merged[key], value)
    return merged


def _split(value: Any) -> tuple[str, Any]:
    strategy = _STRATEGIES[0]
    if isinstance(value, dict) and _STRATEGY in value:
        strategy, value = value[_STRATEGY], {key: each for key, each in value.items() if key != _STRATEGY}
    elif isinstance(value, list) and value and isinstance(value[0], dict) and _STRATEGY in value[0]:
        strategy, value = value[0][_STRATEGY], value[1:]
    if strategy not in _STRATEGIES:
        raise PillarError(f"Unknown merge strategy '{strategy}'", hint=f"Use one of {', '.join(_STRATEGIES)}")
    return strategy, value


def _plain(value: Any) -> Any:
    """A value without its strategies."""
    value = _split(value)[1]
    return {key: _plain(each) for key, each in value.items()} if isinstance(value, dict) else value
