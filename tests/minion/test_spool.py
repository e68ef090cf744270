import os
from pathlib import Path

import pytest

from natron.config.load import load_config
from natron.minion.spool import Spool
from natron.node.node import Outcome
from natron.node.returns import as_return
from natron.wire.frames import unpack
from natron.wire.jobs import Order

JID = "20260102030405060708"


@pytest.mark.parametrize("value", ["short", "long" * 1_000_000], ids=["short", "long"])
def test_a_return_is_loaded_whole_or_not_at_all(sandbox, value):
    paths = load_config("minion", str(sandbox.config_dir)).paths
    spool = Spool(paths)
    spool.save(as_return(Order(JID, "test.echo"), Outcome(value), own=False))
    loaded = spool.load(JID)
    with loaded.open_body() as body:
        assert unpack(body.read(loaded.heading.value_size)) == value
    [file] = Path(paths.state, "spool").iterdir()
    whole = file.stat().st_size
    for size in (whole - 1, *reversed(range(min(whole - 1, 100)))):
        os.truncate(file, size)
        assert spool.load(JID) is None


def test_no_damaged_byte_passes_and_noise_is_not_a_later_format(sandbox):
    paths = load_config("minion", str(sandbox.config_dir)).paths
    spool = Spool(paths)
    spool.save(as_return(Order(JID, "test.echo"), Outcome("precious"), own=False))
    [file] = Path(paths.state, "spool").iterdir()
    whole = file.read_bytes()
    for at in range(len(whole)):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 0x20]) + whole[at + 1 :])
        assert spool.load(JID) is None
    assert Path(spool.set_aside(JID)).stat().st_size == len(whole)
    assert spool.jids() == []
