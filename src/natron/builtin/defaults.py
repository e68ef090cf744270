"""A formula's default settings, and ways to merge them."""

from __future__ import annotations

from typing import Any

from natron.data.lookup import traverse
from natron.data.merge import clone, merge_into
from natron.data.serializers import load_json
from natron.data.yamlio import load_yaml
from natron.render.document import decode
from natron.sdk import ArgumentError, Context, function


@function("defaults.get", read_only=True)
def get(ctx: Context, key: str, default: Any = "") -> Any:
    """A value from a formula's `defaults.yaml` or `defaults.json`. The key starts with the formula's name.

    Example: natron call defaults.get nginx:server:port
    """
    formula, _, path = key.partition(":")
    for extension, load in (("yaml", load_yaml), ("json", load_json)):
        name = f"{formula}/defaults.{extension}"
        if local_path := ctx.fileserver.local_path(name, ctx.saltenv):
            with open(local_path, "rb") as file:
                data = load(decode(file.read(), name).removeprefix("\ufeff"), name)
            return traverse(data, path, default) if path else data
    return default if path else None


@function("defaults.merge", read_only=True)
def merge(
    ctx: Context, dest: Any, src: Any, merge_lists: bool = False, in_place: bool = True, convert_none: bool = True
) -> Any:
    """Merge `src` into `dest` at every depth, or without `in_place` into a copy. With `convert_none`, None is empty.

    Example: {% do salt['defaults.merge'](settings, overrides) %}
    """
    if dest is None and in_place:
        raise ArgumentError("defaults.merge cannot merge into None in place", hint="Pass in_place=False")
    if convert_none:
        dest, src = ({} if value is None else value for value in (dest, src))
    return merge_into(dest if in_place else clone(dest), src, merge_lists)


@function("defaults.deepcopy", read_only=True)
def deepcopy(ctx: Context, source: Any) -> Any:
    """A copy that can be changed without changing the original."""
    return clone(source)


@function("defaults.update", read_only=True)
def update(
    ctx: Context, dest: Any, defaults: Any, merge_lists: bool = True, in_place: bool = True, convert_none: bool = True
) -> Any:
    """Lay each value of `dest` over its own copy of `defaults`.

    Example: {% do salt['defaults.update'](cluster.nodes, cluster.node_defaults) %}
    """
    if dest is None and (in_place or not convert_none):
        raise ArgumentError("defaults.update cannot update None", hint="Pass in_place=False")
    if dest is not None and not isinstance(dest, dict):
        raise ArgumentError(f"defaults.update needs a mapping to update, not {type(dest).__name__}")
    members = {} if dest is None else dest if in_place else clone(dest)
    for name, own in members.items():
        members[name] = merge(ctx, defaults, own, merge_lists, in_place=False, convert_none=convert_none)
    return members
