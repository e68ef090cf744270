import sqlite3

import pytest

from natron.errors import NatronError

SCHEMA = ["name TEXT UNIQUE", "rack INTEGER", "key BLOB"]


@pytest.fixture
def db(sandbox):
    path = str(sandbox.work / "a?b.db")
    assert sandbox.state("sqlite3.table_present", "hosts", db=path, schema=SCHEMA)["result"]
    sandbox.call("sqlite3.modify", path, "INSERT INTO hosts VALUES (?, 1, x'00ff'), ('b', 1, NULL)", ["it's"])
    return path


def rows(sandbox, db):
    return sandbox.call("sqlite3.fetch", db, "SELECT * FROM hosts ORDER BY name")


def test_what_a_database_holds(sandbox, db):
    assert sandbox.call("sqlite3.tables", db) == [["hosts"]]
    assert sandbox.call("sqlite3.indices", db) == [["sqlite_autoindex_hosts_1"]]
    assert sandbox.call("sqlite3.sqlite_version") == sqlite3.sqlite_version
    for function, argument in (("sqlite3.fetch", "DELETE FROM hosts"), ("sqlite3.drop_empty", "hosts")):
        with pytest.raises(NatronError):
            sandbox.call(function, db, argument)
    assert len(rows(sandbox, db)) == 2


def test_a_table_is_replaced_only_by_force_and_only_by_a_valid_one(sandbox, db):
    spaced = "CREATE TABLE hosts (\n  name TEXT UNIQUE,\n  rack INTEGER, key BLOB\n);"
    assert sandbox.state("sqlite3.table_present", "hosts", db=db, schema=spaced)["changes"] == {}
    for arguments in ({"schema": ["name"]}, {"schema": ["a,,"], "force": True}, {"schema": "CREATE TABLE b (hosts)"}):
        assert sandbox.state("sqlite3.table_present", "hosts", db=db, **arguments)["result"] is False
    assert len(rows(sandbox, db)) == 2
    assert sandbox.state("sqlite3.table_present", "hosts", db=db, schema=["name"], force=True)["result"]
    assert rows(sandbox, db) == []


def test_the_case_of_a_schema_is_no_reason_to_replace_a_table(sandbox, db):
    result = sandbox.state("sqlite3.table_present", "hosts", db=db, schema=list(map(str.lower, SCHEMA)), force=True)
    assert (result["result"], result["changes"], len(rows(sandbox, db))) == (True, {}, 2)
    for default in ("'a'", "'A'", '"a"', '"A"'):
        assert sandbox.state("sqlite3.table_present", "t", db=db, schema=[f"x DEFAULT {default}"], force=True)[
            "changes"
        ]


def test_a_value_is_compared_as_its_column_would_store_it(sandbox, db):
    result = sandbox.state("sqlite3.row_present", "b", db=db, table="hosts", where_sql="name='b'", data={"rack": "1"})
    assert (result["result"], result["changes"]) == (True, {})


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"where_sql": "rack = 1", "data": {"rack": 2}, "update": True}, "More than one row"),
        ({"where_sql": "name = 'b'", "data": {"rack": 2}}, "does not match"),
        ({"where_sql": "name = 'c'", "data": {"name": "d"}}, "would then match 0 rows"),
        ({"where_sql": "name = 'b'", "data": {"rakc": "rakc"}}, "no such column"),
    ],
)
def test_a_row_in_doubt_is_left(sandbox, db, arguments, said):
    before = rows(sandbox, db)
    result = sandbox.state("sqlite3.row_present", "row", db=db, table="hosts", **arguments)
    assert result["result"] is False and said in result["comment"] and rows(sandbox, db) == before


def test_undo_brings_a_row_back_with_its_types(sandbox, db):
    before = rows(sandbox, db)
    sandbox.state("sqlite3.row_absent", "row", db=db, table="hosts", where_sql="name = ?", where_args=["it's"])
    assert len(rows(sandbox, db)) == 1
    sandbox.call("journal.undo", "last")
    assert rows(sandbox, db) == before
