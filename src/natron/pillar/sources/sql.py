"""Folds the rows of queries into a pillar."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from natron.data.merge import merge_into

_DEFAULTS = {"query": "", "depth": 0, "as_list": False, "with_lists": None, "ignore_null": False, "as_json": False}


def queries_in(args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
    """Pairs of the pillar key, or None for the top, and the query with its options."""
    queries = []
    for root, given in [*((None, each) for each in args), *sorted(kwargs.items())]:
        if isinstance(given, str):
            given = {"query": given}
        elif not isinstance(given, Mapping):
            given = dict(zip(_DEFAULTS, given, strict=False))
        query = _DEFAULTS | dict(given)
        if isinstance(query["with_lists"], str):
            query["with_lists"] = [int(level) for level in query["with_lists"].split(",")]
        if query["query"]:
            queries.append([root, query])
    return queries


class _Branch(dict[Any, Any]):
    is_listed = False
    """Whether `with_lists` names its depth, so that only its values are kept."""


class _Collisions(list[Any]):
    """The values that rows have given for one key."""


def pillar_from(cursor: Any, queries: list[Any], minion_id: str) -> dict[Any, Any]:
    """The first `depth` columns of a row are nested keys; the rest are its value, by name if there are several."""
    result = _Branch()
    for root, query in queries:
        cursor.execute(query["query"], (minion_id,))
        top = result if root is None else _branch(result, root)
        columns = [column[0] for column in cursor.description]
        for row in cursor.fetchall():
            if query["as_json"]:
                document = json.loads(row[0]) if isinstance(row[0], str | bytes) else row[0]
                merge_into(top, document or {}, merge_lists=query["as_list"])
            else:
                _add(top, columns, row, query)
    return _settled(result)


def _branch(parent: dict[Any, Any], key: Any) -> _Branch:
    if not isinstance(present := parent.get(key), _Branch):
        parent[key] = _Branch(present if isinstance(present, dict) else {})
    return parent[key]


def _add(branch: _Branch, columns: Sequence[str], row: Sequence[Any], query: Mapping[str, Any]) -> None:
    depth = query["depth"] if 0 < query["depth"] < len(columns) else len(columns) - 1
    listed = query["with_lists"] or ()
    has_one_value = 0 < depth == len(columns) - 1
    for level, key in enumerate(row[: depth - has_one_value], 1):
        branch = _branch(branch, key)
        branch.is_listed |= level in listed
    is_always_list = has_one_value and depth in listed
    for key, value in [row[-2:]] if has_one_value else zip(columns[depth:], row[depth:], strict=True):
        if value is None and query["ignore_null"]:
            continue
        if is_always_list or (query["as_list"] and key in branch):
            if not isinstance(branch.get(key), _Collisions):
                branch[key] = _Collisions([branch[key]] if key in branch else [])
            branch[key].append(value)
        else:
            branch[key] = value


def _settled(value: Any) -> Any:
    if not isinstance(value, _Branch):
        return list(value) if isinstance(value, _Collisions) else value
    members = {key: _settled(each) for key, each in value.items()}
    return list(members.values()) if value.is_listed else members
