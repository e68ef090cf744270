"""How the rows of queries become a pillar, for PostgreSQL and for extensions' databases."""

import contextlib
import sqlite3

import pytest

from natron.pillar.sources.sql import pillar_from, queries_in


def query(rows, **options):
    return {"query": f"SELECT * FROM (VALUES {rows}) WHERE ? = 'm'", **options}


@pytest.mark.parametrize(
    ("queries", "pillar"),
    [
        ([query("('a', 1), ('b', 1)"), query("('a', NULL), ('b', 2)", ignore_null=True)], {"a": 1, "b": 2}),
        ([query("('a', 1), ('b', 1)"), query("('a', 2)", as_list=True)], {"a": [1, 2], "b": 1}),
        ([query("('a', 'x', 1), ('a', 'y', 2)", depth=1)], {"a": {"column2": "y", "column3": 2}}),
        ([query("('a', 'x', 1), ('a', 'y', 2), ('a', 'y', 3)", with_lists=[1, 2])], {"a": [[1], [2, 3]]}),
        ([query("""('{"a": [1, 2]}'), ('{"a": [1, 3]}')""", as_json=True, as_list=True)], {"a": [1, 2, 3]}),
    ],
)
def test_rows_are_folded(queries, pillar):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        assert pillar_from(database.cursor(), queries_in(queries, {}), "m") == pillar
