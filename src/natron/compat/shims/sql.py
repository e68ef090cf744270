"""`salt.pillar.sql_base`: folds the rows of queries into a pillar."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from natron.data.merge import merge_into

_DEFAULTS = {"query": "", "depth": 0, "as_list": False, "with_lists": None, "ignore_null": False, "as_json": False}


class SqlBaseExtPillar(ABC):
    """The first `depth` columns of a row are nested keys; the rest are its value, by name if there are several."""

    @abstractmethod
    def _get_cursor(self) -> Any: ...

    def extract_queries(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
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

    def fetch(self, minion_id: str, pillar: Any, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        result: dict[Any, Any] = {}
        with self._get_cursor() as cursor:
            for root, query in self.extract_queries(args, kwargs):
                cursor.execute(query["query"], (minion_id,))
                folded = _folded([column[0] for column in cursor.description], cursor.fetchall(), query)
                merge_into(result, folded if root is None else {root: folded})
        return result


def _folded(columns: Sequence[str], rows: Sequence[Sequence[Any]], query: Mapping[str, Any]) -> Any:
    if query["as_json"]:
        documents: dict[Any, Any] = {}
        for document, *_ in rows:
            merge_into(documents, json.loads(document) if isinstance(document, str | bytes) else document)
        return documents
    depth = query["depth"] if 0 < query["depth"] < len(columns) else len(columns) - 1
    listed = query["with_lists"] or ()

    def value(values: list[Any], level: int) -> Any:
        return values if level in listed or (query["as_list"] and len(values) > 1) else values[-1]

    def fold(group: Sequence[Sequence[Any]], level: int) -> Any:
        if level == depth == len(columns) - 1 and level:
            return value([row[level] for row in group], level)
        if level == depth:
            named = {
                columns[at]: [row[at] for row in group if row[at] is not None or not query["ignore_null"]]
                for at in range(level, len(columns))
            }
            return {name: value(values, level + 1) for name, values in named.items() if values}
        by_key: dict[Any, list[Sequence[Any]]] = {}
        for row in group:
            by_key.setdefault(row[level], []).append(row)
        below = {key: fold(members, level + 1) for key, members in by_key.items()}
        return list(below.values()) if level in listed else below

    return fold(rows, 0)
