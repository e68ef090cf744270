"""Two questions about packages, under the names that older trees use."""

from __future__ import annotations

from typing import Any, Literal

from natron.sdk import Context, function

_HOLDS_FOR = {"==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


@function("pkg_resource.version", read_only=True)
def version(ctx: Context, *names: str, **options: Any) -> Any:
    """The same as `pkg.version`."""
    return ctx.call("pkg.version", *names, **options)


@function("pkg_resource.version_compare", read_only=True)
def version_compare(
    ctx: Context, ver1: str, oper: Literal["==", "!=", "<", "<=", ">", ">="], ver2: str, ignore_epoch: bool = False
) -> bool:
    """Compare two versions by the package manager's rules.

    Example: {% if salt['pkg_resource.version_compare'](have, '<', '2.1') %}
    """
    return ctx.call("pkg.version_cmp", ver1, ver2, ignore_epoch=ignore_epoch) in _HOLDS_FOR[oper]
