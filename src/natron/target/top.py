"""Picks a minion's entries from a top file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.target.matchers import Matcher, UnknownNodegroup, compile_target
from natron.target.terms import Data, TargetError


def _as_list(entries: Any) -> list[Any]:
    return entries if isinstance(entries, list) else [] if entries is None else [entries]


def check_entry(entry: Any) -> None:
    """YAML reads `match:grain` as an SLS name, and its target would then quietly match nothing."""
    if isinstance(entry, str) and entry.startswith("match:"):
        hint = f"Write 'match: {entry.removeprefix('match:').strip()}', with an ordinary space after the colon"
        raise TargetError(f"{entry!r} is read as the name of an SLS file", hint=hint)


def top_matcher(tgt: Any, entries: Any, nodegroups: Mapping[str, Any] | None = None) -> Matcher:
    """The matcher of one target in a top file: compound, unless a `match:` entry names another type."""
    for entry in _as_list(entries):
        check_entry(entry)
    named = [entry["match"] for entry in _as_list(entries) if isinstance(entry, dict) and "match" in entry]
    return compile_target(tgt, str(named[-1]) if named else "compound", nodegroups=nodegroups)


def match_top(
    targets: Mapping[Any, Any], minion_id: str, grains: Data, pillar: Data, nodegroups: Mapping[str, Any] | None = None
) -> list[Any]:
    """The entries of one environment that apply to a minion, in order and once each.

    `match:` entries are left out; other mappings, such as `ignore_missing` or `ENV: SLS`, are the caller's to read.
    """
    matched: dict[Any, Any] = {}
    for tgt, entries in targets.items():
        try:
            matcher = top_matcher(tgt, entries, nodegroups)
        except UnknownNodegroup as error:
            import logging

            # One top file often serves several masters, each with its own groups.
            logging.getLogger(__name__).warning("The top file's target '%s' matches nothing: %s", tgt, error)
            continue
        if matcher(minion_id, grains, pillar):
            for entry in _as_list(entries):
                if not (isinstance(entry, dict) and "match" in entry):
                    matched.setdefault(entry if isinstance(entry, str) else len(matched), entry)
    return list(matched.values())
