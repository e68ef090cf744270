"""A store that release 1.0.0 wrote, brought up to date in place and by a restore."""

import tarfile
from pathlib import Path

import pytest
from sqlalchemy import MetaData, insert, select

from natron.store import jobs
from natron.store.copying import copy_store
from natron.store.engine import open_engine, stored_revision
from natron.store.migrate import upgrade
from natron.store.schema import REVISION, results
from natron.wire.frames import pack, unpack
from natron.wire.summary import Summary
from tests.support.postgres import running_postgres

ARCHIVE = Path(__file__).parents[1] / "stored" / "1.0.0.tar.gz"
IN_PARTS, DAMAGED = "1" * 20, "2" * 20


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.system)])
def empty(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "new.db")
    server = request.getfixturevalue("postgres")
    return server.url(server.new_database())


@pytest.fixture
def backup(tmp_path):
    """The release's own backup, with a return in parts and a damaged one added."""
    with tarfile.open(ARCHIVE) as archive:
        (path := tmp_path / "backup.db").write_bytes(archive.extractfile("srv/site/backup.db").read())
    value = pack({"cmd_|-a_|-a_|-run": {"result": False, "changes": {"stdout": "x" * 100}, "__sls__": "big"}})
    job = {"created": 1, "is_open": False, "request": pack({"fun": "state.sls", "arg": [], "user": "ann"})}
    row = {"minion_id": "box", "state": "failed", "retcode": 2, "updated": 1}
    engine, tables = open_engine(str(path)), MetaData()
    with engine.begin() as connection:
        tables.reflect(connection)
        for table, rows in {
            "jobs": [job | {"jid": jid, "minions": pack(["box"])} for jid in (IN_PARTS, DAMAGED)],
            "results": [
                row | {"jid": IN_PARTS, "parts": 1, "tail": value[50:]},
                row | {"jid": DAMAGED, "parts": 0, "tail": value[:50]},
            ],
            "result_parts": [{"jid": IN_PARTS, "minion_id": "box", "number": 0, "data": value[:50]}],
        }.items():
            connection.execute(insert(tables.tables[table]), rows)
    engine.dispose()
    return str(path)


def upgrade_in_place(backup, place):
    upgrade(place, "0001")
    source, destination, tables = open_engine(backup), open_engine(place), MetaData()
    with source.begin() as old, destination.begin() as new:
        tables.reflect(new, only=["jobs", "results", "result_parts"])
        for table in tables.sorted_tables:
            new.execute(insert(table), [dict(row) for row in old.execute(select(table)).mappings()])
    source.dispose()
    destination.dispose()
    upgrade(place)


@pytest.mark.parametrize("route", [upgrade_in_place, copy_store])
def test_every_stored_return_gets_its_outcome(backup, empty, route):
    route(backup, empty)
    engine = open_engine(empty)
    with engine.connect() as connection:
        assert stored_revision(connection) == REVISION
        rows = connection.execute(select(results)).all()
        found = {row.jid: Summary.from_fields(unpack(row.summary)) for row in rows}
        assert [row.outcome for row in rows] == [found[row.jid].outcome for row in rows]
        by_function = {unpack(jobs.find(connection, jid).request)["fun"]: each for jid, each in found.items()}
        runs = [row.jid for row, _, _ in jobs.runs_on(connection, "box", 9)]
    engine.dispose()
    applied = by_function["state.apply"]
    assert applied == Summary("changed", "states", "root", applied.run, 1, changed=1, sls=("motd",))
    assert (by_function["state.plan"].outcome, by_function["test.ping"].outcome) == ("pending", "done")
    assert found[IN_PARTS] == Summary("failed", "states", "ann", IN_PARTS, 1, changed=1, failed=1, sls=("big",))
    assert found[DAMAGED] == Summary("failed", "states", "ann", DAMAGED)
    assert runs == [DAMAGED, applied.run, IN_PARTS]


def test_a_restore_leaves_the_backup_as_it_was_and_no_copy_behind(backup, tmp_path):
    assert copy_store(backup, str(tmp_path / "new.db"))["keys"] == 1
    with (engine := open_engine(backup)).connect() as connection:
        assert stored_revision(connection) == "0001"
    engine.dispose()
    assert sorted(each.name for each in tmp_path.iterdir()) == ["backup.db", "new.db"]
