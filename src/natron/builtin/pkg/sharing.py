"""Which later states of a run can have their packages installed in the current state's transaction."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from natron.builtin.pkg.providers import PackageManager
from natron.builtin.pkg.providers.manager import Changes
from natron.builtin.pkg.targets import LATEST, Wanted, parse_wanted
from natron.engine.controls import Controls
from natron.engine.keywords import IDENTITY, INVERSE, WAITING
from natron.sdk import ArgumentError, Context, ReadContext

_UNCONDITIONAL = IDENTITY | (INVERSE.keys() - {"prereq_in"}) | {"name", "pkgs", "version"}
"""With no other key, a state is sure to run at its turn, and asks for a plain install."""


def installed_early(ctx: ReadContext, manager: PackageManager) -> Changes:
    """What shared transactions installed for states whose turn is still to come. Each state takes out its own."""
    return ctx.memo.setdefault((installed_early, str(manager.place)), {})


def companions(ctx: Context, manager: PackageManager, own: Wanted) -> Wanted:
    """The missing packages of the `pkg.installed` states that directly follow the current one."""
    found: Wanted = {}
    for low in _following(ctx):
        try:
            wanted = parse_wanted(manager, str(low["name"]), low.get("pkgs"), low.get("version"))
            missing = {
                manager.check_name(name): want for name, want in wanted.items() if name not in manager.installed()
            }
        except ArgumentError:
            break  # That state reports it.
        moves_a_version = any(want and (name not in missing or want == LATEST) for name, want in wanted.items())
        if moves_a_version or missing.keys() & (own.keys() | found.keys()):
            break
        found |= {name: want for name, want in missing.items() if not manager.provider_of(name)}
    return found


def _following(ctx: Context) -> Iterator[Mapping[str, Any]]:
    if ctx.state is None or not _is_plain(ctx.state.low, WAITING | {"refresh"}) or Controls(ctx).may_stop_early():
        return
    later = iter(ctx.state.chunks)
    any(low is ctx.state.low for low in later)  # Moves past the current state.
    for low in later:
        if not _is_plain(low):
            return
        yield low


def _is_plain(low: Mapping[str, Any], allowed: frozenset[str] = frozenset()) -> bool:
    is_install = (low["state"], low["fun"]) == ("pkg", "installed")
    return is_install and all(key in _UNCONDITIONAL or key in allowed for key in low) and "__slot__" not in str(low)
