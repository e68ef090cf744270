"""Test a minion against a target."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.data.merge import merge as merged
from natron.sdk import ArgumentError, Context, function, runner
from natron.target.matchers import compile_target
from natron.target.terms import ValueTest


def matches(ctx: Context, tgt: Any, tgt_type: str, minion_id: str | None = None, delimiter: str = ":") -> bool:
    """A user's `_matchers/TYPE_match.py` stands in for the built-in matcher of its type."""
    minion_id = minion_id or ctx.opts.id
    if custom := ctx.plugin("matchers", f"{tgt_type}_match.match"):
        return bool(custom(tgt))
    if tgt in ("", None):  # Trees pass an unset pillar value to mean no minion.
        return False
    matcher = compile_target(tgt, tgt_type, nodegroups=ctx.opts.nodegroups, delimiter=delimiter)
    return matcher(minion_id, ctx.grains, ctx.pillar if matcher.needs_pillar else {})


@function("match.compound", read_only=True)
def compound(ctx: Context, tgt: Any, minion_id: str | None = None) -> bool:
    """Test a compound target.

    Example: natron exec '*' match.compound 'web* and not G@os:Arch'
    """
    return matches(ctx, tgt, "compound", minion_id)


@function("match.glob", read_only=True)
def glob(ctx: Context, tgt: str, minion_id: str | None = None) -> bool:
    """Test the minion's id, or `minion_id`, against a glob."""
    return matches(ctx, tgt, "glob", minion_id)


@function("match.pcre", read_only=True)
def pcre(ctx: Context, tgt: str, minion_id: str | None = None) -> bool:
    """Test the minion's id, or `minion_id`, against a regular expression."""
    return matches(ctx, tgt, "pcre", minion_id)


@function("match.list", read_only=True)
def list_(ctx: Context, tgt: Any, minion_id: str | None = None) -> bool:
    """Tell whether the minion's id, or `minion_id`, is in a list."""
    return matches(ctx, tgt, "list", minion_id)


@function("match.ipcidr", read_only=True)
def ipcidr(ctx: Context, tgt: str) -> bool:
    """Tell whether the minion has this address, or one in this network."""
    return matches(ctx, tgt, "ipcidr")


@function("match.grain", read_only=True)
def grain(ctx: Context, tgt: str, delimiter: str = ":") -> bool:
    """Test a grain against a glob, as in `os:Deb*`."""
    return matches(ctx, tgt, "grain", delimiter=delimiter)


@function("match.grain_pcre", read_only=True)
def grain_pcre(ctx: Context, tgt: str, delimiter: str = ":") -> bool:
    """Test a grain against a regular expression."""
    return matches(ctx, tgt, "grain_pcre", delimiter=delimiter)


@function("match.pillar", read_only=True)
def pillar(ctx: Context, tgt: str, delimiter: str = ":") -> bool:
    """Test a pillar value against a glob."""
    return matches(ctx, tgt, "pillar", delimiter=delimiter)


@function("match.pillar_pcre", read_only=True)
def pillar_pcre(ctx: Context, tgt: str, delimiter: str = ":") -> bool:
    """Test a pillar value against a regular expression."""
    return matches(ctx, tgt, "pillar_pcre", delimiter=delimiter)


@function("match.data", read_only=True)
def data(ctx: Context, tgt: str) -> bool:
    """Test a value of the minion's `data` store against a glob."""
    return ValueTest(tgt, ":", "glob")(ctx.call("data.load"))


def _laid_under(value: Any, merge: Any, merge_lists: bool) -> Any:
    if not merge:
        return value
    if not isinstance(merge, Mapping):
        raise ArgumentError(f"'merge' must be a mapping, not {type(merge).__name__}")
    return merge if value is None else merged(value, merge, merge_lists=merge_lists)


@function("match.filter_by", read_only=True)
def filter_by(
    ctx: Context,
    lookup: Mapping[Any, Any],
    tgt_type: str = "compound",
    minion_id: str | None = None,
    merge: Any = None,
    merge_lists: bool = False,
    default: Any = "default",
) -> Any:
    """Give the value of the first target in `lookup` that matches, with `merge` over it; else the `default` entry.

    Example: {% set size = salt['match.filter_by']({'db*': 'large', 'default': 'small'}) %}
    """
    for tgt, value in lookup.items():
        if tgt != default and matches(ctx, tgt, tgt_type, minion_id):
            return _laid_under(value, merge, merge_lists)
    return lookup.get(default)


@function("match.search_by", read_only=True)
def search_by(
    ctx: Context, lookup: Mapping[Any, Any], tgt_type: str = "compound", minion_id: str | None = None
) -> list[Any] | None:
    """List the keys of `lookup` that have a matching target among their values; None if there are none."""
    return [
        key
        for key, targets in lookup.items()
        if any(
            matches(ctx, tgt, tgt_type, minion_id)
            for tgt in (targets if isinstance(targets, list | tuple) else [targets])
        )
    ] or None


@function("match.ifelse", read_only=True)
def ifelse(
    ctx: Context,
    *args: Any,
    tgt_type: str = "compound",
    minion_id: str | None = None,
    merge: Any = None,
    merge_lists: bool = False,
) -> Any:
    """Given TARGET VALUE pairs and a last value, give the value of the first target that matches, or the last.

    Example: natron exec '*' match.ifelse 'db*' large small
    """
    if len(args) % 2 == 0:
        raise ArgumentError("match.ifelse needs pairs of a target and a value, and then a last value")
    for tgt, value in zip(args[::2], args[1::2], strict=False):
        if matches(ctx, tgt, tgt_type, minion_id):
            return _laid_under(value, merge, merge_lists)
    return args[-1]


@runner("match.compound_matches")
def compound_matches(ctx: Context, expr: str, minion_id: str) -> str | bool:
    """Give a minion's id if a compound target names it, and otherwise False.

    Pillar values only match exactly, so that a minion allowed to ask cannot search another's pillar with patterns.
    """
    from natron.wire.fleet import Fleet

    return minion_id in Fleet(ctx.fleet).targets(expr, "compound_pillar_exact") and minion_id
