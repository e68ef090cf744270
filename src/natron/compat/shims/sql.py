"""`salt.pillar.sql_base`: the base of external pillars that run queries."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from natron.pillar.sources.sql import pillar_from, queries_in


class SqlBaseExtPillar(ABC):
    @abstractmethod
    def _get_cursor(self) -> Any: ...

    def extract_queries(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        return queries_in(args, kwargs)

    def fetch(self, minion_id: str, pillar: Any, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        with self._get_cursor() as cursor:
            return pillar_from(cursor, self.extract_queries(args, kwargs), minion_id)
