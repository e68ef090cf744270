"""Faults that cannot be made to happen for real at the right moment."""

import asyncio
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from natron.config.load import load_config
from natron.config.places import salts_pki
from natron.errors import CommandError, LinkError, RefusedError
from natron.master.ops import adoption
from natron.master.salt_gateway import files, returns
from natron.minion.adoption import Adoption
from natron.store.database import StoreError
from natron.store.minions import KeyRow
from natron.wire.adoption import Adopt
from natron.wire.direct import DirectLink
from natron.wire.from_operator import ListAgents
from tests.support.salt_minions import private_pem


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


def test_adoption_goes_on_when_the_answer_to_the_trade_is_lost(master, tmp_path, monkeypatch):
    (tmp_path / "minion").write_text(
        json.dumps({"id": "a", "root_dir": str(tmp_path), "master": "127.0.0.1", "master_port": master.port})
    )
    opts = load_config("minion", str(tmp_path))
    (pki := Path(salts_pki(opts, "minion"))).mkdir(parents=True)
    (pki / "minion.pem").write_bytes(private_pem("a"))
    (pki / "minion_master.pub").write_text(master.accepted("a").master_key)
    real, losses = DirectLink.ask_as_stranger, [LinkError("The connection was reset")]

    def lossy(link, operation, verified):
        answer = real(link, operation, verified=verified)
        if isinstance(operation, Adopt) and losses:
            raise losses.pop()
        return answer

    monkeypatch.setattr(DirectLink, "ask_as_stranger", lossy)
    Adoption(opts, has_services=False).go_native(test=False)
    assert (losses, master.fleet.ask(ListAgents())["a"]["kind"]) == ([], "native")


def test_a_key_that_has_just_been_deleted_is_not_traded():
    master = SimpleNamespace(keys=SimpleNamespace(admits=lambda _: False))
    key = KeyRow("a", False, "accepted", "", "")
    with pytest.raises(RefusedError, match="no longer accepted"):
        asyncio.run(adoption._trade(master, None, key, key, "adopt"))
