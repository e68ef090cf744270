"""Faults of the master's own, which a running one cannot be made to have at the right moment."""

import asyncio
from types import SimpleNamespace

import pytest

from natron.errors import CommandError, RefusedError
from natron.master.ops import adoption
from natron.master.salt_gateway import files, returns
from natron.store.database import StoreError
from natron.store.minions import KeyRow


def failing(error):
    async def ask(*_):
        raise error

    return ask


def test_a_file_that_cannot_be_read_is_not_served_as_an_empty_one(monkeypatch):
    monkeypatch.setattr(files, "ask", failing(CommandError("Too many open files")))
    with pytest.raises(CommandError):
        asyncio.run(files.Files(None).read(None, files.Wanted("app.conf")))


def test_an_event_that_cannot_be_stored_is_not_acknowledged(monkeypatch):
    monkeypatch.setattr(returns, "ask", failing(StoreError("The disk is full")))
    master = SimpleNamespace(presence=SimpleNamespace(expect=lambda _: None))
    session = SimpleNamespace(peer=SimpleNamespace(name="a"), is_starting=True)
    with pytest.raises(StoreError):
        asyncio.run(returns.send_events(master, session, returns.Events("minion_start")))


def test_a_key_that_has_just_been_deleted_is_not_traded():
    master = SimpleNamespace(keys=SimpleNamespace(admits=lambda _: False))
    key = KeyRow("a", False, "accepted", "", "")
    with pytest.raises(RefusedError, match="no longer accepted"):
        asyncio.run(adoption._trade(master, None, key, key, "adopt"))
