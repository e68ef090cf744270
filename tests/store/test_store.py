import asyncio
import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event, func, select, text

from natron.errors import ConfigError
from natron.store import events, jobs, schema
from natron.store.database import Store, StoreError
from natron.store.engine import open_engine, release_free_pages, stored_revision
from natron.store.jobs import JobRow, ResultRow
from natron.store.migrate import upgrade


@pytest.fixture
def location(tmp_path):
    upgrade(path := str(tmp_path / "odd?name%.db"))
    return path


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
        assert await store.change(jobs.expire, 20) == 1
        await store.change(release_free_pages)
        assert [job.jid[0] for job in await store.read(jobs.newest, "9" * 20)] == ["3", "2"]
        assert await store.read(lambda c: c.scalar(select(func.count()).select_from(schema.results))) == 2
        assert await store.change(events.expire, 0, 2) == 1
        assert await store.change(events.expire, 99, 2) == 2
        store.put(events.TABLE, an_event("next"))
        assert [each.id for each in await store.read(events.after, 0)] == [4]

    run(scenario)
