import asyncio
import os
import signal
import time

import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event, func, select, text

from natron.errors import CommandError, ConfigError
from natron.store import cursors, events, jobs, minions, news, schema, ticks, tokens
from natron.store.copying import copy_store
from natron.store.database import Store, StoreError
from natron.store.engine import open_engine, release_free_pages, stored_revision
from natron.store.jobs import JobRow, ResultRow
from natron.store.migrate import upgrade
from tests.support.postgres import running_postgres


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.system)])
def location(request, tmp_path):
    place = str(tmp_path / "odd?name%.db")
    if request.param == "postgresql":
        server = request.getfixturevalue("postgres")
        place = server.url(server.new_database())
    upgrade(place)
    return place


@pytest.fixture
def run(location):
    def run(scenario):
        async def with_store():
            store = Store(location)
            try:
                await scenario(store)
            finally:
                await store.close()

        asyncio.run(with_store())

    return run


def an_event(tag, data=b"", created=None):
    return {"created": created or time.time(), "tag": tag, "data": data}


def test_the_migrations_give_the_schema(location):
    upgrade(location)
    with open_engine(location).connect() as connection:
        assert stored_revision(connection) == schema.REVISION
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_newer_store_is_refused(location):
    with open_engine(location).begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConfigError, match="newer Natron"):
        upgrade(location)


def test_writes_share_a_commit_and_events_keep_their_order(run):
    async def scenario(store):
        commits = []
        event.listen(store.engine, "commit", commits.append)
        for number in range(1500):
            store.put(events.TABLE, an_event(str(number)))
        first = await store.read(events.after, 0)
        rest = await store.read(events.after, first[-1].id)
        assert [(each.id, each.tag) for each in first + rest] == [(n + 1, str(n)) for n in range(1500)]
        assert len(commits) == 1

    run(scenario)


def test_one_bad_write_spares_the_rest_of_its_batch(run):
    async def scenario(store):
        store.put(events.TABLE, an_event("before"))
        bad = store.change(lambda connection: 1 / 0)
        store.put(events.TABLE, an_event("after"))
        with pytest.raises(ZeroDivisionError):
            await bad
        assert [(each.id, each.tag) for each in await store.read(events.after, 0)] == [(1, "before"), (2, "after")]

    run(scenario)


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_full_disk_fails_the_caller_and_rows_land_once_there_is_room(run):
    async def scenario(store):
        pages = [1]
        event.listen(store.engine, "checkout", lambda raw, *_: raw.execute(f"PRAGMA max_page_count = {pages[0]}"))
        store.put(events.TABLE, an_event("kept", bytes(100_000)))
        refused = store.change(jobs.add, JobRow("1" * 20, 0, True, b"", b""))
        for waiting in (store.committed(), refused):
            with pytest.raises(StoreError, match="full"):
                await waiting
        pages[0] = 10_000
        await store.committed()
        assert [each.tag for each in await store.read(events.after, 0)] == ["kept"]
        assert await store.read(jobs.still_open) == []

    run(scenario)


def test_retention_spares_what_is_recent_or_open(run):
    async def scenario(store):
        for digit, created, is_open in (("1", 10, False), ("2", 10, True), ("3", 30, False)):
            await store.change(jobs.add, JobRow(digit * 20, created, is_open, b"", b""))
            store.put(schema.results, ResultRow(digit * 20, "a", "done", 0, None, 0, 0, bytes(50_000))._asdict())
            store.put(events.TABLE, an_event(digit, created=created))
        assert await store.change(jobs.expire, 2) == 1
        await store.change(release_free_pages)
        assert [job.jid[0] for job in await store.read(jobs.newest, "9" * 20)] == ["3", "2"]
        assert await store.read(lambda c: c.scalar(select(func.count()).select_from(schema.results))) == 2
        assert await store.change(events.expire, 0, 2) == 1
        assert await store.change(events.expire, 99, 2) == 2
        store.put(events.TABLE, an_event("next"))
        assert [each.id for each in await store.read(events.after, 0)] == [4]

    run(scenario)


def test_order_and_age_go_by_running_time_whatever_the_clock_says(run):
    async def scenario(store):
        for digit, created in (("9", 9e9), ("1", 0), ("5", time.time())):
            await store.change(jobs.add, JobRow("2" + digit * 19, created, False, b"", b""))
            store.put(events.TABLE, an_event(digit, created=created))
            await store.committed()
            await store.change(ticks.add, 60, 100)
        assert [job.jid[1] for job in await store.read(jobs.newest, "9" * 20)] == ["5", "1", "9"]
        assert [job.jid[1] for job in await store.read(jobs.newest, "2" + "1" * 19)] == ["9"]
        old = await store.read(ticks.ago, 100)
        await store.change(jobs.expire, old.last_job)
        await store.change(events.expire, old.last_event, 99)
        assert [job.jid[1] for job in await store.read(jobs.newest, "9" * 20)] == ["5", "1"]
        assert [each.tag for each in await store.read(events.after, 0)] == ["1", "5"]

    run(scenario)


def test_nobody_is_told_that_a_refused_row_is_stored(run):
    async def scenario(store):
        store.put(events.TABLE, an_event(None))
        with pytest.raises(StoreError, match="refused a row"):
            await store.committed()

    run(scenario)


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_damaged_page_is_named_and_its_rows_are_not_confirmed(run, location):
    engine = open_engine(location)
    with engine.connect() as connection:
        page = connection.scalar(text("SELECT rootpage FROM sqlite_master WHERE name = 'results'"))
        size = connection.scalar(text("PRAGMA page_size"))
    engine.dispose()
    with open(location, "r+b") as file:
        os.pwrite(file.fileno(), bytes(size), (page - 1) * size)

    async def scenario(store):
        store.put(schema.results, ResultRow("1" * 20, "a", "done", 0, None, 0, 0, b"")._asdict())
        with pytest.raises(StoreError, match=r"\.db is damaged"):
            await store.committed()

    run(scenario)


def test_a_final_result_is_never_overwritten(run):
    async def scenario(store):
        histories = {"a": ["done", "running", "timed out"], "b": ["running", "timed out", "running", "failed", "done"]}
        for minion_id, states in histories.items():
            for state in states:
                store.put(schema.results, ResultRow("1" * 20, minion_id, state, 0, None, 0, 0, b"")._asdict())
        assert await store.read(jobs.states, "1" * 20) == {"a": "done", "b": "failed"}

    run(scenario)


def test_two_writers_leave_no_gap_in_events_and_claim_nothing_twice(run, location):
    async def write(store):
        claimed = []
        for number in range(1, 41):
            store.put(events.TABLE, an_event("tag"))
            store.tell(b"%d" % number)
            claimed += range(await store.change(cursors.advance, "turn", number) + 1, number + 1)
        return claimed

    async def scenario(store):
        other = Store(location)
        first, second = await asyncio.gather(write(store), write(other))
        await other.close()
        assert sorted(first + second) == list(range(1, 41))
        assert [each.id for each in await store.read(events.after, 0)] == list(range(1, 81))
        cursor, heard, has_more = 0, [], True
        while has_more:
            cursor, messages, has_more = await store.read(news.after, cursor)
            heard += map(int, messages)
        assert sorted(heard) == sorted(2 * list(range(1, 41)))

    run(scenario)


def test_the_first_key_filed_for_an_id_keeps_it(run):
    async def scenario(store):
        first, second = (minions.KeyRow("web", False, "accepted", finger, "pem") for finger in "12")
        assert [await store.change(minions.file_key, key) for key in (first, second)] == [True, False]
        assert await store.read(minions.read_keys, ["web"]) == [first]

    run(scenario)


def test_a_token_is_found_only_by_its_kind_and_in_its_time(run):
    async def scenario(store):
        live, old = tokens.TokenRow("1", "join", time.time() + 600, b""), tokens.TokenRow("2", "join", 1, b"")
        for token in (live, old):
            await store.change(tokens.save, token)
        found = [await store.read(tokens.find, *asked) for asked in (("join", "1"), ("api", "1"), ("join", "2"))]
        assert found == [live, None, None]

    run(scenario)


def test_a_copy_holds_every_row_and_overwrites_nothing(run, location, tmp_path):
    job = JobRow("1" * 20, 5.5, True, bytes(range(256)), b"")

    async def scenario(store):
        await store.change(jobs.add, job)
        for number in range(200):
            store.put(events.TABLE, an_event(f"é{number}"))

    run(scenario)
    copy = str(tmp_path / "copy.db")
    assert copy_store(location, copy)["events"] == 200
    with open_engine(copy).connect() as connection:
        assert (jobs.find(connection, job.jid), events.last_id(connection)) == (job, 200)
    with pytest.raises(CommandError, match="already holds"):
        copy_store(copy, location)


@pytest.mark.parametrize("location", [pytest.param("postgresql", marks=pytest.mark.system)], indirect=True)
def test_rows_written_while_the_database_is_down_land_once(run, postgres):
    async def scenario(store):
        postgres.stop()
        try:
            store.put(events.TABLE, an_event("kept"))
            with pytest.raises(StoreError, match="cannot write"):
                await store.committed()
        finally:
            postgres.start()
        await store.committed()
        assert [each.tag for each in await store.read(events.after, 0)] == ["kept"]

    run(scenario)


@pytest.mark.parametrize("location", [pytest.param("postgresql", marks=pytest.mark.system)], indirect=True)
def test_a_frozen_database_is_not_waited_for(run, postgres, monkeypatch):
    async def scenario(store):
        await store.read(events.last_id)
        backends = psutil.Process(postgres.process.pid).children()
        monkeypatch.setattr("natron.store.database.FROZEN_SECONDS", 0.5)
        for backend in backends:
            backend.send_signal(signal.SIGSTOP)
        try:
            writing = store.change(events.last_id)
            assert (await asyncio.wait([writing], timeout=60))[0]
            writing.exception()
        finally:
            for backend in backends:
                backend.send_signal(signal.SIGCONT)

    run(scenario)
