"""Looks things up in the minion's pillar."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from natron.data.lookup import traverse
from natron.data.merge import deep_copy, merge_into
from natron.data.secrets import MASK
from natron.errors import ArgumentError, PillarError
from natron.sdk import Context, function

_UNSET: Any = object()


class MissingPillarKey(PillarError, KeyError):
    """Users' modules catch this as a KeyError."""

    code = "undefined-pillar"


@function("pillar.get", "pillar.fetch", read_only=True)
def get(
    ctx: Context,
    key: Any,
    default: Any = _UNSET,
    merge: bool = False,
    merge_nested_lists: bool | None = None,
    delimiter: str = ":",
    pillarenv: str | None = None,
    saltenv: str | None = None,
    unmask: bool | None = None,
) -> Any:
    """Give the value at a path such as `pkg:apache`, or `default`, which is an empty string unless given.

    With `merge`, a dictionary or list is merged over `default`. Naming an environment renders its pillar afresh.
    With `pillar_raise_on_missing` set, a missing key with no default is an error. Known secrets are masked in a direct
    call, unless `unmask` is True.

    Example: natron exec '*' pillar.get nginx:port 80
    """
    pillar = _fresh(ctx, saltenv, pillarenv) if saltenv or pillarenv else ctx.pillar
    value = traverse(pillar, key, _UNSET, delimiter)
    if value is _UNSET:
        if default is _UNSET and ctx.opts.pillar_raise_on_missing:
            raise MissingPillarKey(f"Pillar key not found: {key}")
        if default is _UNSET:
            return ""
        return deep_copy(default) if merge else default
    if merge and isinstance(default, dict) and isinstance(value, dict):
        merge_lists = ctx.opts.pillar_merge_lists if merge_nested_lists is None else merge_nested_lists
        value = merge_into(deep_copy(default), deep_copy(value), bool(merge_lists))
    elif merge and isinstance(default, list) and isinstance(value, list):
        value = deep_copy(default) + [item for item in value if item not in default]
    return _shown(ctx, value, unmask, key=str(key).replace(delimiter, ":"))


@function("pillar.items", "pillar.data", read_only=True)
def items(
    ctx: Context,
    *keys: Hashable,
    pillar: Any = None,
    pillar_enc: str | None = None,
    pillarenv: str | None = None,
    saltenv: str | None = None,
    unmask: bool | None = None,
) -> Any:
    """Render the pillar afresh and give all of it, or only `keys`. The minion's own copy is left as it is.

    `pillar` overrides values, and `pillar_enc` names the renderer that decrypts them. Values are masked unless
    `unmask` is True or the `pillar_mask_output` setting is False.

    Example: natron exec web1 pillar.items unmask=True
    """
    if keys:
        return item(ctx, *keys, pillarenv=pillarenv, saltenv=saltenv, unmask=unmask)
    if pillar and pillar_enc:
        from natron.pillar.secrets import decrypt

        pillar = decrypt(ctx, pillar, pillar_enc, "the pillar argument")
    return _shown(ctx, _fresh(ctx, saltenv, pillarenv, pillar), unmask, whole=True)


@function("pillar.item", read_only=True)
def item(
    ctx: Context,
    *keys: Hashable,
    default: Any = "",
    delimiter: str = ":",
    pillarenv: str | None = None,
    saltenv: str | None = None,
    unmask: bool | None = None,
) -> Any:
    """Give a dictionary of the values at `keys`.

    Example: natron exec '*' pillar.item roles nginx:port
    """
    pillar = _fresh(ctx, saltenv, pillarenv) if saltenv or pillarenv else ctx.pillar
    return _shown(ctx, {key: traverse(pillar, key, default, delimiter) for key in keys}, unmask)


@function("pillar.raw", read_only=True)
def raw(ctx: Context, key: Any = None, unmask: bool | None = None) -> Any:
    """Give the minion's own copy of the pillar, or one top-level key of it, with its real values."""
    return _shown(ctx, traverse(ctx.pillar, [key], {}) if key else ctx.pillar, unmask is not False)


@function("pillar.keys", read_only=True)
def keys(
    ctx: Context,
    key: Any,
    delimiter: str = ":",
    unmask: bool | None = None,  # Keys are never masked.
) -> list[Any]:
    """List the keys of the dictionary at a path.

    Example: natron exec '*' pillar.keys web:sites
    """
    value = traverse(ctx.pillar, key, _UNSET, delimiter)
    if value is _UNSET:
        raise MissingPillarKey(f"Pillar key not found: {key}")
    if not isinstance(value, dict):
        raise ArgumentError(f"Pillar value in key {key} is not a dict")
    return list(value)


@function("pillar.ls", read_only=True)
def ls(ctx: Context, *keys: Hashable, **options: Any) -> list[Any]:
    """List the top-level keys of a fresh pillar. Options are those of pillar.items."""
    return list(ctx.call("pillar.items", *keys, **options))


@function("pillar.obfuscate", read_only=True)
def obfuscate(ctx: Context, *keys: Hashable, **options: Any) -> Any:
    """As pillar.items, with each value replaced by the name of its type, so that the result can be shared."""
    return _types(ctx.call("pillar.items", *keys, **{**options, "unmask": True}))


@function("pillar.filter_by", read_only=True)
def filter_by(
    ctx: Context, lookup_dict: Any, pillar: Any, merge: Any = None, default: Hashable = "default", base: Hashable = None
) -> Any:
    """As grains.filter_by, choosing by the value of a pillar key.

    Example: natron exec '*' pillar.filter_by '{web: 80, db: 5432}' role
    """
    import fnmatch

    if not isinstance(lookup_dict, dict) or not isinstance(merge or {}, dict):
        raise ArgumentError("pillar.filter_by: lookup_dict and merge must be dictionaries")
    value = traverse(ctx.pillar, pillar, [])
    matching = (
        entry
        for each in (value if isinstance(value, list) else [value])
        for pattern, entry in lookup_dict.items()
        if fnmatch.fnmatchcase(str(each), str(pattern)) and entry is not None
    )
    chosen = next(matching, lookup_dict.get(default))
    if base and base in lookup_dict:
        if chosen is None:
            chosen = lookup_dict[base]
        elif isinstance(lookup_dict[base], dict):
            chosen = merge_into(deep_copy(lookup_dict[base]), chosen)
    if merge:
        chosen = merge if chosen is None else merge_into(deep_copy(chosen), merge)
    return chosen


@function("pillar.file_exists", read_only=True)
def file_exists(ctx: Context, path: str, saltenv: str | None = None) -> bool:
    """Whether pillar_roots holds a file. For pillar templates, as a minion with a master has no pillar_roots."""
    from natron.fileserver.roots import pillar_tree

    tree = pillar_tree(ctx.opts)
    return any(tree.find(path, each) for each in ([saltenv] if saltenv else tree.envs()))


@function("pillar.ext")
def ext(ctx: Context, external: Any, pillar: Any = None, unmask: bool | None = None) -> Any:
    """Render the pillar with one more external pillar, which `on_demand_ext_pillar` must list.

    Example: natron exec web1 pillar.ext '{inventory: eu-west}'
    """
    if isinstance(external, str):
        from natron.data.yamlio import load_yaml

        external = load_yaml(external, "external")
    if not isinstance(external, dict) or not external:
        raise ArgumentError("pillar.ext: 'external' must be a dictionary of a name and its settings")
    from natron.pillar.compiler import ON_DEMAND

    return _shown(ctx, _fresh(ctx, None, None, {**(pillar or {}), ON_DEMAND: external}), unmask, whole=True)


def _fresh(ctx: Context, saltenv: str | None, pillarenv: str | None, override: Any = None) -> dict[str, Any]:
    compiled = ctx.compile_pillar(saltenv=saltenv, pillarenv=pillarenv, override=override)
    if not compiled.errors:
        return compiled.data
    if _asked_by_person(ctx):
        ctx.retcode = 1
    return {**compiled.data, "_errors": compiled.errors}


def _asked_by_person(ctx: Context) -> bool:
    return ctx.job.fun.startswith("pillar.") and ctx.job.fun != "pillar.render"


def _shown(ctx: Context, value: Any, unmask: bool | None, *, whole: bool = False, key: str = "") -> Any:
    """A direct call hides known secrets, or with `whole` every value. Templates and modules get the real ones."""
    if unmask is not None:
        return value if unmask else _masked(value)
    if not _asked_by_person(ctx) or not ctx.opts.pillar_mask_output:
        return value
    return _masked(value) if whole else ctx.secrets.redact(value, key)


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: each if key == "_errors" else _masked(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_masked(each) for each in value]
    return MASK if value else value


def _types(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _types(each) for key, each in value.items()}
    return [_types(each) for each in value] if isinstance(value, list) else f"<{type(value).__name__}>"
