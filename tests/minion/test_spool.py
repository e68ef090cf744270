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
    with spool.load(JID).open_body() as body:
        assert unpack(body.read()) == value
    [file] = Path(paths.state, "spool").iterdir()
    whole = file.stat().st_size
    for size in (whole - 1, *reversed(range(min(whole - 1, 100)))):
        os.truncate(file, size)
        assert spool.load(JID) is None
