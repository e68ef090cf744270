"""Helpers for templates: merging, serializing, rendering and looking around the state tree."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from typing import Any

from natron.data import merge as merging
from natron.sdk import ArgumentError, CommandError, Context, Names, function

_BANNER_TITLE = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT"
_BANNER_TEXT = (
    "The contents of this file are managed by Salt. "
    "Any changes to this file may be overwritten automatically and without warning."
)
"""Salt's wording is the default so that moving to Natron rewrites no file."""


@function("slsutil.update", read_only=True)
def update(ctx: Context, dest: Any, upd: Any, recursive_update: bool = True, merge_lists: bool = False) -> Any:
    """Merge `upd` into `dest`, in place. Without `recursive_update`, top-level keys are replaced whole.

    Example: natron call slsutil.update '{a: {b: 1}}' '{a: {c: 2}}'
    """
    _require_mappings(dest, upd)
    if recursive_update:
        return merging.merge_into(dest, upd, merge_lists)
    dest.update(upd)
    return dest


@function("slsutil.merge", read_only=True)
def merge(
    ctx: Context, obj_a: Any, obj_b: Any, strategy: str = "smart", renderer: str = "yaml", merge_lists: bool = False
) -> dict[Any, Any]:
    """A new mapping of `obj_b` over `obj_a`. The strategy is smart, recurse, overwrite, aggregate or list.

    Example: natron call slsutil.merge '{a: [1]}' '{a: [2]}' merge_lists=True
    """
    _require_mappings(obj_a, obj_b)
    if strategy == "smart" and "yamlex" in renderer:
        strategy = "aggregate"
    return merging.merge(obj_a, obj_b, strategy, merge_lists)


@function("slsutil.merge_all", read_only=True)
def merge_all(
    ctx: Context, lst: Iterable[Any], strategy: str = "smart", renderer: str = "yaml", merge_lists: bool = False
) -> dict[Any, Any]:
    """Merge a list of mappings in order, as `slsutil.merge` does two."""
    merged: dict[Any, Any] = {}
    for mapping in lst:
        merged = merge(ctx, merged, mapping, strategy, renderer, merge_lists)
    return merged


def _require_mappings(*values: Any) -> None:
    for value in values:
        if not isinstance(value, Mapping):
            str(value)  # An undefined template variable raises its own, better error.
            raise ArgumentError(f"Only mappings can be merged, not {type(value).__name__}")


@function("slsutil.renderer")
def renderer(
    ctx: Context, path: str | None = None, string: Any = None, default_renderer: str = "jinja|yaml", **kwargs: Any
) -> Any:
    """Render a file (a local path or any URL that `cp.cache_file` takes) or a string. Other arguments are variables.

    Example: natron call slsutil.renderer salt://web/init.sls default_renderer=jinja
    """
    if (path is None) == (string is None):
        raise ArgumentError("slsutil.renderer needs either 'path' or 'string'")
    saltenv = kwargs.pop("saltenv", None) or ctx.saltenv
    variables = {**kwargs, **(kwargs.get("context") or {})}
    how: dict[str, Any] = {"default": default_renderer, "sls": kwargs.get("sls") or "", "variables": variables}
    if path is None:
        return ctx.renderer.render_text(string, source="<string>", saltenv=saltenv, **how).data
    in_tree = None
    if path.startswith("salt://"):
        in_tree, _, pinned = path.removeprefix("salt://").partition("?saltenv=")
        saltenv = pinned or saltenv
    local_path = ctx.call("cp.cache_file", path, saltenv) if "://" in path else path
    if not local_path:
        raise CommandError(f"There is no file {path} in environment '{saltenv}'")
    with open(local_path, "rb") as file:
        content = file.read()
    source = in_tree or (posixpath.basename(path.partition("?")[0]) if "://" in path else path)
    return ctx.renderer.render_text(
        content, source=source, saltenv=saltenv, path=in_tree, local_path=local_path, **how
    ).data


@function("slsutil.serialize", read_only=True)
def serialize(ctx: Context, serializer: str, obj: Any, **mod_kwargs: Any) -> Any:
    """Write data as yaml, json, toml, configparser, python, keyvalue, msgpack or plist. Options go to its library.

    Example: natron call slsutil.serialize yaml '{a: [1, 2]}' default_flow_style=False
    """
    from natron.data import serializers

    return serializers.serialize(serializer, obj, **mod_kwargs)


@function("slsutil.deserialize", read_only=True)
def deserialize(ctx: Context, serializer: str, stream_or_string: Any, **mod_kwargs: Any) -> Any:
    """Read text in one of the formats of `slsutil.serialize`.

    Example: natron call slsutil.deserialize toml 'port = 80'
    """
    from natron.data import serializers

    text = stream_or_string.read() if hasattr(stream_or_string, "read") else stream_or_string
    if not isinstance(text, str | bytes):
        raise ArgumentError(f"slsutil.deserialize needs text, not {type(text).__name__}", hint="Quote it")
    return serializers.deserialize(serializer, text, **mod_kwargs)


@function("slsutil.banner", read_only=True)
def banner(
    ctx: Context,
    width: int = 72,
    commentchar: str = "#",
    borderchar: str = "#",
    blockstart: str | None = None,
    blockend: str | None = None,
    title: str = _BANNER_TITLE,
    text: str = _BANNER_TEXT,
    newline: bool = False,
) -> str:
    """A boxed comment that warns against editing a managed file.

    Example: {{ salt['slsutil.banner'](commentchar='//', borderchar='=', title='MANAGED FILE') }}
    """
    import textwrap

    left, right = commentchar.rstrip(), commentchar.strip()
    room = width - len(left) - len(right) - 2
    if room < 1:
        raise ArgumentError(f"A width of {width} leaves no room for the banner's text")
    rows = ["", *(line.center(room) for line in textwrap.wrap(title, room)), "", *textwrap.wrap(text, room)]
    border = left + borderchar[:1] * (room + 2) + right
    lines = [blockstart, border, *(f"{left} {row:{room}} {right}" for row in rows), border, blockend]
    return "\n".join(line for line in lines if line is not None) + "\n" * newline


@function("slsutil.boolstr", read_only=True)
def boolstr(ctx: Context, value: Any, true: Any = "true", false: Any = "false") -> Any:
    """One of two words, by the truth of a value.

    Example: {{ salt['slsutil.boolstr'](pillar.tls, 'on', 'off') }}
    """
    return true if value else false


@function("slsutil.file_exists", read_only=True)
def file_exists(ctx: Context, path: str, saltenv: str | None = None) -> bool:
    """Whether the state tree has this file."""
    return ctx.fileserver.entry(path, saltenv or ctx.saltenv) is not None


@function("slsutil.dir_exists", read_only=True)
def dir_exists(ctx: Context, path: str, saltenv: str | None = None) -> bool:
    """Whether the state tree has this folder."""
    return path.rstrip("/") in ctx.fileserver.list_dirs(saltenv or ctx.saltenv)


@function("slsutil.path_exists", read_only=True)
def path_exists(ctx: Context, path: str, saltenv: str | None = None) -> bool:
    """Whether the state tree has this file or folder."""
    return file_exists(ctx, path, saltenv) or dir_exists(ctx, path, saltenv)


@function("slsutil.findup", read_only=True)
def findup(ctx: Context, startpath: str, filenames: Names, saltenv: str | None = None) -> str:
    """The first of `filenames` in a folder of the state tree, or in its nearest parent that has one.

    Example: {% from salt['slsutil.findup'](tpldir, 'map.jinja') import app %}
    """
    folder = "" if startpath == "." else startpath.strip("/")
    if folder and not path_exists(ctx, folder, saltenv):
        raise CommandError(f"The state tree has no '{startpath}' to start from")
    while True:
        for name in filenames:
            if path_exists(ctx, path := posixpath.join(folder, name), saltenv):
                return path
        if not folder:
            raise CommandError(f"Found no {' or '.join(filenames)} in '{startpath}' or above it")
        folder = posixpath.dirname(folder)
